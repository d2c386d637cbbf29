package pca

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Scores say how well a model's components stand for some rows. Variance is measured about the
// model's mean and in its scales.
type Scores struct {
	VarianceKept float64   `json:"variance_kept"`
	RMSE         float64   `json:"rmse"` // of the rows rebuilt from their components, in their own units
	Rows         int       `json:"rows"`
	Components   int       `json:"components"`
	Shares       []float64 `json:"shares"` // of each component
}

// WriteTable writes the scores for people to read.
func (s *Scores) WriteTable(w io.Writer) error {
	_, err := fmt.Fprintf(w, "rows           %d\ncomponents     %d\nvariance kept  %.4f\nrmse           %.5g\n", s.Rows, s.Components, s.VarianceKept, s.RMSE)
	return err
}

// tally has sums of squares: Shares of the components, and the others over all values.
type tally struct {
	Scores
	total, lost, lostInUnits float64
}

// Evaluate transforms rows, rebuilds them and compares. Their weights are not used.
func (p *Projector) Evaluate(ctx context.Context, stream iter.Seq2[Rows[float64], error]) (*Scores, error) {
	t := tally{Scores: Scores{Components: p.Count(), Shares: make([]float64, p.Count())}}
	var batch []float64
	for rows, err := range stream {
		if err == nil && rows.Cols != p.Cols() {
			err = fmt.Errorf("the rows have %d columns, and the model has %d", rows.Cols, p.Cols())
		}
		if batch = append(batch, rows.Values...); err == nil && len(batch) >= p.BatchRows()*p.Cols() {
			batch, err = batch[:0], t.add(ctx, p, batch)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := t.add(ctx, p, batch); err != nil {
		return nil, err
	}
	if t.total == 0 {
		return nil, errors.New("no row differs from the model's mean, so there is no variance to keep")
	}
	floats.Scale(1/t.total, t.Shares)
	t.VarianceKept, t.RMSE = max(1-t.lost/t.total, 0), math.Sqrt(t.lostInUnits/float64(t.Rows*p.Cols()))
	return &t.Scores, nil
}

func (t *tally) add(ctx context.Context, p *Projector, rows []float64) error {
	components, err := p.Transform64(ctx, rows)
	var rebuilt []float64
	if err == nil {
		rebuilt, err = p.Inverse(ctx, components)
	}
	if overflow, ok := errors.AsType[*OverflowError](err); ok {
		return &OverflowError{[]int{t.Rows + overflow.Rows[0]}}
	} else if err != nil {
		return err
	}
	for i := range len(rows) / p.Cols() {
		for j, x := range rows[i*p.Cols():][:p.Cols()] {
			whole, lost := (x-p.Mean[j])/p.Scale[j], x-rebuilt[i*p.Cols()+j]
			t.total, t.lost, t.lostInUnits = t.total+whole*whole, t.lost+lost*lost/(p.Scale[j]*p.Scale[j]), t.lostInUnits+lost*lost
		}
		for k, x := range components[i*p.Count():][:p.Count()] {
			along := float64(x) * p.spread(k)
			t.Shares[k] += along * along
		}
		t.Rows++
	}
	return nil
}
