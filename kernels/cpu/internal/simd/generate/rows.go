package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/medley/medley/kernels"
)

func (s isa) arithmetic() {
	s.function("add", "(dst, a, b []float32)", func() {
		s.apply([]string{"dst", "a", "b"}, func(x []vector) vector { return s.add(x[0], x[1]) })
	})
	s.function("mul", "(dst, a, b []float32)", func() {
		s.apply([]string{"dst", "a", "b"}, func(x []vector) vector { return s.mul(x[0], x[1]) })
	})
	s.function("mulAdd", "(dst, a, b, c []float32)", func() {
		s.apply([]string{"dst", "a", "b", "c"}, func(x []vector) vector { return s.mulAdd(x[0], x[1], x[2]) })
	})
	s.function("affine", "(dst, x []float32, shift, scale float32)", func() {
		shift, scale := s.scalar("shift"), s.scalar("scale")
		s.apply([]string{"dst", "x"}, func(x []vector) vector { return s.mul(s.add(x[0], shift), scale) })
	})
	s.function("axpy", "(dst, x []float32, scale float32)", func() {
		scale := s.scalar("scale")
		s.apply([]string{"dst", "x", "dst"}, func(x []vector) vector { return s.mulAdd(x[0], scale, x[1]) })
	})
}

func (s isa) reductions() {
	s.function("sum", "(x []float32) float32", func() {
		total := s.zero()
		s.each([]string{"x"}, func(w window, at []Mem) { VADDPS(w.load(at[0]), total, total) })
		Store(s.fold(VADDPS, total).AsX(), ReturnIndex(0))
	})
	s.function("dot", "(a, b []float32) float32", func() {
		total := s.zero()
		s.each([]string{"a", "b"}, func(w window, at []Mem) { VFMADD231PS(w.load(at[0]), w.load(at[1]), total) })
		Store(s.fold(VADDPS, total).AsX(), ReturnIndex(0))
	})
}

func (s isa) softmax() {
	s.function("softmax", "(x []float32, scale float32)", func() {
		top := s.constant(math.Inf(-1))
		s.each([]string{"x"}, func(w window, at []Mem) { VMAXPS(w.inside(w.load(at[0]), top), top, top) })
		top = s.fold(VMAXPS, top)
		scale, total := s.scalar("scale"), s.zero()
		s.each([]string{"x"}, func(w window, at []Mem) {
			e := s.exp(s.mul(s.sub(w.load(at[0]), top), scale))
			w.store(at[0], e)
			VADDPS(w.inside(e, s.zero()), total, total)
		})
		share := s.div(s.constant(1), s.fold(VADDPS, total))
		s.apply([]string{"x", "x"}, func(x []vector) vector { return s.mul(x[0], share) })
	})
}

func (s isa) dropout() {
	s.function("dropout", "(dst, x []float32, rowKey, threshold uint32, scale float32)", func() {
		threshold, scale := s.scalar("threshold"), s.scalar("scale")
		counter := s.binary(VPADDD, s.scalar("rowKey"), ramp(kernels.DrawStride))
		stride := s.bits(uint32(s.lanes) * kernels.DrawStride)
		scramble := func(v vector, shift U8) vector { return s.binary(VXORPS, v, s.binary(VPSRLD, v, shift)) }
		s.apply([]string{"dst", "x"}, func(x []vector) vector {
			draw := s.binary(VPMULLD, scramble(counter, 16), s.bits(kernels.MixFactorA))
			draw = s.binary(VPMULLD, scramble(draw, 15), s.bits(kernels.MixFactorB))
			draw = s.binary(VPSRLD, scramble(draw, 16), U8(1))
			VPADDD(stride, counter, counter)
			dropped := s.binary(VPSRAD, s.binary(VPSUBD, draw, threshold), U8(31))
			return s.binary(VANDNPS, dropped, s.mul(x[0], scale))
		})
	})
}

func (s isa) adam() {
	s.function("adam", "(weights, gradients, mean, variance []float32, factors *[8]float32)", func() {
		// The moments of a rare word decay into subnormal numbers, which many processors handle a
		// hundred times more slowly. Flush them to zero for the length of the call.
		const flushToZero = 0x8040
		control, mode := AllocLocal(8), GP32()
		VSTMXCSR(control)
		MOVL(control, mode)
		ORL(U32(flushToZero), mode)
		MOVL(mode, control.Offset(4))
		VLDMXCSR(control.Offset(4))

		factors := Mem{Base: Load(Param("factors"), GP64())}
		field := func(i int) vector { return s.unary(VBROADCASTSS, factors.Offset(4*i)) }
		beta1, meanGain, beta2, varianceGain := field(0), field(1), field(2), field(3)
		keep, rate, correction, epsilon := field(4), field(5), field(6), field(7)
		s.each([]string{"weights", "gradients", "mean", "variance"}, func(w window, at []Mem) {
			g := w.load(at[1])
			mean := s.mulAdd(g, meanGain, s.mul(w.load(at[2]), beta1))
			variance := s.mulAdd(s.mul(g, varianceGain), g, s.mul(w.load(at[3]), beta2))
			w.store(at[2], mean)
			w.store(at[3], variance)
			spread := s.mulAdd(s.unary(VSQRTPS, variance), correction, epsilon)
			w.store(at[0], s.sub(s.mul(w.load(at[0]), keep), s.div(s.mul(mean, rate), spread)))
		})
		VLDMXCSR(control)
	})
}
