package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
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
			w.store(at[0], push)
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
