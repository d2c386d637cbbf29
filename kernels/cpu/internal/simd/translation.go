package simd

import (
	"math"

	"github.com/medley/medley/kernels"
)

// TranslationSet is the part of a [Set] for graph embeddings.
type TranslationSet struct {
	L1, L2   Norm
	Prefetch func(x []float32) // starts to bring x into the cache
	// SparseAdam updates a row as [kernels.TranslationStep] does, with g = sums - along weights. It
	// clears sums, starts to fetch the rows that are next floats further on, and returns |weights|^2.
	SparseAdam func(weights, sums, mean, variance []float32, rate, along float32, next int) float32
}

// Norm is the loops of a distance, in which f is the absolute value for L1 and the square for L2.
type Norm struct {
	Gaps     func(a, b []float32) float32                    // the sum of f(a - b)
	FourGaps func(e, a, b, c, d []float32, sums *[4]float32) // Gaps from e to each of four
	// Push adds scale sign(aim - e) for L1, or scale (aim - e) for L2, to dst, and takes it from back.
	Push func(dst, back, aim, e []float32, scale float32)
}

var portableTranslation = TranslationSet{portableNorm(gapsL1, pushL1), portableNorm(gapsL2, pushL2), func([]float32) {}, sparseAdam}

func portableNorm(gaps func(a, b []float32) float32, push func(dst, back, aim, e []float32, scale float32)) Norm {
	return Norm{gaps, func(e, a, b, c, d []float32, sums *[4]float32) {
		*sums = [4]float32{gaps(e, a), gaps(e, b), gaps(e, c), gaps(e, d)}
	}, push}
}

func sparseAdam(weights, sums, mean, variance []float32, rate, along float32, _ int) (squares float32) {
	for i, w := range weights {
		g := sums[i] + 1e-15 - along*w
		mean[i] = kernels.SparseBeta1*mean[i] + (1-kernels.SparseBeta1)*g
		variance[i] = kernels.SparseBeta2*variance[i] + (1-kernels.SparseBeta2)*g*g
		w -= rate * mean[i] / (float32(math.Sqrt(float64(variance[i]))) + kernels.SparseEpsilon)
		weights[i], sums[i], squares = w, 0, squares+w*w
	}
	return squares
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
		dst[i], back[i] = dst[i]+push, back[i]-push
	}
}

func pushL2(dst, back, aim, e []float32, scale float32) {
	for i := range dst {
		push := scale * (aim[i] - e[i])
		dst[i], back[i] = dst[i]+push, back[i]-push
	}
}
