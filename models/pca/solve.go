package pca

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/nn/linalg"
)

var (
	errTooCoarse = errors.New("float32 is too coarse for the weakest components")
	errTooLarge  = errors.New("the values are too large to square")
)

// moments describe the rows so far, but for their products.
type moments struct {
	rows                  int
	weight, squaredWeight float64 // sums over the rows
	mean                  []float64
}

// freedom divides a sum of squares into an unbiased variance: rows - 1 if all weights are one.
func (s *moments) freedom() float64 { return s.weight - s.squaredWeight/s.weight }

// newModel starts a model from each column's sum of squares about its mean. As in scikit-learn, a
// scale is the biased deviation, and one for a column that is constant but for rounding.
func (s *moments) newModel(options Options, squares func(col int) float64) (*Model, error) {
	const rounding = 0x1p-50
	m := &Model{Mean: s.mean, Scale: make([]float64, len(s.mean)), Whiten: options.Whiten}
	for j, mean := range s.mean {
		sum := squares(j)
		if m.Scale[j] = math.Sqrt(sum / s.weight); !options.Scale || !(m.Scale[j] > rounding*math.Abs(mean)) {
			m.Scale[j] = 1
		}
		m.TotalVariance += sum / (m.Scale[j] * m.Scale[j] * s.freedom())
	}
	switch {
	case !(s.freedom() > 0):
		return nil, errors.New("one row has all the weight")
	case !finite(m.TotalVariance):
		return nil, errTooLarge
	case m.TotalVariance <= 0:
		return nil, errors.New("every column is constant, so there are no components")
	}
	return m, nil
}

// solve finishes a model from the products of the centred columns.
func (s *moments) solve(ctx context.Context, scatter symmetric, options Options) (*Model, error) {
	n := scatter.side
	if scatter.outOfRange() {
		return nil, errTooCoarse
	}
	m, err := s.newModel(options, scatter.diagonal)
	if err != nil {
		return nil, err
	}
	factors := make([]float64, n)
	for i, scale := range m.Scale {
		factors[i] = 1 / (scale * math.Sqrt(s.freedom()))
		row := scatter.lower[i*n:][:i+1]
		for j := range row {
			row[j] *= factors[i] * factors[j]
		}
	}
	var axes []float64
	if m.Variances, axes, err = scatter.leading(ctx, options, min(n, s.rows-1)); err != nil {
		return nil, err
	}
	m.setAxes(axes)
	return m, nil
}

// symmetric is a matrix of sums of products.
type symmetric struct {
	side   int
	lower  []float64      // side x side, of which the lower triangle counts
	device *engine.Device // that summed it in float32; nil if the host did in float64
}

func (s symmetric) diagonal(i int) float64 { return s.lower[i*s.side+i] }

// outOfRange reports whether squares may have overflowed or underflowed in float32.
func (s symmetric) outOfRange() bool {
	const smallest = 1e-28
	var trace float64
	for i := range s.side {
		if trace += s.diagonal(i); s.diagonal(i) > 0 && s.diagonal(i) < smallest {
			return s.device != nil
		}
	}
	return s.device != nil && (trace == 0 || !finite(trace))
}

// leading returns the eigenvalues that the options ask for, up to most, and their vectors as rows.
// It uses the matrix up.
func (s symmetric) leading(ctx context.Context, options Options, most int) (values, vectors []float64, err error) {
	if s.outOfRange() {
		return nil, nil, errTooCoarse
	}
	diagonal := make([]float64, s.side)
	for i := range diagonal {
		diagonal[i] = s.diagonal(i)
	}
	if options.Count > 0 {
		most = min(most, options.Count)
	}
	eigen, err := linalg.SymmetricEigen(ctx, s.lower, s.side)
	if err != nil {
		return nil, nil, err
	}
	values = eigen.Values[:most]
	if options.Share > 0 {
		values = values[:countFor(values, options.Share*floats.Sum(diagonal))]
	}
	vectors = eigen.Vectors(len(values))
	return values, vectors, s.judge(values, vectors, diagonal)
}

// countFor returns the fewest values whose sum exceeds the target, or all.
func countFor(values []float64, target float64) int {
	for i, value := range values {
		if target -= value; target < 0 {
			return i + 1
		}
	}
	return len(values)
}

// judge sets values that are only rounding to zero, and refuses those that float32 has blurred.
// An element's error goes with the size of its row and column, so a value's error goes with the
// diagonal as its vector weighs it, and not with the largest value.
func (s symmetric) judge(values, vectors, diagonal []float64) error {
	const (
		trustedIn32 = 2e-3 // an error of 1e-7 is then 5e-5 of the value
		zeroIn64    = 1e-13
		solverNoise = 1e-15
	)
	for k, value := range values {
		var size float64
		for j, x := range vectors[k*s.side:][:s.side] {
			size += x * x * diagonal[j]
		}
		switch {
		case value <= zeroIn64*size+solverNoise*values[0] && (s.device == nil || size <= solverNoise*values[0]):
			clear(values[k:])
			return nil
		case s.device != nil && value < trustedIn32*size:
			return errTooCoarse
		}
	}
	return nil
}
