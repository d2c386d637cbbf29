package cpu

import (
	"github.com/medley/medley/internal/dense"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

func doubles(t kernels.Tensor) []float64 { return raw.As[float64](bytesOf(t)) }

func (r *recorder) reductionIn(work kernels.Tensor) *dense.Reduction {
	n := work.Cols
	return &dense.Reduction{
		N: n, A: doubles(work)[:n*n], Scratch: doubles(work)[n*n:][:dense.ScratchRows*n],
		Share: func(tasks, _ int, task func(int)) { r.pool.run(tasks, func(_ *worker, index int) { task(index) }) },
	}
}

func (r *recorder) StartReduction(op kernels.StartReduction) {
	reduction := r.reductionIn(op.Work)
	r.add(func() {
		clear(reduction.Scratch)
		dense.Standardise(reduction.A, doubles(op.Products), doubles(op.Offsets), doubles(op.Factors))
	})
}

func (r *recorder) Reduce(op kernels.Reduce) {
	reduction, out, from := r.reductionIn(op.Work), doubles(op.Tridiagonal), ints(op.From)
	r.add(func() {
		for m := int(from[0]); m > max(int(from[0])-op.Steps, -1); m-- {
			out[m], out[reduction.N+m] = reduction.Step(m)
		}
	})
}

func (r *recorder) Reflect(op kernels.Reflect) {
	reduction := r.reductionIn(op.Work)
	r.add(func() { reduction.Reflect(doubles(op.Vectors)) })
}
