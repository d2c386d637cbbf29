package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

const (
	signBit     = 1 << 31
	sqrt2OverPi = math.Sqrt2 / math.SqrtPi
	geluCubic   = 0.044715
)

// exp takes x <= 50, and treats x < -50 as -50 so that no subnormal number reaches a product.
// It splits x into n ln 2 + r, and sums the Taylor series of r to the seventh power.
func (s isa) exp(x vector) vector {
	const rounder = 3 << 22 // adding it leaves the nearest integer in a float's low bits
	const ln2High = 0.693359375
	x = s.atLeast(x, s.constant(-50))
	shifted := s.mulAdd(x, s.constant(math.Log2E), s.constant(rounder+127))
	n := s.sub(shifted, s.constant(rounder+127))
	r := s.mulAdd(n, s.constant(ln2High-math.Ln2), s.mulAdd(n, s.constant(-ln2High), x))
	series := s.polynomial(r, 1.0/5040, 1.0/720, 1.0/120, 1.0/24, 1.0/6, 1.0/2, 1, 1)
	return s.mul(series, s.binary(VPSLLD, shifted, U8(23)))
}

// normalTail returns |x|, P(Z > |x|) and exp(-x^2 / 2), by Abramowitz and Stegun's formula 7.1.26.
// The probability is within 1e-7.
func (s isa) normalTail(x vector) (size, tail, bell vector) {
	size = s.binary(VANDNPS, s.bits(signBit), x)
	t := s.div(s.constant(1), s.mulAdd(size, s.constant(0.3275911/math.Sqrt2), s.constant(1)))
	series := s.polynomial(t, 1.061405429/2, -1.453152027/2, 1.421413741/2, -0.284496736/2, 0.254829592/2)
	bell = s.exp(s.mul(s.mul(x, s.constant(-0.5)), x))
	return size, s.mul(s.mul(series, t), bell), bell
}

// tanhGate returns (1 + tanh u) / 2 for GELUTanh's u, as the logistic function of 2u.
func (s isa) tanhGate(x vector) vector {
	exponent := s.mul(x, s.polynomial(s.mul(x, x), -2*sqrt2OverPi*geluCubic, -2*sqrt2OverPi))
	return s.div(s.constant(1), s.add(s.constant(1), s.exp(s.binary(VMINPS, s.constant(50), exponent))))
}

func (s isa) activation(name string, value func(x vector) vector, slope func(x, d vector) vector) {
	s.function(name, "(dst, x []float32)", func() {
		s.apply([]string{"dst", "x"}, func(x []vector) vector { return value(x[0]) })
	})
	s.function(name+"Slope", "(dst, x, d []float32)", func() {
		s.apply([]string{"dst", "x", "d"}, func(x []vector) vector { return slope(x[0], x[1]) })
	})
}

func (s isa) activations() {
	relu := func(x vector) vector { return s.atLeast(x, s.zero()) }
	s.activation("relu", relu, func(x, d vector) vector {
		positive := s.binary(VPSRAD, s.sub(s.zero(), x), U8(31))
		return s.binary(VANDPS, positive, d)
	})
	s.activation("gelu", func(x vector) vector {
		size, tail, _ := s.normalTail(x)
		return s.sub(relu(x), s.mul(size, tail))
	}, func(x, d vector) vector {
		_, tail, bell := s.normalTail(x)
		half := s.constant(0.5)
		below := s.add(half, s.binary(VXORPS, s.sub(half, tail), s.binary(VANDPS, x, s.bits(signBit))))
		return s.mul(s.mulAdd(s.mul(x, s.constant(sqrt2OverPi/2)), bell, below), d)
	})
	s.activation("geluTanh", func(x vector) vector {
		return s.mul(x, s.tanhGate(x))
	}, func(x, d vector) vector {
		gate := s.tanhGate(x)
		inner := s.mul(x, s.polynomial(s.mul(x, x), 6*sqrt2OverPi*geluCubic, 2*sqrt2OverPi))
		return s.mul(s.mulAdd(s.mul(gate, s.sub(s.constant(1), gate)), inner, gate), d)
	})
}
