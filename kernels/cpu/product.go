package cpu

import "github.com/medley/medley/kernels/cpu/internal/simd"

// A product is computed a block of B at a time. The block is packed into panels one tile wide and
// stays in the second-level cache while every row of A passes over it. A is read in place, unless
// it is transposed.
const (
	blockCols     = 128
	maxBlockDepth = 768
	turnedRows    = 1536 // rows of a transposed A that are turned at once
	turnedPad     = 16   // keeps their starts out of one cache set

	packedBFloats = maxBlockDepth * blockCols
	turnedAFloats = turnedRows * (maxBlockDepth + turnedPad)
)

// blockDepth suits the smaller caches of processors with narrower vectors.
func blockDepth(set *simd.Set) int {
	if set.TileCols < 64 {
		return maxBlockDepth / 2
	}
	return maxBlockDepth
}

var zeros = make([]float32, blockCols)

// product is c = finish(op(a) op(b) + bias), or c += op(a) op(b).
type product struct {
	c, a, b                matrix
	transposeA, transposeB bool
	packed                 []float32 // optional: all of b in panels
	bias                   []float32 // optional
	accumulate             bool
	finish                 func(dst, x []float32) // optional
}

// span is a range of indices.
type span struct{ from, count int }

func (s span) end() int { return s.from + s.count }

// piece returns the part of s that starts at from, and is no longer than size.
func (s span) piece(from, size int) span { return span{from, min(size, s.end()-from)} }

// multiplyAll computes a whole product on one thread.
func (w *worker) multiplyAll(p *product, depth int) {
	w.multiply(p, span{0, p.c.rows}, span{0, p.c.cols}, depth)
}

// multiply computes a region of c. With packed panels, cols starts at the edge of one.
func (w *worker) multiply(p *product, rows, cols span, depth int) {
	band := rows.count
	if p.transposeA {
		band = turnedRows
	}
	// With no terms there is still one pass, which writes the bias or zeros.
	for k := 0; k < max(depth, 1); k += blockDepth(w.simd) {
		terms := span{0, depth}.piece(k, blockDepth(w.simd))
		for i := rows.from; i < rows.end(); i += band {
			rows := rows.piece(i, band)
			a := w.blockOfA(p, rows, terms)
			for j := cols.from; j < cols.end(); j += blockCols {
				w.multiplyBlock(p, &a, rows, cols.piece(j, blockCols), terms, depth)
			}
		}
	}
}

func (w *worker) blockOfA(p *product, rows, terms span) matrix {
	if !p.transposeA {
		return p.a.block(rows.from, terms.from, rows.count, terms.count)
	}
	turned := matrix{data: w.turnedA, rows: rows.count, cols: terms.count, stride: ceilDiv(terms.count, turnedPad)*turnedPad + turnedPad}
	const strip = 256 // rows whose cache lines stay near between two passes of eight terms
	for i := 0; i < rows.count && terms.count > 0; i += strip {
		source := p.a.block(terms.from, rows.from+i, terms.count, min(strip, rows.count-i))
		w.simd.Transpose(turned.data[i*turned.stride:], turned.stride, source.data, source.stride, source.rows, source.cols)
	}
	return turned
}

func (w *worker) multiplyBlock(p *product, a *matrix, rows, cols, terms span, depth int) {
	tileCols := w.simd.TileCols
	panels, panelDepth := w.packedB, terms.count
	if p.packed != nil {
		panels, panelDepth = p.packed[cols.from*depth+terms.from*tileCols:], depth
	} else {
		packPanels(w.simd, panels, &p.b, p.transposeB, cols, terms)
	}
	for i := 0; i < rows.count; i += simd.TileRows {
		c := p.c.block(rows.from+i, cols.from, min(simd.TileRows, rows.count-i), cols.count)
		start, startStride := zeros, 0
		if p.accumulate || terms.from > 0 {
			start, startStride = c.data, c.stride
		} else if p.bias != nil {
			start = p.bias[cols.from:]
		}
		for j := 0; j < c.cols; j += tileCols {
			w.simd.Tile(c.data[j:], c.stride, a.data[i*a.stride:], a.stride, panels[j*panelDepth:],
				start[j:], startStride, c.rows, min(tileCols, c.cols-j), terms.count)
		}
		if p.finish != nil && terms.end() == depth {
			for i := range c.rows {
				p.finish(c.row(i), c.row(i))
			}
		}
	}
}

// packPanels lays a block of op(b) out as panels of terms x TileCols. What a narrow last panel
// leaves unwritten is multiplied, but never stored.
func packPanels(set *simd.Set, panels []float32, b *matrix, transposed bool, cols, terms span) {
	tileCols := set.TileCols
	if transposed {
		for j := 0; j < cols.count; j += tileCols {
			source := b.block(cols.from+j, terms.from, min(tileCols, cols.count-j), terms.count)
			set.Transpose(panels[j*terms.count:], tileCols, source.data, source.stride, source.rows, source.cols)
		}
		return
	}
	for k := range terms.count {
		row := b.row(terms.from + k)[cols.from:cols.end()]
		for j := 0; j < len(row); j += tileCols {
			copy(panels[j*terms.count+k*tileCols:][:tileCols], row[j:])
		}
	}
}
