package simd

import "math"

var portableSequence = SequenceSet{larger, logistic, candidate, blend, gateSlopes, maxPlus, sumExp, spread}

func larger(dst, a, b []float32) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func logistic(dst, a, b []float32) {
	for i := range dst {
		dst[i] = float32(1 / (1 + math.Exp(float64(-a[i]-b[i]))))
	}
}

func candidate(n, x, r, u []float32) {
	for i := range n {
		n[i] = float32(math.Tanh(float64(x[i] + r[i]*u[i])))
	}
}

func blend(h, out, z, n []float32) {
	for i := range h {
		h[i] = n[i] + z[i]*(h[i]-n[i])
		out[i] = h[i]
	}
}

func gateSlopes(dr, dz, dn, du, r, z, n, u, h []float32) {
	for i := range dr {
		dn[i] = (1 - z[i]) * (1 - n[i]*n[i])
		du[i] = dn[i] * r[i]
		dr[i] = du[i] * u[i] * (1 - r[i])
		dz[i] = (h[i] - n[i]) * z[i] * (1 - z[i])
	}
}

func maxPlus(dst, x, m []float32, stride int) {
	for j := range dst {
		top := x[0] + m[j]
		for i, v := range x {
			top = max(top, v+m[i*stride+j])
		}
		dst[j] = top
	}
}

func share(score, top float32) float32 {
	exponent := score - max(top, -math.MaxFloat32)
	if exponent < -50 {
		return 0
	}
	return float32(math.Exp(float64(exponent)))
}

func sumExp(dst, top, x, m []float32, stride int) {
	for j := range dst {
		dst[j] = 0
		for i, v := range x {
			dst[j] += share(v+m[i*stride+j], top[j])
		}
	}
}

func spread(dst, from, counts, top, x, m []float32, stride int) {
	clear(dst)
	for i, v := range x {
		for j := range dst {
			part := v * share(from[j]+m[i*stride+j], top[i])
			dst[j] += part
			counts[i*stride+j] += part
		}
	}
}
