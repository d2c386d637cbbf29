package pca

import (
	"context"
	"errors"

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
		if model, err := s.fitAboutMean(ctx, device, x, options); model != nil || err != nil {
			return model, err
		}
	}
	return nil, errTooCoarse
}

// fitAboutMean makes the mean exact. It returns no model if the mean was off by more than a deviation.
func (s *moments) fitAboutMean(ctx context.Context, device *engine.Device, x kernels.Tensor, options Options) (*Model, error) {
	scatter := symmetric{terms: x.Rows}
	if err := scatter.allocate(device, x.Cols); err != nil {
		return nil, err
	}
	defer scatter.sums.Free()
	centre := convert(make([]float32, x.Cols), s.mean)
	if err := device.Write(scatter.centre(), raw.Bytes(centre)); err != nil {
		return nil, err
	}
	if err := device.Once(func(g *engine.Graph) { scatter.emitScatter(g, x) }); err != nil {
		return nil, err
	}
	totals, err := scatter.readDiagonal(1 / s.weight)
	if err != nil {
		return nil, err
	}
	near := true
	for j, total := range totals {
		s.mean[j] = float64(centre[j]) + total/s.weight
		near = near && total*total/s.weight <= scatter.diagonal[j]
	}
	if !near {
		return nil, context.Cause(ctx)
	}
	return s.solve(ctx, &scatter, options)
}
