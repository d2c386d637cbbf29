package cpu

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

func (r *recorder) CrossEntropy(op kernels.CrossEntropy) {
	loss, dLogits, logits := floats(op.Loss), matrixOf(op.DLogits), matrixOf(op.Logits)
	labels, weights := ints(op.Labels), floats(op.Weights)
	r.partials.reserve(logits.rows)
	r.eachRow(logits, func(_ *worker, i int) {
		row, d := logits.row(i), dLogits.row(i)
		if weights[i] == 0 {
			r.partials[i] = 0
			clear(d)
			return
		}
		copy(d, row)
		r.simd.Softmax(d, 1)
		// The largest probability cannot underflow, so the label's is found from it.
		r.partials[i] = weights[i] * (slices.Max(row) - row[labels[i]] - float32(math.Log(float64(slices.Max(d)))))
		d[labels[i]]--
		r.simd.Affine(d, d, 0, weights[i])
	})
	r.add(func() { loss[0] = r.simd.Sum(r.partials[:logits.liveRows()]) })
}

func (r *recorder) AdamW(op kernels.AdamW) {
	weights, gradients, mean, variance := floats(op.Weights), floats(op.Gradients), floats(op.Mean), floats(op.Variance)
	steps, rates, norms := ints(op.Steps), floats(op.Rate), floats(op.Norm)
	pieces := ceilDiv(len(weights), taskFloats)
	r.partials.reserve(pieces)
	r.inPieces(len(weights), func(piece, from, to int) {
		r.partials[piece] = r.simd.Dot(gradients[from:to], gradients[from:to])
	})

	var decaying, plain [8]float32
	update := func(_ *worker, piece int) {
		from, to := piece*taskFloats, min(len(weights), (piece+1)*taskFloats)
		split := min(max(op.Decayed, from), to)
		r.simd.Adam(weights[from:split], gradients[from:], mean[from:], variance[from:], &decaying)
		r.simd.Adam(weights[split:to], gradients[split:], mean[split:], variance[split:], &plain)
	}
	r.add(func() {
		var squares float64
		for _, sum := range r.partials[:pieces] {
			squares += float64(sum)
		}
		norm := math.Sqrt(squares)
		if norms[0] = float32(norm); norm == 0 || math.IsNaN(norm) || math.IsInf(norm, 0) {
			return
		}
		steps[0]++
		memoryOf(op.Weights).version++
		clip, rate, step := min(1, op.MaxNorm/(norm+1e-6)), float64(rates[0]), float64(steps[0])
		factors := func(decay float64) [8]float32 {
			return [8]float32{
				float32(op.Beta1), float32((1 - op.Beta1) * clip), float32(op.Beta2), float32((1 - op.Beta2) * clip * clip),
				float32(1 - rate*decay), float32(rate / (1 - math.Pow(op.Beta1, step))),
				float32(1 / math.Sqrt(1-math.Pow(op.Beta2, step))), float32(op.Epsilon),
			}
		}
		decaying, plain = factors(op.Decay), factors(0)
		r.pool.run(pieces, update)
	})
}
