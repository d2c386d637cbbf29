package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/medley/medley/kernels"
)

// norm emits the routines of a simd.Norm. Each of the two constructors loads its constants, and
// returns what the loop does with a gap.
func (s isa) norm(name string, adder func() func(total, gap vector), sloper func(scale vector) func(gap vector) vector) {
	s.function("gaps"+name, "(a, b []float32) float32", func() {
		total, add := s.zero(), adder()
		s.each([]string{"a", "b"}, func(w window, at []Mem) { add(total, s.sub(w.load(at[0]), w.load(at[1]))) })
		Store(s.fold(VADDPS, total).AsX(), ReturnIndex(0))
	})
	s.function("fourGaps"+name, "(e, a, b, c, d []float32, sums *[4]float32)", func() {
		totals, add := []vector{s.zero(), s.zero(), s.zero(), s.zero()}, adder()
		s.each([]string{"e", "a", "b", "c", "d"}, func(w window, at []Mem) {
			e := w.load(at[0])
			for i, total := range totals {
				add(total, s.sub(w.load(at[1+i]), e))
			}
		})
		sums := Mem{Base: Load(Param("sums"), GP64())}
		for i, total := range totals {
			VMOVSS(s.fold(VADDPS, total).AsX(), sums.Offset(4*i))
		}
	})
	s.function("push"+name, "(dst, back, aim, e []float32, scale float32)", func() {
		slope := sloper(s.scalar("scale"))
		s.each([]string{"dst", "back", "aim", "e"}, func(w window, at []Mem) {
			push := slope(s.sub(w.load(at[2]), w.load(at[3])))
			w.store(at[0], s.add(w.load(at[0]), push))
			w.store(at[1], s.sub(w.load(at[1]), push))
		})
	})
}

func (s isa) norms() {
	s.norm("L1", func() func(total, gap vector) {
		sign := s.bits(signBit)
		return func(total, gap vector) { VADDPS(s.binary(VANDNPS, sign, gap), total, total) }
	}, func(scale vector) func(gap vector) vector {
		sign, zero := s.bits(signBit), s.zero()
		return func(gap vector) vector {
			// As an integer, the negated size of a gap is below zero unless the gap is zero.
			apart := s.binary(VPSRAD, s.binary(VPSUBD, zero, s.binary(VANDNPS, sign, gap)), U8(31))
			return s.binary(VANDPS, apart, s.binary(VXORPS, scale, s.binary(VANDPS, sign, gap)))
		}
	})
	s.norm("L2", func() func(total, gap vector) {
		return func(total, gap vector) { VFMADD231PS(gap, gap, total) }
	}, func(scale vector) func(gap vector) vector {
		return func(gap vector) vector { return s.mul(gap, scale) }
	})
}

func (s isa) sparseAdam() {
	s.function("sparseAdam", "(weights, sums, mean, variance []float32, rate, along float32, next int) float32", func() {
		rate, along, zero, squares := s.scalar("rate"), s.scalar("along"), s.zero(), s.zero()
		beta1, meanGain := s.constant(kernels.SparseBeta1), s.constant(1-kernels.SparseBeta1)
		beta2, varianceGain := s.constant(kernels.SparseBeta2), s.constant(1-kernels.SparseBeta2)
		// A trace of gradient keeps the moments of a settled row from decaying into slow subnormal numbers.
		epsilon, trace, next := s.constant(kernels.SparseEpsilon), s.constant(1e-15), Load(Param("next"), GP64())
		s.each([]string{"weights", "sums", "mean", "variance"}, func(w window, at []Mem) {
			ahead := GP64()
			LEAQ(Mem{Base: next, Index: at[0].Index, Scale: 1}, ahead)
			for _, table := range at {
				PREFETCHT0(Mem{Base: table.Base, Index: ahead, Scale: 4})
			}
			weight, g := w.load(at[0]), s.add(w.load(at[1]), trace)
			VFNMADD231PS(weight, along, g)
			mean := s.mulAdd(g, meanGain, s.mul(w.load(at[2]), beta1))
			variance := s.mulAdd(s.mul(g, varianceGain), g, s.mul(w.load(at[3]), beta2))
			VFNMADD231PS(s.div(mean, s.add(s.unary(VSQRTPS, variance), epsilon)), rate, weight)
			VFMADD231PS(weight, weight, squares)
			for i, v := range []vector{weight, zero, mean, variance} {
				w.store(at[i], v)
			}
		})
		Store(s.fold(VADDPS, squares).AsX(), ReturnIndex(0))
	})
}

func prefetch() {
	const lineFloats = 16
	TEXT("prefetchLines", NOSPLIT, "func(x []float32)")
	Pragma("noescape")
	at, left, loop := Load(Param("x").Base(), GP64()), Load(Param("x").Len(), GP64()), newLabel("loop")
	place(loop)
	PREFETCHT0(Mem{Base: at})
	ADDQ(U8(4*lineFloats), at)
	SUBQ(U8(lineFloats), left)
	JG(loop)
	RET()
}
