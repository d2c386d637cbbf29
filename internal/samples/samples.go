// Package samples has the small tools that work on signals and images with missing values.
package samples

// Float is a sample's type.
type Float interface{ float32 | float64 }

// Missing is true of NaN and the infinities.
func Missing[T Float](x T) bool { return x-x != 0 } //nolint:gocritic // the difference is NaN for just those

// Bridge draws a straight line across each run of missing samples among x[0], x[step] and so on,
// and holds the nearest value at either end.
func Bridge(x []float32, step int) {
	last := -step // the latest sample that is present
	for i := 0; i < len(x); i += step {
		if Missing(x[i]) {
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

// Typical returns the median of a few samples from all over x, and their median distance from it.
// It takes samples that differ from the one before, so that neither a spike nor a mask of any size
// decides. The spread is zero if they are all alike.
func Typical[T Float](x []T) (centre, spread T) {
	var room [32]T
	picked, stride := room[:0], len(x)/len(room)+1
	for start := 0; start < len(x); start += stride {
		for i := start; i < min(start+stride, len(x)); i++ {
			if !Missing(x[i]) && (i == 0 || x[i] != x[i-1]) {
				picked = append(picked, x[i])
				break
			}
		}
	}
	centre = Median(picked)
	distances := picked[:0]
	for _, v := range picked {
		if v != centre {
			distances = append(distances, max(v-centre, centre-v))
		}
	}
	return centre, Median(distances)
}

// Median reorders x by Hoare's selection, which is several times quicker than a sort.
// That of nothing is zero.
func Median[T Float](x []T) T {
	if len(x) == 0 {
		return 0
	}
	middle := len(x) / 2
	for low, high := 0, len(x)-1; low < high; {
		pivot, i, j := x[middle], low, high
		for i <= j {
			for x[i] < pivot {
				i++
			}
			for x[j] > pivot {
				j--
			}
			if i <= j {
				x[i], x[j] = x[j], x[i]
				i, j = i+1, j-1
			}
		}
		if j < middle {
			low = i
		}
		if i > middle {
			high = j
		}
	}
	return x[middle]
}
