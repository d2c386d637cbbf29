package shearlet

func missing(x float32) bool { return x-x != 0 }

// mean is that of the samples that are present, or zero. It is taken off before a transform, so
// that an offset costs no precision and a constant comes back exactly.
func mean(x []float32) float32 {
	sum, count := 0.0, 0
	for _, v := range x {
		if !missing(v) {
			sum, count = sum+float64(v), count+1
		}
	}
	return float32(sum / float64(max(count, 1)))
}

// bridge draws a straight line across each run of missing samples among x[0], x[step] and so on,
// and holds the nearest value at either end. It reports false if every one is missing.
func bridge(x []float32, step int) bool {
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
	return last >= 0
}

// restore sets dst to cleaned + offset, or to the original where that is missing.
func restore(dst, original, cleaned []float32, offset float32) {
	for i, v := range original {
		if !missing(v) {
			v = cleaned[i] + offset
		}
		dst[i] = v
	}
}
