package linalg

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
)

// Eigen is a symmetric matrix's eigenvalues, and the means to find as many eigenvectors as wanted.
type Eigen struct {
	Values []float64 // the largest first

	// The matrix is unit Q T Q'. Q is a product of reflections I - v v', and row i holds the v of length i.
	unit        float64
	reduced     tridiagonal
	reflections []float64
}

// SymmetricEigen decomposes the n x n matrix whose lower triangle is in a, and takes a over.
func SymmetricEigen(ctx context.Context, a []float64, n int) (*Eigen, error) {
	e := &Eigen{reflections: a, unit: math.SmallestNonzeroFloat64 * (1 << 52)}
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
	var err error
	if e.reduced, err = reduce(ctx, a, n); err != nil {
		return nil, err
	}
	e.Values = slices.Clone(e.reduced.diagonal)
	if !(gonum.Implementation{}).Dsterf(n, e.Values, slices.Clone(e.reduced.beside)) {
		return nil, errors.New("the eigenvalues did not converge")
	}
	slices.Reverse(e.Values)
	floats.Scale(e.unit, e.Values)
	return e, nil
}

// Vectors returns the orthonormal eigenvectors of the first count values, as rows.
func (e *Eigen) Vectors(count int) []float64 {
	const group = 8 // vectors that share a pass over the reflections
	n := len(e.Values)
	vectors := e.reduced.vectors(floats.ScaleTo(make([]float64, count), 1/e.unit, e.Values[:count]))
	share((count+group-1)/group, count*n*n, func(g int) {
		for i := 2; i < n; i++ {
			v := e.reflections[i*n:][:i]
			for k := g * group; k < min((g+1)*group, count); k++ {
				x := vectors[k*n:][:i]
				floats.AddScaled(x, -floats.Dot(x, v), v)
			}
		}
	})
	return vectors
}

// reduce makes a tridiagonal by Householder's reflections, from the last row up. Memory sets the
// pace, so one sweep both applies a step's update, a -= u w' + w u', and forms the next step's a v.
func reduce(ctx context.Context, a []float64, n int) (tridiagonal, error) {
	const mostBands, bandRows = 8, 256
	t := tridiagonal{make([]float64, n), make([]float64, n)}
	u, w, products := make([]float64, n), make([]float64, n), make([]float64, mostBands*n)
	for m := n - 1; m >= 0 && ctx.Err() == nil; m-- {
		row := a[m*n:][:m+1]
		floats.AddScaled(row, -u[m], w[:m+1])
		floats.AddScaled(row, -w[m], u[:m+1])
		if t.diagonal[m] = row[m]; m == 0 {
			break
		}
		v := row[:m]
		t.beside[m-1] = reflection(v)

		bands := min(m/bandRows+1, mostBands)
		edge := func(band int) int { return int(float64(m) * math.Sqrt(float64(band)/float64(bands))) } // equal areas
		share(bands, m*m, func(band int) {
			p := products[band*n:][:m]
			clear(p)
			for i, end := edge(band), edge(band+1); i < end; i++ {
				a[i*n+i] -= 2 * u[i] * w[i]
				p[i] = sweepRow(a[i*n:], u, w, v, p, i) + a[i*n+i]*v[i]
			}
		})
		u, w = v, w[:m]
		copy(w, products)
		for band := 1; band < bands; band++ {
			floats.Add(w, products[band*n:][:m])
		}
		floats.AddScaled(w, -floats.Dot(w, v)/2, v)
	}
	return t, context.Cause(ctx)
}

// reflection replaces x by the v for which I - v v' turns x into a multiple of the last axis, and
// returns that multiple.
func reflection(x []float64) float64 {
	const negligible = 1e-100 // beside elements of about one; smaller ones would end as slow subnormal numbers
	last := len(x) - 1
	length := math.Sqrt(floats.Dot(x, x))
	if multiple := x[last]; last == 0 || length < negligible {
		clear(x)
		return multiple
	}
	multiple := -math.Copysign(length, x[last])
	x[last] -= multiple
	floats.Scale(1/math.Sqrt(length*math.Abs(x[last])), x)
	return multiple
}
