package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// byteTile is tile with four bytes in the place of each float.
func (s isa) byteTile() {
	s.tileFunction("byteTile", ", ofRows, ofCols []float32", s.addByteProducts, func() scaling {
		ofRows, ofCols := Mem{Base: pointer("ofRows")}, Mem{Base: pointer("ofCols")}
		return func(i, j int, sum vector) {
			steps := ofCols.Offset(4 * s.lanes * j)
			VCVTDQ2PS(sum, sum)
			VMULPS(steps, sum, sum)
			VMULPS(s.unary(VBROADCASTSS, ofRows.Offset(8*i)), sum, sum)
			VFMADD231PS(steps.Offset(4*s.lanes*s.tileVectors), s.unary(VBROADCASTSS, ofRows.Offset(8*i+4)), sum)
		}
	})
}

func (s isa) addByteProducts(signed, unsigned, sum vector) {
	if s == avx512 {
		VPDPBUSD(signed, unsigned, sum)
		return
	}
	const pairOfOnes = 0x00010001
	ones := table("pairsOfOnes", pairOfOnes, pairOfOnes, pairOfOnes, pairOfOnes, pairOfOnes, pairOfOnes, pairOfOnes, pairOfOnes)
	products := s.binary(VPMADDUBSW, unsigned, signed)
	VPMADDWD(ones, products, products)
	VPADDD(products, sum, sum)
}

func (s isa) rounding() {
	s.function("bounds", "(x []float32) (low, high float32)", func() {
		low, high, sum := s.zero(), s.zero(), s.zero()
		s.each([]string{"x"}, func(w window, at []Mem) {
			x := w.load(at[0])
			VMINPS(x, low, low)
			VMAXPS(x, high, high)
			VFMADD231PS(x, s.zero(), sum) // NaN if x is not finite
		})
		Store(s.fold(VMINPS, low).AsX(), ReturnIndex(0))
		Store(s.add(s.fold(VMAXPS, high), s.fold(VADDPS, sum)).AsX(), ReturnIndex(1))
	})
	s.function("round", "(dst []uint8, x []float32, scale, shift float32)", func() {
		dst, x, left := pointer("dst"), pointer("x"), Load(Param("x").Len(), GP64())
		scale, shift, top, loop := s.scalar("scale"), s.scalar("shift"), s.constant(math.MaxUint8), newLabel("loop")
		place(loop)
		levels := s.binary(VMINPS, s.atLeast(s.mulAdd(Mem{Base: x}, scale, shift), s.zero()), top)
		VCVTPS2DQ(levels, levels)
		if s == avx512 {
			VPMOVDB(levels, Mem{Base: dst})
		} else {
			upper := XMM()
			VEXTRACTI128(U8(1), levels, upper)
			VPACKUSDW(upper, levels.AsX(), upper)
			VPACKUSWB(upper, upper, upper)
			VMOVQ(upper, Mem{Base: dst})
		}
		ADDQ(U8(s.lanes), dst)
		ADDQ(U8(4*s.lanes), x)
		SUBQ(U8(s.lanes), left)
		JG(loop)
	})
}
