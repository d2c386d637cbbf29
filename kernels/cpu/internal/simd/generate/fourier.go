package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/medley/medley/kernels"
)

// A row of a strip is its real parts and then its imaginary parts.
const (
	partBytes = 4 * kernels.StripWidth
	rowBytes  = 2 * partBytes
)

type complexVector struct{ re, im vector }

func (s isa) shrink() {
	s.function("shrink", "(strip []float32, re, im, pull float32)", func() {
		at, end := bounds("strip")
		thresholds, sign := []vector{s.scalar("re"), s.scalar("im")}, s.bits(1<<31)
		pulls := []vector{s.mul(thresholds[0], s.scalar("pull")), s.mul(thresholds[1], s.scalar("pull"))}
		loop := newLabel("loop")
		place(loop)
		for offset := 0; offset < rowBytes; offset += 4 * s.lanes {
			x, part := s.unary(VMOVUPS, Mem{Base: at, Disp: offset}), offset/partBytes
			kept := s.binary(VPSRAD, s.sub(thresholds[part], s.binary(VANDNPS, sign, x)), U8(31))
			pulled := s.sub(x, s.binary(VORPS, pulls[part], s.binary(VANDPS, sign, x)))
			VMOVUPS(s.binary(VANDPS, kept, pulled), Mem{Base: at, Disp: offset})
		}
		ADDQ(U32(rowBytes), at)
		CMPQ(at, end)
		JB(loop)
	})
}

// bounds returns the addresses at which a slice starts and ends.
func bounds(slice string) (start, end reg.Register) {
	start, end = Load(Param(slice).Base(), GP64()), Load(Param(slice).Len(), GP64())
	LEAQ(Mem{Base: start, Index: end, Scale: 4}, end)
	return start, end
}

// turn makes four rows of the result at a time. Loads put each group of four values into its
// 128-bit lane, which leaves only transposes of 4 x 4 within the lanes.
func (s isa) turn() {
	s.function("turn", "(dst, src []float32)", func() {
		dst, src := Mem{Base: Load(Param("dst").Base(), GP64())}, Mem{Base: Load(Param("src").Base(), GP64())}
		spread, insert := VBROADCASTF32X4, VINSERTF32X4
		if s == avx2 {
			spread = func(o ...Op) { VBROADCASTF128(o[0], o[1]) }
			insert = func(o ...Op) { VINSERTF128(o[0], o[1], o[2], o[3]) }
		}
		for offset := 0; offset < rowBytes; offset += 4 * s.lanes {
			part, top := offset/partBytes*partBytes, offset%partBytes/4
			for column := 0; column < kernels.StripWidth; column += 4 {
				var x [4]vector
				for i := range x {
					first := src.Offset((top+i)*rowBytes + part + 4*column)
					x[i] = s.unary(spread, first)
					for lane := 1; lane < s.lanes/4; lane++ {
						insert(U8(lane), first.Offset(4*lane*rowBytes), x[i], x[i])
					}
				}
				for i, interleave := range []func(...Op){VUNPCKLPS, VUNPCKHPS} {
					a, b := s.binary(interleave, x[0], x[1]), s.binary(interleave, x[2], x[3])
					VMOVUPS(s.binary(VUNPCKLPD, a, b), dst.Offset((column+2*i)*rowBytes+offset))
					VMOVUPS(s.binary(VUNPCKHPD, a, b), dst.Offset((column+2*i+1)*rowBytes+offset))
				}
			}
		}
	})
}

func (s isa) loadComplex(re, im Mem) complexVector {
	return complexVector{s.unary(VMOVUPS, re), s.unary(VMOVUPS, im)}
}

func (s isa) times(a, b complexVector) complexVector {
	product := complexVector{s.mul(a.re, b.re), s.mul(a.re, b.im)}
	VFNMADD231PS(a.im, b.im, product.re)
	VFMADD231PS(a.im, b.re, product.im)
	return product
}

func (s isa) sumAndDifference(a, b complexVector) (sum, difference complexVector) {
	return complexVector{s.add(a.re, b.re), s.add(a.im, b.im)}, complexVector{s.sub(a.re, b.re), s.sub(a.im, b.im)}
}

// turned returns a - i b and a + i b.
func (s isa) turned(a, b complexVector) (minus, plus complexVector) {
	return complexVector{s.add(a.re, b.im), s.sub(a.im, b.re)}, complexVector{s.sub(a.re, b.im), s.add(a.im, b.re)}
}

