package linalg

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/internal/dense"
)

// Eigen is a symmetric matrix's eigenvalues, and the means to find as many eigenvectors as wanted.
type Eigen struct {
	Values []float64 // the largest first

	unit    float64 // that the matrix was divided by
	reduced Tridiagonal
	reflect func(vectors []float64)
}

// SymmetricEigen decomposes the n x n matrix whose lower triangle is in a, and takes a over.
func SymmetricEigen(ctx context.Context, a []float64, n int) (e *Eigen, err error) {
	e = &Eigen{unit: 0x1p-1022}
	for i := range n {
		for _, x := range a[i*n:][:i+1] {
			e.unit = max(e.unit, math.Abs(x))
		}
	}
	if math.IsNaN(e.unit) || math.IsInf(e.unit, 0) {
		return nil, errors.New("the matrix has an element that is not finite")
	}
	for i := range n {
		floats.Scale(1/e.unit, a[i*n:][:i+1])
	}
	if e.reduced, e.reflect, err = Reduce(ctx, a, n); err != nil {
		return nil, err
	}
	e.Values = e.reduced.Values(n)
	floats.Scale(e.unit, e.Values)
	return e, nil
}

// Vectors returns the orthonormal eigenvectors of the first count values, as rows.
func (e *Eigen) Vectors(count int) []float64 {
	vectors := e.reduced.Vectors(floats.ScaleTo(make([]float64, count), 1/e.unit, e.Values[:count]))
	e.reflect(vectors)
	return vectors
}

// Reduce is the first half of [SymmetricEigen], for a matrix whose largest element is about one. It
// returns a matrix with the same eigenvalues, and a function that turns its eigenvectors into a's.
func Reduce(ctx context.Context, a []float64, n int) (t Tridiagonal, reflect func(vectors []float64), err error) {
	t = Tridiagonal{make([]float64, n), make([]float64, n)}
	r := &dense.Reduction{N: n, A: a, Scratch: make([]float64, dense.ScratchRows*n), Share: share}
	for m := n - 1; m >= 0 && ctx.Err() == nil; m-- {
		t.Diagonal[m], t.Beside[m] = r.Step(m)
	}
	return t, r.Reflect, context.Cause(ctx)
}
