package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is an instruction set. Its methods emit instructions and return the register of the result.
type isa struct {
	name        string
	lanes       int
	tileVectors int // with six rows, as many sums as the registers hold
}

var (
	avx2   = isa{"AVX2", 8, 2}
	avx512 = isa{"AVX512", 16, 4}
)

type vector = reg.VecVirtual

func (s isa) vector() vector {
	if s == avx512 {
		return ZMM()
	}
	return YMM()
}

// function emits a routine whose name ends in the instruction set's.
func (s isa) function(name, signature string, body func()) {
	TEXT(name+s.name, NOSPLIT, "func"+signature)
	Pragma("noescape")
	body()
	VZEROUPPER()
	RET()
}

var labels int

func newLabel(name string) LabelRef {
	labels++
	return LabelRef(fmt.Sprint(name, labels))
}

func place(label LabelRef) { Label(string(label)) }

var tables = map[string]Mem{}

// table returns read-only words, emitted at first use.
func table(name string, words ...uint32) Mem {
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i := 0; i < len(words); i += 2 {
			DATA(4*i, U64(uint64(words[i+1])<<32|uint64(words[i])))
		}
	}
	return tables[name]
}

// ramp is a table of 0, step, 2 step and so on.
func ramp(step uint32) Mem {
	words := make([]uint32, avx512.lanes)
	for i := range words {
		words[i] = uint32(i) * step
	}
	return table(fmt.Sprintf("ramp%08x", step), words...)
}

// bits returns a register with the word in each lane. A broadcast from memory costs only a load.
func (s isa) bits(word uint32) vector {
	return s.unary(VBROADCASTSS, table(fmt.Sprintf("word%08x", word), word, 0))
}

func (s isa) constant(x float64) vector { return s.bits(math.Float32bits(float32(x))) }

func (s isa) zero() vector {
	v := s.vector()
	VXORPS(v, v, v)
	return v
}

// scalar broadcasts a 32-bit parameter.
func (s isa) scalar(name string) vector {
	parameter, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return s.unary(VBROADCASTSS, parameter.Addr)
}

func (s isa) unary(instruction func(...Op), x Op) vector {
	v := s.vector()
	instruction(x, v)
	return v
}

// binary takes operands in Intel's order: binary(VSUBPS, a, b) is a - b.
func (s isa) binary(instruction func(...Op), a, b Op) vector {
	v := s.vector()
	instruction(b, a, v)
	return v
}

func (s isa) add(a, b Op) vector { return s.binary(VADDPS, a, b) }
func (s isa) sub(a, b Op) vector { return s.binary(VSUBPS, a, b) }
func (s isa) mul(a, b Op) vector { return s.binary(VMULPS, a, b) }
func (s isa) div(a, b Op) vector { return s.binary(VDIVPS, a, b) }

// atLeast keeps a NaN in x.
func (s isa) atLeast(x, floor Op) vector { return s.binary(VMAXPS, floor, x) }

// mulAdd returns a b + c.
func (s isa) mulAdd(a, b, c Op) vector {
	v := s.unary(VMOVAPS, a)
	VFMADD213PS(c, b, v)
	return v
}

// polynomial takes the highest coefficient first.
func (s isa) polynomial(x vector, coefficients ...float64) vector {
	v := s.constant(coefficients[0])
	for _, c := range coefficients[1:] {
		VFMADD213PS(s.constant(c), x, v)
	}
	return v
}

// fold combines all lanes with the instruction, and leaves the result in each.
func (s isa) fold(instruction func(...Op), v vector) vector {
	swapped := s.vector()
	if s == avx512 {
		VSHUFF32X4(U8(0x4e), v, v, swapped)
		v = s.binary(instruction, v, swapped)
		VSHUFF32X4(U8(0xb1), v, v, swapped)
	} else {
		VPERM2F128(U8(1), v, v, swapped)
	}
	v = s.binary(instruction, v, swapped)
	v = s.binary(instruction, v, s.binary(VPERMILPS, v, U8(0x4e)))
	return s.binary(instruction, v, s.binary(VPERMILPS, v, U8(0xb1)))
}

// window moves whole vectors to and from memory or, with a mask, only their first lanes.
type window struct {
	isa
	mask Op
}

// first returns a window on the first count lanes.
func (s isa) first(count reg.GPVirtual) window {
	counts := s.vector()
	VMOVD(count.As32(), counts.AsX())
	VPBROADCASTD(counts.AsX(), counts)
	if s == avx512 {
		mask := K()
		VPCMPGTD(ramp(1), counts, mask)
		return window{s, mask}
	}
	return window{s, s.binary(VPCMPGTD, counts, ramp(1))}
}

// load gives zeros in the lanes outside the window.
func (w window) load(from Mem) vector {
	v := w.vector()
	switch {
	case w.mask == nil:
		VMOVUPS(from, v)
	case w.isa == avx512:
		VMOVUPS_Z(from, w.mask, v)
	default:
		VMASKMOVPS(from, w.mask, v)
	}
	return v
}

func (w window) store(to Mem, v vector) {
	switch {
	case w.mask == nil:
		VMOVUPS(v, to)
	case w.isa == avx512:
		VMOVUPS(v, w.mask, to)
	default:
		VMASKMOVPS(v, w.mask, to)
	}
}

// inside returns v within the window, and outside beyond it.
func (w window) inside(v, outside vector) vector {
	if w.mask == nil {
		return v
	}
	blend := w.vector()
	if w.isa == avx512 {
		VBLENDMPS(v, outside, w.mask, blend)
	} else {
		VBLENDVPS(w.mask, v, outside, blend)
	}
	return blend
}

// each emits a loop over the named slices, for the length of the first. The body is emitted twice,
// for whole vectors and for the remainder, and gets the current address in each slice.
func (s isa) each(slices []string, body func(w window, at []Mem)) {
	index, left := GP64(), GP64()
	XORQ(index, index)
	Load(Param(slices[0]).Len(), left)
	var at []Mem
	for _, name := range slices {
		at = append(at, Mem{Base: Load(Param(name).Base(), GP64()), Index: index, Scale: 4})
	}
	loop, tail, done := newLabel("loop"), newLabel("tail"), newLabel("done")
	place(loop)
	CMPQ(left, U8(s.lanes))
	JL(tail)
	body(window{isa: s}, at)
	ADDQ(U8(s.lanes), index)
	SUBQ(U8(s.lanes), left)
	JMP(loop)
	place(tail)
	TESTQ(left, left)
	JZ(done)
	body(s.first(left), at)
	place(done)
}

// apply emits slices[0] = f(slices[1], slices[2], ...).
func (s isa) apply(slices []string, f func(x []vector) vector) {
	s.each(slices, func(w window, at []Mem) {
		var x []vector
		for _, from := range at[1:] {
			x = append(x, w.load(from))
		}
		w.store(at[0], f(x))
	})
}
