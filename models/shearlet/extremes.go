package shearlet

import (
	"cmp"
	"errors"
	"math"

	"github.com/medley/medley/internal/parallel"
	"github.com/medley/medley/internal/samples"
)

const (
	// largestSample leaves a transform's sums room in a float32.
	largestSample = 1e30
	// A sample that lies this many octaves beyond the others' spread leaves them four of float32's bits.
	carriedOctaves = 20
)

// checkSamples reports a signal or image, among some of one size, that would give no sound result.
func checkSamples(all []float32, size int) error {
	errs := make([]error, len(all)/size)
	parallel.Each(len(errs), func(i int) {
		x := row(all, i, size)
		centre, spread := samples.Typical(x)
		low, high := centre, centre
		for _, v := range x {
			if v < low && !missing(v) {
				low = v
			} else if v > high && !missing(v) {
				high = v
			}
		}
		switch farthest := max(centre-low, high-centre); {
		case max(-low, high) > largestSample:
			errs[i] = errors.New("a sample is beyond ±1e30: mark missing samples with NaN")
		case spread > 0 && farthest > spread*(1<<carriedOctaves) && standsApart(x, centre, farthest):
			errs[i] = errors.New("a sample lies a million times the others' spread from them, which float32 cannot carry: mark missing samples with NaN")
		}
	})
	return cmp.Or(errs...)
}

// standsApart reports a wide gap in the sizes below the farthest sample's. A clean peak, whose
// tails fade smoothly to nothing, has none.
func standsApart(x []float32, centre, farthest float32) bool {
	const gapOctaves = 10
	var seen [carriedOctaves + gapOctaves]bool
	for _, v := range x {
		if v != centre && !missing(v) {
			if octave := math.Ilogb(float64(farthest)) - math.Ilogb(float64(v-centre)); octave < len(seen) {
				seen[octave] = true
			}
		}
	}
	gap := 0
	for _, filled := range seen {
		if gap++; filled {
			gap = 0
		} else if gap == gapOctaves {
			return true
		}
	}
	return false
}
