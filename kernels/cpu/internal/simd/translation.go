package simd

// TranslationSet is the part of a [Set] for graph embeddings.
type TranslationSet struct {
	L1, L2   Norm
	Prefetch func(x []float32) // starts to bring x into the cache
}

// Norm is the loops of a distance, in which f is the absolute value for L1 and the square for L2.
type Norm struct {
	Gaps     func(a, b []float32) float32                    // the sum of f(a - b)
	FourGaps func(e, a, b, c, d []float32, sums *[4]float32) // Gaps from e to each of four
	// Push sets dst to scale sign(aim - e) for L1 and to scale (aim - e) for L2, and takes it from back.
	Push func(dst, back, aim, e []float32, scale float32)
}

var portableTranslation = TranslationSet{portableNorm(gapsL1, pushL1), portableNorm(gapsL2, pushL2), func([]float32) {}}

func portableNorm(gaps func(a, b []float32) float32, push func(dst, back, aim, e []float32, scale float32)) Norm {
	return Norm{gaps, func(e, a, b, c, d []float32, sums *[4]float32) {
		*sums = [4]float32{gaps(e, a), gaps(e, b), gaps(e, c), gaps(e, d)}
	}, push}
}

func gapsL1(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += max(x-b[i], b[i]-x)
	}
	return sum
}

func gapsL2(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += (x - b[i]) * (x - b[i])
	}
	return sum
}

func pushL1(dst, back, aim, e []float32, scale float32) {
	for i := range dst {
		var push float32
		if aim[i] > e[i] {
			push = scale
		} else if aim[i] < e[i] {
			push = -scale
		}
		dst[i], back[i] = push, back[i]-push
	}
}

func pushL2(dst, back, aim, e []float32, scale float32) {
	for i := range dst {
		dst[i] = scale * (aim[i] - e[i])
		back[i] -= dst[i]
	}
}
