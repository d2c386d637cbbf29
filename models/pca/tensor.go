package pca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// FitTensor analyses F32 rows that are on the device already, as a rule in one pass over them.
func FitTensor(ctx context.Context, device *engine.Device, x kernels.Tensor, options Options) (*Model, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if !options.Float64 && x.Rows > x.Cols && x.Cols <= MaxSide {
		model, err := fitInPlace(ctx, device, x, options)
		if !errors.Is(err, errTooCoarse) {
			return model, err
		}
		options.Float64 = true // which also finds the place of a value that is not finite
	}
	return FitStream(ctx, device, func(yield func(Rows[float32], error) bool) {
		buffer := make([]float32, min(chunkRows(x.Cols), x.Rows)*x.Cols)
		for start := 0; start < x.Len(); start += len(buffer) {
			values := buffer[:min(len(buffer), x.Len()-start)]
			if !yield(Rows[float32]{Values: values, Cols: x.Cols}, device.Read(raw.Bytes(values), x.View(start, 1, len(values)))) {
				return
			}
		}
	}, options)
}

// fitInPlace takes the moments about the mean of the first rows. If that proves to lie far from the
// mean of all, it takes them again about the true one.
func fitInPlace(ctx context.Context, device *engine.Device, x kernels.Tensor, options Options) (*Model, error) {
	const pilotRows = 64
	n, rows := x.Cols, float64(x.Rows)
	s := moments{rows: x.Rows, weight: rows, squaredWeight: rows, mean: make([]float64, n)}
	pilot := make([]float32, min(pilotRows, x.Rows)*n)
	if err := device.Read(raw.Bytes(pilot), x); err != nil {
		return nil, err
	}
	for i, value := range pilot {
		s.mean[i%n] += float64(value)
	}
	floats.Scale(float64(n)/float64(len(pilot)), s.mean)
	for range 2 {
		centre := convert(make([]float32, n), s.mean)
		sums, err := scatterAbout(device, x, centre)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, fmt.Errorf("summing the rows: %w", err)
		}
		scatter, totals, near := symmetric{n, sums[:n*n], device}, sums[n*n:], true
		for i, total := range totals {
			s.mean[i] = float64(centre[i]) + total/rows
			floats.AddScaled(scatter.lower[i*n:][:i+1], -total/rows, totals[:i+1])
			near = near && total*total/rows <= scatter.diagonal(i)
		}
		if near {
			return s.solve(ctx, scatter, options)
		}
	}
	return nil, errTooCoarse
}

// scatterAbout returns the products of the rows about a centre, and then their totals.
func scatterAbout(device *engine.Device, x kernels.Tensor, centre []float32) ([]float64, error) {
	var in, sums engine.Tensor
	n := x.Cols
	step, err := device.Record(engine.Inference, func(g *engine.Graph) {
		in = g.Input(kernels.Tensor{DType: kernels.F32, Rows: 1, Cols: n})
		sums = g.Output(engine.Tensor{Tensor: g.Temporary(kernels.Tensor{DType: kernels.F64, Rows: n + 1, Cols: n})})
		engine.Emit(g, kernels.Recorder.Clear, kernels.Clear{Out: sums.Tensor})
		engine.Emit(g, kernels.Recorder.Scatter, kernels.Scatter{Products: sums.View(0, n, n), Totals: sums.View(n*n, 1, n), X: x, Centre: in.Tensor})
	})
	if err != nil {
		return nil, err
	}
	defer step.Free()
	run, err := step.Launch(func(run *engine.Run) { copy(run.Floats(in), centre) })
	if err != nil {
		return nil, err
	}
	defer run.Release()
	if err := run.Wait(); err != nil {
		return nil, err
	}
	return slices.Clone(raw.As[float64](run.Bytes(sums))), nil
}
