package shearlet

func missing(x float32) bool { return x-x != 0 }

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
			bridge(row(dst, y, width), 1)
		}
		for left := range width {
			bridge(dst[left:], width)
		}
	}
	return mean
}

// bridge draws a straight line across each run of missing samples among x[0], x[step] and so on,
// and holds the nearest value at either end.
func bridge(x []float32, step int) {
	last := -step // the latest sample that is present
	for i := 0; i < len(x); i += step {
		if missing(x[i]) {
			continue
		}
		for j := last + step; j < i; j += step {
			if x[j] = x[i]; last >= 0 {
				x[j] += (x[last] - x[i]) * float32(i-j) / float32(i-last)
			}
		}
		last = i
	}
	for j := last + step; last >= 0 && j < len(x); j += step {
		x[j] = x[last]
	}
}

// restore sets x to cleaned + offset, except where it is missing.
func restore(x, cleaned []float32, offset float32) {
	for i, v := range x {
		if !missing(v) {
			x[i] = cleaned[i] + offset
		}
	}
}
