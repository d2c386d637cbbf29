// Command dense writes the loops of package internal/dense in AVX2. Those on float64 take a
// positive multiple of four elements.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const lanes, sliceBytes = 4, 24

func main() {
	dotTile()
	sweep()
	dotBytes()
	Generate()
}

func pointer(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

func zero() reg.VecVirtual {
	v := YMM()
	VXORPD(v, v, v)
	return v
}

func load(from Mem) reg.VecVirtual {
	v := YMM()
	VMOVUPD(from, v)
	return v
}

// each emits a loop over n elements. The body is given a function that finds them in an array.
func each(body func(at func(array Mem) Mem)) {
	index, count := GP64(), Load(Param("n"), GP64())
	XORQ(index, index)
	Label("loop")
	body(func(array Mem) Mem { return array.Idx(index, 8) })
	ADDQ(U8(lanes), index)
	CMPQ(index, count)
	JL(LabelRef("loop"))
}

// arrays returns the starts of the slices that a parameter points to.
func arrays(name string, count int) (starts []Mem) {
	slices := pointer(name)
	for i := range count {
		start := GP64()
		MOVQ(slices.Offset(i*sliceBytes), start)
		starts = append(starts, Mem{Base: start})
	}
	return starts
}

func dotTile() {
	TEXT("dotTileVectors", NOSPLIT, "func(sums *[2][4]float64, a *[2][]float64, b *[4][]float64, n int)")
	Pragma("noescape")
	a, b := arrays("a", 2), arrays("b", 4)
	sums := [2][4]reg.VecVirtual{{zero(), zero(), zero(), zero()}, {zero(), zero(), zero(), zero()}}
	each(func(at func(Mem) Mem) {
		rows := [2]reg.VecVirtual{load(at(a[0])), load(at(a[1]))}
		for j := range b {
			column := load(at(b[j]))
			for i, row := range rows {
				VFMADD231PD(column, row, sums[i][j])
			}
		}
	})
	out := pointer("sums")
	for i, s := range sums { // four totals, side by side
		VHADDPD(s[1], s[0], s[0])
		VHADDPD(s[3], s[2], s[2])
		VPERM2F128(U8(0x20), s[2], s[0], s[1])
		VPERM2F128(U8(0x31), s[2], s[0], s[3])
		VADDPD(s[3], s[1], s[0])
		VMOVUPD(s[0], out.Offset(i*8*lanes))
	}
	VZEROUPPER()
	RET()
}

func sweep() {
	TEXT("sweepVectors", NOSPLIT, "func(row, u, w, v, p *float64, ui, wi, vi float64, n int) float64")
	Pragma("noescape")
	row, u, w, v, p := pointer("row"), pointer("u"), pointer("w"), pointer("v"), pointer("p")
	broadcast := func(name string) reg.VecVirtual {
		all := YMM()
		VBROADCASTSD(Load(Param(name), XMM()), all)
		return all
	}
	ui, wi, vi, total := broadcast("ui"), broadcast("wi"), broadcast("vi"), zero()
	each(func(at func(Mem) Mem) {
		x, term := load(at(row)), YMM()
		VFNMADD231PD(at(w), ui, x)
		VFNMADD231PD(at(u), wi, x)
		VMOVUPD(x, at(row))
		VMULPD(at(v), x, term) // not fused, since an addition has the shorter latency
		VADDPD(term, total, total)
		VFMADD213PD(at(p), vi, x)
		VMOVUPD(x, at(p))
	})
	upper := XMM()
	VEXTRACTF128(U8(1), total, upper)
	VADDPD(upper, total.AsX(), upper)
	VHADDPD(upper, upper, upper)
	Store(upper, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// dotBytes takes four rows, of a positive multiple of 32 bytes. The instruction that multiplies
// bytes wants one of them unsigned, so the query's signs are moved over to the row.
func dotBytes() {
	TEXT("dotBytesVectors", NOSPLIT, "func(out, scales *float32, rows, query *int8, width int)")
	Pragma("noescape")
	row, query, width := pointer("rows"), pointer("query"), Load(Param("width"), GP64())
	third, left, ones := GP64(), GP64(), YMM()
	LEAQ(Mem{Base: width, Index: width, Scale: 2}, third)
	MOVQ(width, left)
	VPCMPEQW(ones, ones, ones)
	VPABSW(ones, ones)
	sums := [4]reg.VecVirtual{zero(), zero(), zero(), zero()}
	Label("loop")
	signs, sizes := load(query), YMM()
	VPABSB(signs, sizes)
	for i, at := range []Mem{row, row.Idx(width, 1), row.Idx(width, 2), row.Idx(third, 1)} {
		const ahead = 4096
		PREFETCHT0(at.Offset(ahead))
		x := load(at)
		VPSIGNB(signs, x, x)
		VPMADDUBSW(x, sizes, x)
		VPMADDWD(ones, x, x)
		VPADDD(x, sums[i], sums[i])
	}
	ADDQ(U8(32), row.Base)
	ADDQ(U8(32), query.Base)
	SUBQ(U8(32), left)
	JG(LabelRef("loop"))
	VPHADDD(sums[1], sums[0], sums[0])
	VPHADDD(sums[3], sums[2], sums[2])
	VPHADDD(sums[2], sums[0], sums[0])
	total := XMM()
	VEXTRACTI128(U8(1), sums[0], total)
	VPADDD(sums[0].AsX(), total, total)
	VCVTDQ2PS(total, total)
	VMULPS(pointer("scales"), total, total)
	VMOVUPS(total, pointer("out"))
	VZEROUPPER()
	RET()
}
