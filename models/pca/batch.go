package pca

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/medley/medley/progress"
)

// BatchError names the first matrix of a batch that has no analysis.
type BatchError struct {
	Index int
	Err   error
}

func (e *BatchError) Error() string { return fmt.Sprintf("matrix %d: %v", e.Index+1, e.Err) }

func (e *BatchError) Unwrap() error { return e.Err }

// FitBatch analyses many small matrices side by side, each on one core and in float64.
func FitBatch[T Number](ctx context.Context, batch []Rows[T], options Options) ([]*Model, error) {
	options.Float64, options.Report = true, progress.Reporter{}
	models, failures := make([]*Model, len(batch)), make([]error, len(batch))
	var workers errgroup.Group
	for first, stride := 0, runtime.GOMAXPROCS(0); first < stride; first++ {
		workers.Go(func() error {
			for i := first; i < len(batch) && ctx.Err() == nil; i += stride {
				models[i], failures[i] = Fit(ctx, nil, batch[i], options)
			}
			return context.Cause(ctx)
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return nil, &BatchError{i, failures[i]}
	}
	return models, nil
}

// Project writes one row's components on the host, for a model too small to repay a [Projector].
func (m *Model) Project(components, row []float64) {
	for k := range m.Count() {
		sum := 0.0
		for j, weight := range m.Axes[k*len(row):][:len(row)] {
			sum += float64(weight) * (row[j] - m.Mean[j]) / m.Scale[j]
		}
		components[k] = sum / m.spread(k)
	}
}
