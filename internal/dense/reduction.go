// Package dense holds the float64 loops that nn/linalg and the CPU back end share.
package dense

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const mostBands, bandRows = 8, 256

// ScratchRows is how many rows of working space a [Reduction] needs.
const ScratchRows = 1 + mostBands

// Reduction turns a symmetric matrix, with elements no larger than one, into Q T Q' with a
// tridiagonal T. Q is a product of Householder's reflections I - v v', found from the last row up.
type Reduction struct {
	N       int
	A       []float64 // the lower triangle; the v of length i takes the place of row i
	Scratch []float64 // zeros at first
	// Share calls task for each index below tasks. They take about that many multiplications together.
	Share func(tasks, work int, task func(index int))
}

// Step does row m, after all those below it, and returns T's elements (m, m) and (m, m - 1). Memory
// sets the pace, so one sweep both applies the last step's update, A -= u w' + w u', and forms A v.
func (r *Reduction) Step(m int) (diagonal, beside float64) {
	a, n := r.A, r.N
	w, products := r.Scratch[:m+1], r.Scratch[n:]
	u, row, v := w, a[m*n:][:m+1], a[m*n:][:m]
	if m < n-1 {
		u = a[(m+1)*n:][:m+1]
	}
	floats.AddScaled(row, -u[m], w)
	floats.AddScaled(row, -w[m], u)
	if m == 0 {
		return row[0], 0
	}
	beside = reflection(v)

	bands := min(m/bandRows+1, mostBands)
	edge := func(band int) int { return int(float64(m) * math.Sqrt(float64(band)/float64(bands))) } // equal areas
	r.Share(bands, m*m, func(band int) {
		p := products[band*n:][:m]
		clear(p)
		for i, end := edge(band), edge(band+1); i < end; i++ {
			a[i*n+i] -= 2 * u[i] * w[i]
			p[i] = sweepRow(a[i*n:], u, w, v, p, i) + a[i*n+i]*v[i]
		}
	})
	next := w[:m]
	copy(next, products)
	for band := 1; band < bands; band++ {
		floats.Add(next, products[band*n:][:m])
	}
	floats.AddScaled(next, -floats.Dot(next, v)/2, v)
	return row[m], beside
}

// reflection replaces x by the v for which I - v v' turns x into a multiple of the last axis, and
// returns that multiple.
func reflection(x []float64) float64 {
	const negligible = 1e-100 // smaller lengths would end as slow subnormal numbers
	last := len(x) - 1
	length := math.Sqrt(floats.Dot(x, x))
	if length < negligible {
		clear(x)
		return 0
	}
	multiple := -math.Copysign(length, x[last])
	x[last] -= multiple
	floats.Scale(1/math.Sqrt(length*math.Abs(x[last])), x)
	return multiple
}

// Reflect multiplies each row of vectors by Q, which turns T's eigenvectors into A's.
func (r *Reduction) Reflect(vectors []float64) {
	const group = 8 // vectors that share a pass over the reflections
	n, count := r.N, len(vectors)/r.N
	r.Share((count+group-1)/group, count*n*n, func(g int) {
		for i := 1; i < n; i++ {
			v := r.A[i*n:][:i]
			for k := g * group; k < min((g+1)*group, count); k++ {
				x := vectors[k*n:][:i]
				floats.AddScaled(x, -floats.Dot(x, v), v)
			}
		}
	})
}

// Standardise sets dst[i, j] = (a[i, j] - offsets[i] offsets[j]) factors[i] factors[j] for j <= i.
func Standardise(dst, a, offsets, factors []float64) {
	n := len(factors)
	for i, factor := range factors {
		to, offset := dst[i*n:], offsets[i]
		for j, x := range a[i*n:][:i+1] {
			to[j] = (x - offset*offsets[j]) * factor * factors[j]
		}
	}
}
