package cpu

import (
	"math"

	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// fourier transforms all the columns of a strip at once, in place, so that no value ever changes
// lanes. Frequencies are in their natural order. Positions are in digit-reversed order and stay so,
// since a threshold does not care where a coefficient lies.
type fourier struct {
	simd     *simd.Set
	passes   []fourierPass // the widest first
	position []int         // of each row
}

type fourierPass struct {
	radix, span int
	twiddles    []float32
}

// cachedFloats is the largest part of a strip that is taken through its passes in one piece.
const cachedFloats = 6 << 10

func newFourier(set *simd.Set, n int) *fourier {
	f := &fourier{simd: set, position: make([]int, n)}
	for size := n; size > 1; {
		radix := 4
		for size%radix != 0 || radix == 4 && size%3 == 0 {
			radix--
		}
		pass := fourierPass{radix: radix, span: size / radix}
		for j := range pass.span {
			for q := 1; q < radix; q++ {
				sin, cos := math.Sincos(-2 * math.Pi * float64(j*q) / float64(size))
				pass.twiddles = append(pass.twiddles, float32(cos), float32(sin))
			}
		}
		for row := range n {
			f.position[row] += row % size / pass.span * (n / size)
		}
		f.passes, size = append(f.passes, pass), pass.span
	}
	return f
}

// toSpace is the inverse transform, without its division by the length.
func (f *fourier) toSpace(strip []float32) { f.split(strip, f.passes) }

// toFrequency is the forward transform.
func (f *fourier) toFrequency(strip []float32) { f.merge(strip, f.passes) }

func (f *fourier) split(strip []float32, passes []fourierPass) {
	if len(passes) > 0 {
		f.simd.Split[passes[0].radix](strip, passes[0].twiddles, passes[0].span)
		for part := passes[0].part(strip); len(strip) > 0; strip = strip[part:] {
			f.split(strip[:part], passes[1:])
		}
	}
}

func (f *fourier) merge(strip []float32, passes []fourierPass) {
	if len(passes) > 0 {
		for part, rest := passes[0].part(strip), strip; len(rest) > 0; rest = rest[part:] {
			f.merge(rest[:part], passes[1:])
		}
		f.simd.Merge[passes[0].radix](strip, passes[0].twiddles, passes[0].span)
	}
}

// part returns the floats that the narrower passes take at a time.
func (p *fourierPass) part(strip []float32) int {
	if len(strip) <= cachedFloats {
		return len(strip)
	}
	return p.span * simd.StripRow
}
