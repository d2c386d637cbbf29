package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
)

// waveletTile is the results of one task. With its margins it is whole rows of a strip, and its
// bands stay in the first-level cache.
const waveletTile = 1280 - 2*kernels.WaveletReach

// WaveletShrink takes each tile of a signal, with its margins, down and up through all the levels.
func (r *recorder) WaveletShrink(op kernels.WaveletShrink) {
	const reach, room = kernels.WaveletReach, waveletTile + 2*kernels.WaveletReach
	out, x, thresholds := matrixOf(op.Out), matrixOf(op.X), floats(op.Threshold)
	tiles := ceilDiv(x.cols, waveletTile)
	r.pool.reserve((kernels.WaveletLevels + 2) * room)
	r.parallel(func() int { return x.liveRows() * tiles }, func(w *worker, task int) {
		signal, start := x.row(task/tiles), task%tiles*waveletTile
		n := min(waveletTile, x.cols-start) + 2*reach
		smooth, next, details := w.scratch[:room], w.scratch[room:2*room], w.scratch[2*room:]
		for i := range n {
			smooth[i] = signal[kernels.Mirror(start-reach+i, x.cols)]
		}
		for level := range kernels.WaveletLevels {
			step := 1 << level
			n -= 3 * step
			detail := details[level*room:][:n]
			clear(detail)
			clear(next[:n])
			w.addTaps(detail, smooth, 0, step, &kernels.WaveletHigh)
			w.addTaps(next[:n], smooth, 0, step, &kernels.WaveletLow)
			threshold := thresholds[task/tiles] / float32(math.Sqrt(float64(2*step)))
			w.shrink(detail[:ceilDiv(n, stripRow)*stripRow], threshold, threshold, op.Soft)
			smooth, next = next, smooth
		}
		// On the way up, the values that are known start ever later.
		for level, from := kernels.WaveletLevels-1, 0; level >= 0; level-- {
			step := 1 << level
			from += 3 * step
			clear(next[from:n])
			w.addTaps(next[from:n], smooth, from, -step, &kernels.WaveletLow)
			w.addTaps(next[from:n], details[level*room:], from, -step, &kernels.WaveletHigh)
			smooth, next = next, smooth
		}
		copy(out.row(task / tiles)[start:], smooth[reach:n])
	})
}

// addTaps adds taps[k] x[from + i + k step] to dst[i].
func (w *worker) addTaps(dst, x []float32, from, step int, taps *[4]float32) {
	for k, tap := range taps {
		w.simd.Axpy(dst, x[from+k*step:], tap)
	}
}

// shrink takes x as rows of a strip, with one threshold for the real parts and one for the imaginary.
func (w *worker) shrink(x []float32, re, im float32, soft bool) {
	var pull float32
	if soft {
		pull = 1
	}
	w.simd.Shrink(x, re, im, pull)
}
