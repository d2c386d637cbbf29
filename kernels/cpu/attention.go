package cpu

import "github.com/medley/medley/kernels"

// head is one sequence's share of one attention head: the work of one task.
type head struct {
	firstRow, length int
	index, count     int // of the head, and of all heads
	width            int
}

// of returns the head's block of m, or of the given third of it if m holds Q, K and V.
func (h head) of(m *matrix, third int) matrix {
	return m.block(h.firstRow, (third*h.count+h.index)*h.width, h.length, h.width)
}

func (h head) dropoutRow(query int) int { return (h.firstRow+query)*h.count + h.index }

// eachHead records body, with room in scratch for some matrices of length x length.
func (r *recorder) eachHead(op kernels.Attention, squares int, body func(w *worker, h head)) {
	starts, longest := ints(op.Sequences.Starts), min(op.Sequences.Longest, op.Out.Rows)
	r.pool.reserve(squares * longest * longest)
	r.parallel(func() int { return op.Sequences.Capacity() * op.Heads }, func(w *worker, task int) {
		sequence := task / op.Heads
		if first, end := int(starts[sequence]), int(starts[sequence+1]); end > first {
			body(w, head{first, end - first, task % op.Heads, op.Heads, op.HeadWidth()})
		}
	})
}

// probabilities returns softmax(q k' scale) in the first square of scratch.
func (w *worker) probabilities(q, k matrix, scale float32) matrix {
	p := denseMatrix(w.scratch, q.rows, q.rows)
	w.multiplyAll(&product{c: p, a: q, b: k, transposeB: true}, q.cols)
	for i := range p.rows {
		w.simd.Softmax(p.row(i), scale)
	}
	return p
}

func (r *recorder) Attention(op kernels.Attention) {
	out, qkv, drop, scale := matrixOf(op.Out), matrixOf(op.QKV), r.dropout(op.Dropout), op.Scale()
	r.eachHead(op, 1, func(w *worker, h head) {
		p := w.probabilities(h.of(&qkv, 0), h.of(&qkv, 1), scale)
		for i := range h.length {
			drop(p.row(i), p.row(i), h.dropoutRow(i))
		}
		w.multiplyAll(&product{c: h.of(&out, 0), a: p, b: h.of(&qkv, 2)}, h.length)
	})
}

// AttentionBackward computes the probabilities again, which is faster than fetching them.
func (r *recorder) AttentionBackward(op kernels.AttentionBackward) {
	dQKV, dOuts, qkv := matrixOf(op.DQKV), matrixOf(op.DOut), matrixOf(op.Forward.QKV)
	drop, scale := r.dropout(op.Forward.Dropout), op.Forward.Scale()
	r.eachHead(op.Forward, 2, func(w *worker, h head) {
		q, k, v, dOut := h.of(&qkv, 0), h.of(&qkv, 1), h.of(&qkv, 2), h.of(&dOuts, 0)
		p := w.probabilities(q, k, scale)
		dScores := denseMatrix(w.scratch[len(p.data):], h.length, h.length)
		w.multiplyAll(&product{c: dScores, a: dOut, b: v, transposeB: true}, h.width)
		for i := range h.length {
			row, d := p.row(i), dScores.row(i)
			drop(d, d, h.dropoutRow(i))
			r.simd.Affine(d, d, -r.simd.Dot(d, row), scale)
			r.simd.Mul(d, d, row)
			drop(row, row, h.dropoutRow(i))
		}
		w.multiplyAll(&product{c: h.of(&dQKV, 0), a: dScores, b: k}, h.length)
		w.multiplyAll(&product{c: h.of(&dQKV, 1), a: dScores, b: q, transposeA: true}, h.length)
		w.multiplyAll(&product{c: h.of(&dQKV, 2), a: p, b: dOut, transposeA: true}, h.length)
	})
}
