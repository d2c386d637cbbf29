package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// larger takes the maximum both ways round, since VMAXPS keeps a NaN only in its second operand.
// The bits that the two have between them are those of the maximum, or of a NaN.
func (s isa) larger() {
	s.function("larger", "(dst, a, b []float32)", func() {
		s.apply([]string{"dst", "a", "b"}, func(x []vector) vector { return s.binary(VORPS, s.atLeast(x[0], x[1]), s.atLeast(x[1], x[0])) })
	})
}

// overOnePlusExp returns numerator / (1 + exp(factor x)).
func (s isa) overOnePlusExp(numerator, factor float64, x vector) vector {
	exponent := s.binary(VMINPS, s.constant(50), s.mul(x, s.constant(factor)))
	return s.div(s.constant(numerator), s.add(s.constant(1), s.exp(exponent)))
}

func (s isa) gates() {
	s.function("logistic", "(dst, a, b []float32)", func() {
		s.apply([]string{"dst", "a", "b"}, func(x []vector) vector { return s.overOnePlusExp(1, -1, s.add(x[0], x[1])) })
	})
	s.function("candidate", "(n, x, r, u []float32)", func() {
		s.apply([]string{"n", "r", "u", "x"}, func(x []vector) vector {
			return s.sub(s.constant(1), s.overOnePlusExp(2, 2, s.mulAdd(x[0], x[1], x[2])))
		})
	})
	s.function("blend", "(h, out, z, n []float32)", func() {
		s.each([]string{"h", "out", "z", "n"}, func(w window, at []Mem) {
			n := w.load(at[3])
			h := s.mulAdd(w.load(at[2]), s.sub(w.load(at[0]), n), n)
			w.store(at[0], h)
			w.store(at[1], h)
		})
	})
	s.function("gateSlopes", "(dr, dz, dn, du, r, z, n, u, h []float32)", func() {
		one := s.constant(1)
		s.each([]string{"dr", "dz", "dn", "du", "r", "z", "n", "u", "h"}, func(w window, at []Mem) {
			r, z, n := w.load(at[4]), w.load(at[5]), w.load(at[6])
			fresh := s.sub(one, z)
			dn := s.mul(fresh, s.sub(one, s.mul(n, n)))
			du := s.mul(dn, r)
			w.store(at[0], s.mul(s.mul(du, w.load(at[7])), s.sub(one, r)))
			w.store(at[1], s.mul(s.mul(s.sub(w.load(at[8]), n), z), fresh))
			w.store(at[2], dn)
			w.store(at[3], du)
		})
	})
}

// share returns exp(score - top), and exactly zero where exp reaches its floor.
func (s isa) share(score, top vector) vector {
	e := s.exp(s.sub(score, s.atLeast(top, s.constant(-math.MaxFloat32))))
	return s.atLeast(s.sub(e, s.constant(2e-22)), s.zero())
}

// down emits a loop over the elements of x, and over the rows of matrices from the given addresses.
// The body gets a function that broadcasts the current element of a slice.
func (s isa) down(tops []Mem, body func(element func(slice string) vector, rows []Mem)) {
	step, i, count := stride("stride"), GP64(), GP64()
	Load(Param("x").Len(), count)
	XORQ(i, i)
	rows := make([]Mem, len(tops))
	for k, top := range tops {
		rows[k].Base = GP64()
		LEAQ(top, rows[k].Base)
	}
	loop := newLabel("down")
	place(loop)
	body(func(slice string) vector { return s.unary(VBROADCASTSS, Mem{Base: pointer(slice), Index: i, Scale: 4}) }, rows)
	for _, row := range rows {
		ADDQ(step, row.Base)
	}
	INCQ(i)
	CMPQ(i, count)
	JL(loop)
}

func (s isa) chain() {
	s.function("maxPlus", "(dst, x, m []float32, stride int)", func() {
		s.each([]string{"dst", "m"}, func(w window, at []Mem) {
			top := s.constant(math.Inf(-1))
			s.down(at[1:], func(element func(string) vector, rows []Mem) {
				VMAXPS(s.add(element("x"), w.load(rows[0])), top, top)
			})
			w.store(at[0], top)
		})
	})
	s.function("sumExp", "(dst, top, x, m []float32, stride int)", func() {
		s.each([]string{"dst", "top", "m"}, func(w window, at []Mem) {
			top, sum := w.load(at[1]), s.zero()
			s.down(at[2:], func(element func(string) vector, rows []Mem) {
				VADDPS(s.share(s.add(element("x"), w.load(rows[0])), top), sum, sum)
			})
			w.store(at[0], sum)
		})
	})
	s.function("spread", "(dst, from, counts, top, x, m []float32, stride int)", func() {
		s.each([]string{"dst", "from", "m", "counts"}, func(w window, at []Mem) {
			from, sum := w.load(at[1]), s.zero()
			s.down(at[2:], func(element func(string) vector, rows []Mem) {
				part := s.mul(s.share(s.add(from, w.load(rows[0])), element("top")), element("x"))
				VADDPS(part, sum, sum)
				w.store(rows[1], s.add(part, w.load(rows[1])))
			})
			w.store(at[0], sum)
		})
	})
}
