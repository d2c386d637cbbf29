package shearlet

import (
	"math"
	"math/cmplx"

	"github.com/medley/medley/internal/parallel"
	"github.com/medley/medley/kernels"
)

// Cone is a part of the frequency plane.
type Cone uint8

// The cones. A band in the horizontal cone responds to change along a row, as at a vertical edge.
const (
	LowPass Cone = iota
	Horizontal
	Vertical
)

// Band names one filter of the transform. A band on a diagonal reaches into both cones, and is
// listed under the horizontal one.
type Band struct {
	Scale int // from 0, the finest
	Cone  Cone
	Shear int // the band's slope, from -1 to 1 across a cone, times a quarter of its scale's directions
}

// scales run from the finest. Thresholds are in standard deviations of the noise in a band.
var scales = [...]struct {
	directions int
	hard, soft float64
}{{16, 3.4, 2.2}, {16, 2.9, 1.6}, {8, 2.6, 1.2}, {4, 2.4, 0.9}, {4, 2.2, 0.7}}

// Wide, smooth windows make filters that are short in space, and those ring least at edges.
const (
	finestEdge   = 0.67 // the share of the Nyquist frequency at which the finest scale has half the energy
	edgeOctaves  = 1.8  // over which one scale gives way to the next
	shearOverlap = 1.2  // how far a direction's window reaches, in steps between directions
)

// bands lists the filters so that the two of a pair are mostly mirror images, which need the same
// columns of a spectrum. The low-pass filter is last, and alone.
var bands = func() (list []Band) {
	for scale, s := range scales {
		diagonal := s.directions / 4
		list = append(list, Band{scale, Horizontal, 0}, Band{scale, Vertical, 0})
		for shear := 1; shear <= diagonal; shear++ {
			list = append(list, Band{scale, Horizontal, shear}, Band{scale, Horizontal, -shear})
			if shear < diagonal {
				list = append(list, Band{scale, Vertical, shear}, Band{scale, Vertical, -shear})
			}
		}
	}
	return append(list, Band{Scale: len(scales)})
}()

var pairs = (len(bands) + 1) / 2

// byDirection holds each scale's indices in bands, in their order round the half circle.
var byDirection = func() (indices [len(scales)][16]int) {
	for i, b := range bands[:len(bands)-1] {
		n, direction := scales[b.Scale].directions, b.Shear
		if b.Cone == Vertical {
			direction = n/2 - b.Shear
		}
		indices[b.Scale][(direction+n)%n] = i
	}
	return indices
}()

// fall goes smoothly from 1, at 0 and below, to 0, at 1 and above.
func fall(t float64) float64 {
	if t >= 1 {
		return 0
	}
	return (1 + math.Cos(math.Pi*max(t, 0))) / 2
}

// frequency is one index along an axis of a spectrum.
type frequency struct {
	value float64                  // as a share of the Nyquist frequency
	below [len(scales) + 1]float64 // the share of its energy that goes to each scale or a coarser one
	noise float64                  // the power there of noise with variance 1
}

// frequencies describes an axis of n indices. If thin is not zero, the axis holds that many samples
// and their reflections, whose noise is no longer white.
func frequencies(n, thin int) []frequency {
	axis := make([]frequency, n)
	for k := range axis {
		f := frequency{value: 2 * float64((k+n/2)%n-n/2) / float64(n), noise: 1}
		f.below[0] = 1
		for scale := range scales {
			f.below[scale+1] = fall((math.Log2(math.Abs(f.value)/finestEdge)+float64(scale))/edgeOctaves + 0.5)
		}
		if thin > 0 {
			waves := make([]complex128, thin)
			for i := range n {
				waves[kernels.Mirror(i-(n-thin)/2, thin)] += cmplx.Rect(1, math.Pi*f.value*float64(i))
			}
			f.noise = 0
			for _, wave := range waves {
				f.noise += real(wave*cmplx.Conj(wave)) / float64(n)
			}
		}
		axis[k] = f
	}
	return axis
}

// shareEnergy sets each band's squared filter at one frequency. They add up to 1, which makes the
// transform a tight frame: its inverse uses the same filters.
func shareEnergy(energies []float64, down, across *frequency) {
	clear(energies)
	outer, slope := across, 0.0 // the slope runs from -1 to 3 round the half circle
	if math.Abs(down.value) > math.Abs(across.value) {
		outer, slope = down, 2-across.value/down.value
	} else if across.value != 0 {
		slope = down.value / across.value
	}
	energies[len(bands)-1] = outer.below[len(scales)]
	for scale, s := range scales {
		ring := outer.below[scale] - outer.below[scale+1]
		if ring <= 0 {
			continue
		}
		at, total := (slope+8)*float64(s.directions)/4, 0.0
		first, windows := int(at)-1, [4]float64{}
		for i := range windows {
			windows[i] = fall(math.Abs(at-float64(first+i)) / shearOverlap)
			total += windows[i]
		}
		for i, window := range windows {
			direction, energy := (first+i)%s.directions, ring*window/total
			if outer.value == -1 { // the Nyquist frequency has both signs, and a real filter serves both alike
				energy /= 2
				energies[byDirection[scale][(s.directions-direction)%s.directions]] += energy
			}
			energies[byDirection[scale][direction]] += energy
		}
	}
}

// filters are the operands of a [kernels.FilterBank].
type filters struct {
	values  []float32
	support []int32
	noise   []float64 // each band's standard deviation under noise of variance 1
}

func newFilters(s shape) filters {
	area, strips := s.height*s.width, s.width/kernels.StripWidth
	f := filters{make([]float32, 2*pairs*area), make([]int32, 2*pairs), make([]float64, len(bands))}
	down, across := frequencies(s.height, s.thinHeight), frequencies(s.width, s.thinWidth)
	powers, used := make([]float64, strips*len(bands)), make([]bool, strips*pairs)
	parallel.Each(strips, func(strip int) {
		energies := make([]float64, len(bands))
		for y := range down {
			for x := strip * kernels.StripWidth; x < (strip+1)*kernels.StripWidth; x++ {
				shareEnergy(energies, &down[y], &across[x])
				at := kernels.FilterIndex(s.height, y, x)
				for band, energy := range energies {
					if energy > 0 {
						f.values[band/2*2*area+at+band%2*kernels.StripWidth] = float32(math.Sqrt(energy))
						powers[strip*len(bands)+band] += energy * down[y].noise * across[x].noise
						used[strip*pairs+band/2] = true
					}
				}
			}
		}
	})
	for pair := range pairs {
		from, to := strips, 0
		for strip := range strips {
			if folded := kernels.FoldStrip(s.width, strip); used[strip*pairs+pair] {
				from, to = min(from, folded), max(to, folded+1)
			}
		}
		f.support[2*pair], f.support[2*pair+1] = int32(from), int32(to)
	}
	for band := range bands {
		for strip := range strips {
			f.noise[band] += powers[strip*len(bands)+band]
		}
		f.noise[band] = math.Sqrt(f.noise[band] / float64(area))
	}
	return f
}

// gains returns each band's threshold for noise of variance 1. The low-pass band has none.
func (f filters) gains(soft bool) []float32 {
	gains := make([]float32, 2*pairs)
	for i, b := range bands[:len(bands)-1] {
		factor := scales[b.Scale].hard
		if soft {
			factor = scales[b.Scale].soft
		}
		gains[i] = float32(factor * f.noise[i])
	}
	return gains
}
