package kerneltest

import "github.com/medley/medley/kernels"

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
