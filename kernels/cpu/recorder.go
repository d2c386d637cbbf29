package cpu

import (
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// recorder implements [kernels.Recorder], and is then the [kernels.Program].
type recorder struct {
	*Device
	program []func() // calls, which read live counts when they run and skip spare rows
	err     error
}

func (*recorder) Free() {}

func (r *recorder) add(call func()) { r.program = append(r.program, call) }

// parallel records a call whose number of tasks is known only when it runs.
func (r *recorder) parallel(tasks func() int, task func(w *worker, index int)) {
	r.add(func() { r.pool.run(tasks(), task) })
}

// taskFloats is the size of an element-wise task: enough to hide the cost of handing it out.
const taskFloats = 32 << 10

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// inPieces records body over consecutive pieces of n elements.
func (r *recorder) inPieces(n int, body func(piece, from, to int)) {
	r.parallel(func() int { return ceilDiv(n, taskFloats) }, func(_ *worker, piece int) {
		body(piece, piece*taskFloats, min(n, (piece+1)*taskFloats))
	})
}

// eachRow records body for the live rows of m.
func (r *recorder) eachRow(m matrix, body func(w *worker, i int)) {
	r.sumRows(m, nil, func(w *worker, i int, _ []float32) { body(w, i) })
}

// sumRows is eachRow for a body that also adds to some rows of sums, laid end to end, which then go
// to the totals that are present. Each band of rows has its own sums and the bands are added in
// order, so the threads do not affect the result.
func (r *recorder) sumRows(m matrix, totals []kernels.Tensor, body func(w *worker, i int, sums []float32)) {
	band, width := max(taskFloats/m.cols, 32), len(totals)*m.cols
	bands := func() int { return ceilDiv(m.liveRows(), band) }
	r.partials.reserve(ceilDiv(m.rows, band) * width)
	r.parallel(bands, func(w *worker, b int) {
		sums := r.partials[b*width:][:width]
		clear(sums)
		for i := b * band; i < min((b+1)*band, m.liveRows()); i++ {
			body(w, i, sums)
		}
	})
	for k, tensor := range totals {
		if total := floats(tensor); total != nil {
			r.add(func() {
				clear(total)
				for b := range bands() {
					r.simd.Add(total, total, r.partials[b*width+k*m.cols:])
				}
			})
		}
	}
}

// dropout returns a function that gives x after dropout as the given row. It writes to dst only if
// there is something to drop, and returns whichever slice holds the result.
func (r *recorder) dropout(d kernels.Dropout) func(dst, x []float32, row int) []float32 {
	if d.Rate == 0 {
		return func(_, x []float32, _ int) []float32 { return x }
	}
	key, threshold, scale := (*[2]uint32)(raw.As[uint32](bytesOf(d.Key))), d.Threshold(), d.Scale()
	firstRow := new(uint32)
	if d.FirstRow.Present() {
		firstRow = &raw.As[uint32](bytesOf(d.FirstRow))[0]
	}
	return func(dst, x []float32, row int) []float32 {
		dst = dst[:len(x)]
		r.simd.Dropout(dst, x, kernels.RowKey(*key, d.Site, *firstRow+uint32(row)), threshold, scale)
		return dst
	}
}

// move copies src unless it is dst already.
func move(dst, src []float32) {
	if &dst[0] != &src[0] {
		copy(dst, src)
	}
}
