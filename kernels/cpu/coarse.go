package cpu

import (
	"math"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// A coarse product rounds both operands to bytes, a group of terms at a time. Each row of A and each
// column of B has a step of its own in each group, so the few huge values of an encoder blur only
// their own groups, and a row's result does not depend on the other rows.
const (
	groupTerms   = 256
	coarsestSide = 64 // a smaller product has little to gain
)

// coarseProduct holds bytes four to a word, in slices of floats.
type coarseProduct struct {
	product
	set    *simd.Set
	groups int
	// For each panel of B and each group: the columns' steps, their sums, and the bytes.
	panels []float32
}

func (r *recorder) roundsToBytes(op kernels.MatMul) bool {
	return r.coarse && op.Coarse && op.Depth()%simd.ByteRun == 0 && min(op.Depth(), op.Out.Cols) >= coarsestSide
}

func (r *recorder) coarseMatMul(op kernels.MatMul, p *product) {
	q := &coarseProduct{product: *p, set: r.simd, groups: ceilDiv(op.Depth(), groupTerms)}
	panelCount := ceilDiv(op.Out.Cols, r.simd.TileCols)
	q.panels = r.keepCopy(op, true, panelCount*q.panelWords(), func(_ []float32, panel int) { q.packPanel(panel) })
	r.partials.reserve(q.roundedWords(q.groups))
	r.eachRow(q.a, func(_ *worker, i int) { q.roundRow(r.partials, i) })
	var regions grid
	r.parallel(func() int {
		regions = r.divide(&product{c: q.c, packed: q.panels}, q.a.liveRows(), op.Depth())
		return regions.down * regions.across
	}, func(_ *worker, index int) {
		rows, cols := regions.region(index)
		q.multiply(r.partials, rows, cols)
	})
}

func (q *coarseProduct) terms(group int) span {
	return span{0, q.a.cols}.piece(group*groupTerms, groupTerms)
}

func (q *coarseProduct) panelWords() int { return (2*q.groups + q.a.cols/4) * q.set.TileCols }

func (q *coarseProduct) groupOfB(panel, group int) (ofCols, words []float32) {
	ofCols = q.panels[panel*q.panelWords()+group*(2+groupTerms/4)*q.set.TileCols:]
	return ofCols, ofCols[2*q.set.TileCols:]
}

func (q *coarseProduct) packPanel(panel int) {
	tileCols := q.set.TileCols
	cols := span{0, q.c.cols}.piece(panel*tileCols, tileCols)
	var levels [groupTerms]uint8
	for group := range q.groups {
		ofCols, words := q.groupOfB(panel, group)
		terms, bytes := q.terms(group), raw.Bytes(words)
		for j := range cols.count {
			weights := q.b.row(cols.from + j)[terms.from:terms.end()]
			low, high := q.set.Bounds(weights)
			const middle = 128
			step, sum := max(-low, high, tiny)/q.set.ByteLimit, 0
			q.set.Round(levels[:], weights, 1/step, middle)
			for k, level := range levels[:terms.count] {
				bytes[4*(k/4*tileCols+j)+k%4], sum = level-middle, sum+int(level)-middle
			}
			ofCols[j], ofCols[tileCols+j] = step, step*float32(sum)
		}
	}
}

// tiny keeps a step above zero.
const tiny = 1e-30

// roundedWords is the scratch space that A takes: its bytes, and then each group's steps and offsets.
func (q *coarseProduct) roundedWords(groups int) int {
	return q.a.rows*q.a.cols/4 + groups*2*(q.a.rows+simd.TileRows)
}

func (q *coarseProduct) groupOfA(rounded []float32, row, group int) (ofRows, words []float32) {
	return rounded[q.roundedWords(group)+2*row:], rounded[(row*q.a.cols+group*groupTerms)/4:]
}

// roundRow spreads the levels over each group's range, with one of them at zero.
func (q *coarseProduct) roundRow(rounded []float32, row int) {
	for group := range q.groups {
		terms := q.terms(group)
		x := q.a.row(row)[terms.from:terms.end()]
		low, high := q.set.Bounds(x)
		step := max(high-low, tiny) / math.MaxUint8
		zero := float32(math.RoundToEven(float64(-low / step)))
		ofRow, words := q.groupOfA(rounded, row, group)
		ofRow[0], ofRow[1] = step, -zero*step
		q.set.Round(raw.Bytes(words), x, 1/step, zero)
	}
}

// multiply keeps a block of B in the second-level cache, and a strip of the result in the first.
func (q *coarseProduct) multiply(rounded []float32, rows, cols span) {
	for j := cols.from; j < cols.end(); j += blockCols {
		block := cols.piece(j, blockCols)
		for i := rows.from; i < rows.end(); i += simd.TileRows {
			height := rows.piece(i, simd.TileRows).count
			for j := block.from; j < block.end(); j += q.set.TileCols {
				q.tile(rounded, i, j, q.c.block(i, j, height, block.piece(j, q.set.TileCols).count))
			}
			for strip, i := q.c.block(i, block.from, height, block.count), 0; i < height && q.finish != nil; i++ {
				q.finish(strip.row(i), strip.row(i))
			}
		}
	}
}

func (q *coarseProduct) tile(rounded []float32, row, col int, c matrix) {
	start, startStride := zeros, 0
	if q.bias != nil {
		start = q.bias[col:]
	}
	for group := range q.groups {
		ofRows, a := q.groupOfA(rounded, row, group)
		ofCols, b := q.groupOfB(col/q.set.TileCols, group)
		q.set.ByteTile(c.data, c.stride, a, q.a.cols/4, b, start, startStride, c.rows, c.cols, q.terms(group).count/4, ofRows, ofCols)
		start, startStride = c.data, c.stride
	}
}
