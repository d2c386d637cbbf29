package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileRows  = 6
	unroll    = 4
	cacheLine = 64
)

func integer(name string) reg.GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

func pointer(name string) reg.GPVirtual {
	r := GP64()
	Load(Param(name).Base(), r)
	return r
}

// stride loads a count of floats as bytes.
func stride(name string) reg.GPVirtual {
	r := integer(name)
	SHLQ(U8(2), r)
	return r
}

func (s isa) tile() {
	s.tileFunction("tile", "", func(b, a, sum vector) { VFMADD231PS(b, a, sum) }, func() scaling { return func(int, int, vector) {} })
}

// scaling changes the finished sum of row i and vector j in place.
type scaling func(i, j int, sum vector)

// tileFunction broadcasts A straight from its rows and streams packed B. Each number of vectors has
// its own loop, so that a narrow tile costs less.
func (s isa) tileFunction(name, moreParameters string, addProduct func(b, a, sum vector), startScaling func() scaling) {
	const parameters = "c []float32, ldc int, a []float32, lda int, b, start []float32, ldStart, rows, cols, depth int"
	s.function(name, "("+parameters+moreParameters+")", func() {
		s.prefetchTile()
		done := newLabel("done")
		for vectors := s.tileVectors; vectors > 0; vectors-- {
			narrower := newLabel("narrower")
			CMPQ(integer("cols"), U8((vectors-1)*s.lanes))
			JLE(narrower)
			sums := s.sumTile(vectors, addProduct)
			scale := startScaling()
			for i := range sums {
				for j, sum := range sums[i] {
					scale(i, j, sum)
				}
			}
			s.storeTile(sums, done)
			place(narrower)
		}
		place(done)
	})
}

func (s isa) prefetchTile() {
	c, ldc := pointer("c"), stride("ldc")
	for range tileRows {
		for offset := 0; offset < 4*s.lanes*s.tileVectors; offset += cacheLine {
			PREFETCHT1(Mem{Base: c, Disp: offset})
		}
		ADDQ(ldc, c)
	}
}

func (s isa) sumTile(vectors int, addProduct func(b, a, sum vector)) (sums [tileRows][]vector) {
	// A missing row repeats the one before it, and is not stored.
	lda, rows := stride("lda"), integer("rows")
	a := [tileRows]reg.GPVirtual{pointer("a")}
	for i := 1; i < tileRows; i++ {
		a[i] = GP64()
		LEAQ(Mem{Base: a[i-1], Index: lda, Scale: 1}, a[i])
		CMPQ(rows, U8(i))
		CMOVQLE(a[i-1], a[i])
	}
	for i := range sums {
		for range vectors {
			sums[i] = append(sums[i], s.zero())
		}
	}
	b, left, offset := pointer("b"), integer("depth"), GP64()
	XORQ(offset, offset)
	rowBytes := 4 * s.lanes * s.tileVectors
	for _, terms := range []int{unroll, 1} {
		loop, done := newLabel("terms"), newLabel("summed")
		CMPQ(left, U8(terms))
		JL(done)
		place(loop)
		for p := range terms {
			var row []vector
			for j := range vectors {
				row = append(row, s.unary(VMOVUPS, Mem{Base: b, Disp: p*rowBytes + 4*s.lanes*j}))
			}
			for i := range sums {
				x := s.unary(VBROADCASTSS, Mem{Base: a[i], Index: offset, Scale: 1, Disp: 4 * p})
				for j, sum := range sums[i] {
					addProduct(row[j], x, sum)
				}
			}
		}
		ADDQ(U32(terms*rowBytes), b)
		ADDQ(U8(4*terms), offset)
		SUBQ(U8(terms), left)
		CMPQ(left, U8(terms))
		JGE(loop)
		place(done)
	}
	return sums
}

// storeTile adds the sums to start, writes them to c, and jumps to done.
func (s isa) storeTile(sums [tileRows][]vector, done LabelRef) {
	c, ldc, start, ldStart, rows := pointer("c"), stride("ldc"), pointer("start"), stride("ldStart"), integer("rows")
	last := len(sums[0]) - 1
	store := func(edge window) {
		for i := range sums {
			for j, sum := range sums[i] {
				w := window{isa: s}
				if j == last {
					w = edge
				}
				offset := 4 * s.lanes * j
				w.store(Mem{Base: c, Disp: offset}, s.add(sum, w.load(Mem{Base: start, Disp: offset})))
			}
			CMPQ(rows, U8(i+1))
			JLE(done)
			ADDQ(ldc, c)
			ADDQ(ldStart, start)
		}
		JMP(done)
	}
	ragged, lanes := newLabel("ragged"), integer("cols")
	SUBQ(U8(last*s.lanes), lanes)
	CMPQ(lanes, U8(s.lanes))
	JL(ragged)
	store(window{isa: s})
	place(ragged)
	store(s.first(lanes))
}

// transpose8 loads half of rows i and i + 4 into one register, which spares the shuffles across
// its halves.
func transpose8() {
	s := avx2
	s.function("transpose8", "(dst []float32, ldDst int, src []float32, ldSrc, cols int)", func() {
		dst, ldDst, ldSrc, left := pointer("dst"), stride("ldDst"), stride("ldSrc"), integer("cols")
		src := [8]reg.GPVirtual{pointer("src")}
		for i := 1; i < len(src); i++ {
			src[i] = GP64()
			LEAQ(Mem{Base: src[i-1], Index: ldSrc, Scale: 1}, src[i])
		}
		offset, loop := GP64(), newLabel("loop")
		XORQ(offset, offset)
		place(loop)
		var r [4]vector
		for i := range r {
			r[i] = s.vector()
			VMOVUPS(Mem{Base: src[i], Index: offset, Scale: 1}, r[i].AsX())
			VINSERTF128(U8(1), Mem{Base: src[i+4], Index: offset, Scale: 1}, r[i], r[i])
		}
		for _, interleave := range []func(...Op){VUNPCKLPS, VUNPCKHPS} {
			upper, lower := s.binary(interleave, r[0], r[1]), s.binary(interleave, r[2], r[3])
			for _, join := range []func(...Op){VUNPCKLPD, VUNPCKHPD} {
				VMOVUPS(s.binary(join, upper, lower), Mem{Base: dst})
				ADDQ(ldDst, dst)
			}
		}
		ADDQ(U8(16), offset)
		SUBQ(U8(4), left)
		JG(loop)
	})
}
