package cpu

import (
	"github.com/medley/medley/internal/dense"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

func (r *recorder) SparseProduct(op kernels.SparseProduct) {
	out, x, starts, columns, values := matrixOf(op.Out), matrixOf(op.X), ints(op.Starts), ints(op.Columns), floats(op.Values)
	r.eachRow(out, func(_ *worker, i int) {
		sum := out.row(i)
		clear(sum)
		for k := starts[i]; k < starts[i+1]; k++ {
			r.simd.Axpy(sum, x.row(int(columns[k])), values[k])
		}
	})
}

// BandMaxima keeps a band in the first-level cache for all the queries.
func (r *recorder) BandMaxima(op kernels.BandMaxima) {
	const taskBands = 128
	out, scales, width := matrixOf(op.Out), floats(op.Scales), 4*op.Codes.Cols
	codes, queries := raw.As[int8](bytesOf(op.Codes)), raw.As[int8](bytesOf(op.Queries))
	r.parallel(func() int { return ceilDiv(out.cols, taskBands) }, func(_ *worker, task int) {
		var room [kernels.BandRows]float32
		for b := task * taskBands; b < min((task+1)*taskBands, out.cols); b++ {
			first := b * kernels.BandRows
			scores := room[:min(len(room), len(scales)-first)]
			for q := range out.liveRows() {
				dense.DotBytes(scores, scales[first:], codes[first*width:], queries[q*width:][:width])
				out.row(q)[b] = scores[firstGreatest(scores)]
			}
		}
	})
}
