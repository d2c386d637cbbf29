package shearlet

import "github.com/medley/medley/internal/samples"

func missing(x float32) bool { return samples.Missing(x) }

// centre sets dst to an image, or a signal of one row, less its mean and with its holes bridged, and
// returns the mean. So an offset costs a transform no precision, and a constant comes back exactly.
func centre(dst, x []float32, width int) (mean float32) {
	sum, count := 0.0, 0
	for _, v := range x {
		if !missing(v) {
			sum, count = sum+float64(v), count+1
		}
	}
	if count == 0 {
		clear(dst)
		return 0
	}
	mean = float32(sum / float64(count))
	for i, v := range x {
		dst[i] = v - mean
	}
	if count < len(x) {
		for y := range len(x) / width {
			samples.Bridge(row(dst, y, width), 1)
		}
		for left := range width {
			samples.Bridge(dst[left:], width)
		}
	}
	return mean
}

// restore sets x to cleaned + offset, except where it is missing.
func restore(x, cleaned []float32, offset float32) {
	for i, v := range x {
		if !missing(v) {
			x[i] = cleaned[i] + offset
		}
	}
}
