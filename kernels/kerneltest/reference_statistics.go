package kerneltest

import (
	"math"

	"github.com/medley/medley/kernels"
)

func (r reference) centredRow(x, centre kernels.Tensor, i int) []float64 {
	if !centre.Present() {
		return r.row(x, i)
	}
	return tabulate(x.Cols, func(j int) float64 { return r.row(x, i)[j] - r.row(centre, 0)[j] })
}

func (r reference) Scatter(op kernels.Scatter) {
	for i := range r.live(op.X) {
		y := r.centredRow(op.X, op.Centre, i)
		for j := range y {
			r.row(op.Totals, 0)[j] += y[j]
			r.row(op.Totals, 1)[j] += y[j] * y[j]
			products := r.row(op.Products, j)
			for k := range j + 1 {
				products[k] += y[j] * y[k]
			}
		}
	}
}

func (r reference) Project(op kernels.Project) {
	for i := range r.live(op.X) {
		y, out := r.centredRow(op.X, op.Centre, i), r.row(op.Out, i)
		for k := range out {
			if out[k] = dot(y, r.row(op.Axes, k)); op.Bias.Present() {
				out[k] += r.row(op.Bias, 0)[k]
			}
		}
	}
}

func (r reference) StartReduction(op kernels.StartReduction) {
	offsets, factors := r.row(op.Offsets, 0), r.row(op.Factors, 0)
	for i := range op.Work.Cols {
		for j := range op.Work.Cols {
			r.row(op.Work, i)[j] = (r.row(op.Products, max(i, j))[min(i, j)] - offsets[i]*offsets[j]) * factors[i] * factors[j]
		}
	}
}

// mirror reflects the start of x in the plane whose normal is v.
func mirror(x, v []float64) {
	along := 2 * dot(v, x) / dot(v, v)
	for j := range v {
		x[j] -= along * v[j]
	}
}

// Reduce leaves each reflection's normal in the row that it came from.
func (r reference) Reduce(op kernels.Reduce) {
	for m := r.integer(op.From, 0); m > max(r.integer(op.From, 0)-op.Steps, -1); m-- {
		r.row(op.Tridiagonal, 0)[m], r.row(op.Tridiagonal, 1)[m] = r.row(op.Work, m)[m], 0
		if m == 0 {
			return
		}
		v := r.row(op.Work, m)[:m]
		r.row(op.Tridiagonal, 1)[m] = -math.Copysign(math.Sqrt(dot(v, v)), v[m-1])
		v[m-1] -= r.row(op.Tridiagonal, 1)[m]
		for range 2 { // A H, and then its transpose times H
			for i := range m {
				mirror(r.row(op.Work, i), v)
			}
			for i := range m {
				for j := range i {
					r.row(op.Work, i)[j], r.row(op.Work, j)[i] = r.row(op.Work, j)[i], r.row(op.Work, i)[j]
				}
			}
		}
	}
}

func (r reference) Reflect(op kernels.Reflect) {
	for k := range op.Vectors.Rows {
		for m := 1; m < op.Work.Cols; m++ {
			mirror(r.row(op.Vectors, k), r.row(op.Work, m)[:m])
		}
	}
}
