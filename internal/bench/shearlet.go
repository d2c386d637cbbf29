package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/models/shearlet"
)

// timeShearlet thresholds images that are on the device, without padding, as the peer does.
func timeShearlet(ctx context.Context, s *timer) error {
	side, count := sized(s, 64, 512, 512), sized(s, 2, 8, 64)
	random, pixels := rand.New(rand.NewPCG(1, 1)), make([]float32, count*side*side)
	for i := range pixels {
		pixels[i] = float32(random.NormFloat64())
	}
	var tensors []kernels.Tensor // the results, the images and their noise levels
	for _, values := range [][]float32{pixels, pixels, slices.Repeat([]float32{0.3}, count)} {
		array, err := s.device.NewArray(kernels.F32, count, len(values)/count)
		if err != nil {
			return err
		}
		defer array.Free()
		if err := s.device.Write(array.Tensor, raw.Bytes(values)); err != nil {
			return err
		}
		tensors = append(tensors, array.Tensor)
	}
	denoiser := shearlet.New(s.device)
	defer denoiser.Close()
	step, err := denoiser.Periodic(tensors[0], tensors[1], tensors[2], side, side)
	if err != nil {
		return err
	}
	defer step.Free()
	return s.measure(ctx, fmt.Sprintf("shearlet %dx%d", side, side), float64(count), "images/s", func() error {
		run, err := step.Launch(func(*engine.Run) {})
		if err != nil {
			return err
		}
		defer run.Release()
		return run.Wait()
	})
}