// dft transforms two, three or four values.
func (s isa) dft(x []complexVector) []complexVector {
	y := make([]complexVector, len(x))
	switch len(x) {
	case 2:
		y[0], y[1] = s.sumAndDifference(x[0], x[1])
	case 3:
		sum, difference := s.sumAndDifference(x[1], x[2])
		half, sine := s.constant(-0.5), s.constant(math.Sqrt(0.75))
		y[0] = complexVector{s.add(x[0].re, sum.re), s.add(x[0].im, sum.im)}
		y[1], y[2] = s.turned(
			complexVector{s.mulAdd(sum.re, half, x[0].re), s.mulAdd(sum.im, half, x[0].im)},
			complexVector{s.mul(difference.re, sine), s.mul(difference.im, sine)})
	case 4:
		evenSum, evenDifference := s.sumAndDifference(x[0], x[2])
		oddSum, oddDifference := s.sumAndDifference(x[1], x[3])
		y[0], y[2] = s.sumAndDifference(evenSum, oddSum)
		y[1], y[3] = s.turned(evenDifference, oddDifference)
	}
	return y
}

// butterfly works on the rows at the addresses, whose real and imaginary parts start at the offsets.
func (s isa) butterfly(rows []Mem, re, im int, before, after func([]complexVector)) {
	for lane := 0; lane < partBytes; lane += 4 * s.lanes {
		var x []complexVector
		for _, row := range rows {
			x = append(x, s.loadComplex(row.Offset(re+lane), row.Offset(im+lane)))
		}
		before(x)
		x = s.dft(x)
		after(x)
		for q, row := range rows {
			VMOVUPS(x[q].re, row.Offset(re+lane))
			VMOVUPS(x[q].im, row.Offset(im+lane))
		}
	}
}

// pass emits Set.Split or Set.Merge for one radix. Split exchanges the real and imaginary parts on
// the way in and out, which turns a transform into its inverse.
func (s isa) pass(name string, radix int) {
	s.function(fmt.Sprint(name, radix), "(strip, twiddles []float32, span int)", func() {
		at, end := bounds("strip")
		step := Load(Param("span"), GP64())
		IMUL3Q(U32(rowBytes), step, step)
		skip, twiddles, left := GP64(), GP64(), GP64()
		IMUL3Q(U32(radix-1), step, skip)
		rows := []Mem{{Base: at}, {Base: at, Index: step, Scale: 1}, {Base: at, Index: step, Scale: 2}, {Base: at, Index: skip, Scale: 1}}[:radix]
		plain := func([]complexVector) {}
		rotate := func(x []complexVector) {
			for q := 1; q < radix; q++ {
				factor := Mem{Base: twiddles, Disp: 8 * (q - 1)}
				x[q] = s.times(x[q], complexVector{s.unary(VBROADCASTSS, factor), s.unary(VBROADCASTSS, factor.Offset(4))})
			}
		}
		re, im, before, after := 0, partBytes, rotate, plain
		if name == "split" {
			re, im, before, after = im, re, after, before
		}

		group, next, more := newLabel("group"), newLabel("next"), newLabel("more")
		place(group)
		Load(Param("twiddles").Base(), twiddles)
		Load(Param("span"), left)
		s.butterfly(rows, re, im, plain, plain) // a group's first twiddles are ones
		JMP(next)
		place(more)
		s.butterfly(rows, re, im, before, after)
		place(next)
		ADDQ(U32(rowBytes), at)
		ADDQ(U8(8*(radix-1)), twiddles)
		DECQ(left)
		JNZ(more)
		ADDQ(skip, at)
		CMPQ(at, end)
		JB(group)
	})
}

// eachComplex emits a loop over the rows of the strips dst, x and filter.
func (s isa) eachComplex(name string, body func(dst Mem, x, filter complexVector) complexVector) {
	s.function(name, "(dst, x, filter []float32)", func() {
		index, length := GP64(), Load(Param("dst").Len(), GP64())
		XORQ(index, index)
		var bases []reg.Register
		for _, slice := range []string{"dst", "x", "filter"} {
			bases = append(bases, Load(Param(slice).Base(), GP64()))
		}
		loop := newLabel("loop")
		place(loop)
		for lane := 0; lane < partBytes; lane += 4 * s.lanes {
			at := func(i int) Mem { return Mem{Base: bases[i], Index: index, Scale: 4, Disp: lane} }
			y := body(at(0), s.loadComplex(at(1), at(1).Offset(partBytes)), s.loadComplex(at(2), at(2).Offset(partBytes)))
			VMOVUPS(y.re, at(0))
			VMOVUPS(y.im, at(0).Offset(partBytes))
		}
		ADDQ(U8(rowBytes/4), index)
		CMPQ(index, length)
		JL(loop)
	})
}

func (s isa) fourier() {
	s.turn()
	for radix := 2; radix <= 4; radix++ {
		s.pass("split", radix)
		s.pass("merge", radix)
	}
	s.eachComplex("filter", func(_ Mem, x, filter complexVector) complexVector { return s.times(x, filter) })
	s.eachComplex("gather", func(dst Mem, x, filter complexVector) complexVector {
		sum := s.loadComplex(dst, dst.Offset(partBytes))
		VFMADD231PS(x.re, filter.re, sum.re)
		VFMADD231PS(x.im, filter.re, sum.im)
		VFMADD231PS(x.im, filter.im, sum.re)
		VFNMADD231PS(x.re, filter.im, sum.im)
		return sum
	})
}
