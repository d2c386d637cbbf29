package kerneltest

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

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

func (r reference) FilterBank(op kernels.FilterBank) {
	area, down, across := op.Height*op.Width, fourier.NewCmplxFFT(op.Height), fourier.NewCmplxFFT(op.Width)
	transform := func(along func(*fourier.CmplxFFT, []complex128, []complex128) []complex128, value func(i int) complex128) []complex128 {
		z, column := make([]complex128, area), make([]complex128, op.Height)
		for x := range op.Width {
			for y := range column {
				column[y] = value(y*op.Width + x)
			}
			for y, v := range along(down, column, column) {
				z[y*op.Width+x] = v
			}
		}
		for row := range slices.Chunk(z, op.Width) {
			along(across, row, row)
		}
		return z
	}
	dft, idft, scale := (*fourier.CmplxFFT).Coefficients, (*fourier.CmplxFFT).Sequence, complex(1/float64(area), 0)
	filter := func(pair, i int) complex128 {
		strip, support := kernels.FoldStrip(op.Width, i%op.Width/kernels.StripWidth), r.row(op.Support, pair)
		if float64(strip) < support[0] || float64(strip) >= support[1] {
			return 0
		}
		value := r.row(op.Filters, pair)[kernels.FilterIndex(op.Height, i/op.Width, i%op.Width):]
		return complex(value[0], value[kernels.StripWidth])
	}
	for image := range r.live(op.Images()) {
		x, out, bands := r.row(op.X, image), r.row(op.Out, image), r.row(op.Bands, image)
		if bands == nil {
			bands = make([]float64, 2*op.Filters.Rows*area)
		}
		if x != nil {
			spectrum := transform(dft, func(i int) complex128 { return complex(x[i], 0) })
			for p := range op.Filters.Rows {
				for i, z := range transform(idft, func(i int) complex128 { return filter(p, i) * spectrum[i] * scale }) {
					bands[2*p*area+i], bands[(2*p+1)*area+i] = real(z), imag(z)
				}
			}
		}
		for i := 0; op.Sigma.Present() && i < len(bands); i++ {
			bands[i] = shrink(bands[i], r.row(op.Sigma, image)[0]*r.liveValues(op.Gains)[i/area], op.Soft)
		}
		if out != nil {
			sum := make([]complex128, area)
			for p := range op.Filters.Rows {
				for i, z := range transform(dft, func(i int) complex128 { return complex(bands[2*p*area+i], bands[(2*p+1)*area+i]) }) {
					sum[i] += cmplx.Conj(filter(p, i)) * z
				}
			}
			for i, z := range transform(idft, func(i int) complex128 { return sum[i] * scale }) {
				out[i] = real(z)
			}
		}
	}
}
