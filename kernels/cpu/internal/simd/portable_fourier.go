package simd

import (
	"math"

	"github.com/medley/medley/kernels"
)

const lanes = kernels.StripWidth

func turn(dst, src []float32) {
	transpose(dst, StripRow, src, StripRow, lanes, lanes)
	transpose(dst[lanes:], StripRow, src[lanes:], StripRow, lanes, lanes)
}

func shrink(x []float32, re, im, pull float32) {
	thresholds := [2]float32{re, im}
	for i, c := range x {
		switch threshold := thresholds[i/lanes%2]; {
		case c > threshold:
			x[i] = c - pull*threshold
		case c < -threshold:
			x[i] = c + pull*threshold
		default:
			x[i] = 0
		}
	}
}

// number is a complex64 whose products stay in float32; Go's own widen to float64.
type number struct{ re, im float32 }

func (a number) plus(b number) number  { return number{a.re + b.re, a.im + b.im} }
func (a number) minus(b number) number { return number{a.re - b.re, a.im - b.im} }
func (a number) times(b number) number { return number{a.re*b.re - a.im*b.im, a.re*b.im + a.im*b.re} }

func dft(x *[4]number, radix int) {
	switch radix {
	case 2:
		x[0], x[1] = x[0].plus(x[1]), x[0].minus(x[1])
	case 3:
		sum, turned := x[1].plus(x[2]), x[1].minus(x[2]).times(number{0, -float32(math.Sqrt(0.75))})
		middle := x[0].minus(number{sum.re / 2, sum.im / 2})
		x[0], x[1], x[2] = x[0].plus(sum), middle.plus(turned), middle.minus(turned)
	default:
		evenSum, evenDifference, oddSum := x[0].plus(x[2]), x[0].minus(x[2]), x[1].plus(x[3])
		turned := number{x[1].im - x[3].im, x[3].re - x[1].re}
		x[0], x[1], x[2], x[3] = evenSum.plus(oddSum), evenDifference.plus(turned), evenSum.minus(oddSum), evenDifference.minus(turned)
	}
}

// pass returns Split or Merge. Exchanging real and imaginary parts on the way in and out turns a
// transform into its inverse.
func pass(radix int, split bool) Pass {
	re, im := 0, lanes
	if split {
		re, im = im, re
	}
	return func(strip, twiddles []float32, span int) {
		step := span * StripRow
		for group := 0; group < len(strip); group += radix * step {
			for j := range span {
				var x, factors [4]number
				for q := 1; q < radix; q++ {
					at := 2 * (j*(radix-1) + q - 1)
					factors[q] = number{twiddles[at], twiddles[at+1]}
				}
				for lane := range lanes {
					rows := strip[group+j*StripRow+lane:]
					for q := range radix {
						if x[q] = (number{rows[q*step+re], rows[q*step+im]}); q > 0 && !split {
							x[q] = x[q].times(factors[q])
						}
					}
					dft(&x, radix)
					for q, y := range x[:radix] {
						if q > 0 && split {
							y = y.times(factors[q])
						}
						rows[q*step+re], rows[q*step+im] = y.re, y.im
					}
				}
			}
		}
	}
}

func filter(dst, x, f []float32) {
	for row := 0; row < len(dst); row += StripRow {
		for i := row; i < row+lanes; i++ {
			y := number{x[i], x[i+lanes]}.times(number{f[i], f[i+lanes]})
			dst[i], dst[i+lanes] = y.re, y.im
		}
	}
}

func gather(dst, x, f []float32) {
	for row := 0; row < len(dst); row += StripRow {
		for i := row; i < row+lanes; i++ {
			y := number{x[i], x[i+lanes]}.times(number{f[i], -f[i+lanes]})
			dst[i], dst[i+lanes] = dst[i]+y.re, dst[i+lanes]+y.im
		}
	}
}
