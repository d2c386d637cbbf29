package kerneltest

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

func shrink(c, threshold float64, soft bool) float64 {
	switch {
	case math.Abs(c) <= threshold:
		return 0
	case soft:
		return c - math.Copysign(threshold, c)
	}
	return c
}

// WaveletShrink works on one period of the mirrored signal.
func (r reference) WaveletShrink(op kernels.WaveletShrink) {
	period := 2 * op.X.Cols
	filter := func(x []float64, taps [4]float32, step int) []float64 {
		return tabulate(period, func(i int) (sum float64) {
			for k, tap := range taps {
				sum += float64(tap) * x[((i+k*step)%period+period)%period]
			}
			return sum
		})
	}
	var from func(step int, a []float64, threshold float64) []float64
	from = func(step int, a []float64, threshold float64) []float64 {
		if step == 1<<kernels.WaveletLevels {
			return a
		}
		d := filter(a, kernels.WaveletHigh, step)
		for i := range d {
			d[i] = shrink(d[i], threshold/math.Sqrt(float64(2*step)), op.Soft)
		}
		coarse := filter(from(2*step, filter(a, kernels.WaveletLow, step), threshold), kernels.WaveletLow, -step)
		fine := filter(d, kernels.WaveletHigh, -step)
		return tabulate(period, func(i int) float64 { return coarse[i] + fine[i] })
	}
	for i := range r.live(op.X) {
		both := slices.Repeat(r.row(op.X, i), 2)
		slices.Reverse(both[op.X.Cols:])
		copy(r.row(op.Out, i), from(1, both, r.row(op.Threshold, i)[0]))
	}
}
