package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/models/pca"
)

func timePCA(ctx context.Context, s *timer) error {
	for _, shape := range sized(s, [][2]int{{1000, 64}}, [][2]int{{400_000, 256}, {50_000, 1024}}, [][2]int{{4_000_000, 256}, {500_000, 1024}}) {
		if err := s.timeFitAndProject(ctx, shape[0], shape[1]); err != nil {
			return err
		}
	}
	return nil
}

// timeFitAndProject starts and ends with the rows on the device, as the peer does.
func (s *timer) timeFitAndProject(ctx context.Context, rows, cols int) error {
	const components = 32
	x, err := s.device.NewArray(kernels.F32, rows, cols)
	if err != nil {
		return err
	}
	defer x.Free()
	out, err := s.device.NewArray(kernels.F32, rows, components)
	if err != nil {
		return err
	}
	defer out.Free()
	if err := s.fillWithSpreads(x.Tensor); err != nil {
		return err
	}
	return s.measure(ctx, fmt.Sprintf("pca %dx%d", rows, cols), float64(rows), "rows/s", func() error {
		model, err := pca.FitTensor(ctx, s.device, x.Tensor, pca.Options{Count: components})
		if err != nil {
			return err
		}
		projector, err := pca.NewProjector(s.device, model)
		if err != nil {
			return err
		}
		defer projector.Close()
		return s.device.Once(func(g *engine.Graph) { projector.Emit(g, out.Tensor, x.Tensor) })
	})
}

// fillWithSpreads gives the columns a mean of 5, and deviations that rise evenly from 0.1 to 3.
func (s *timer) fillWithSpreads(x kernels.Tensor) error {
	const rowsAtOnce = 1000
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for row := 0; row < x.Rows; row += rowsAtOnce {
		group.Go(func() error {
			random, values := rand.New(rand.NewPCG(0, uint64(row))), make([]float32, min(rowsAtOnce, x.Rows-row)*x.Cols)
			for i := range values {
				values[i] = float32(5 + random.NormFloat64()*(0.1+2.9*float64(i%x.Cols)/float64(x.Cols-1)))
			}
			return s.device.Write(x.View(row*x.Cols, 1, len(values)), raw.Bytes(values))
		})
	}
	return group.Wait()
}
