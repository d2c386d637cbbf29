package cpu

import (
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// A task of a scatter sums one square of the lower triangle over one band of rows, in float32.
// After each round of tasks their sums are added in order, in float64.
const (
	squareSide   = 384
	stripeCols   = 192 // of a square's rows, turned at once; a multiple of every tile's height and width
	scatterDepth = 256
	scatterBand  = 8 * scatterDepth
	scatterRound = 64
)

type scatter struct {
	x                matrix
	negated          []float32 // the centre
	products, totals []float64
	squares          [][2]span // rows and columns of the products
	side             int       // of the largest square
}

func (r *recorder) Scatter(op kernels.Scatter) {
	cols := span{0, op.X.Cols}
	s := &scatter{
		x: matrixOf(op.X), negated: r.negated(op.Centre), side: min(cols.count, squareSide),
		products: doubles(op.Products), totals: doubles(op.Totals),
	}
	for i := 0; i < cols.count; i += squareSide {
		for j := 0; j <= i; j += squareSide {
			s.squares = append(s.squares, [2]span{cols.piece(i, squareSide), cols.piece(j, squareSide)})
		}
	}
	tasks := func(rows int) int { return ceilDiv(rows, scatterBand) * len(s.squares) }
	size := s.side * (s.side + 1) // a square's products, and then its rows' totals
	r.partials.reserve(min(tasks(s.x.rows), scatterRound) * size)
	var round span
	sum := func(w *worker, i int) { s.sumSquare(w, round.from+i, r.partials[i*size:][:size]) }
	gather := func(_ *worker, row int) {
		for i := range round.count {
			s.addRow(round.from+i, row, r.partials[i*size:][:size])
		}
	}
	r.add(func() {
		for all, from := (span{0, tasks(s.x.liveRows())}), 0; from < all.count; from += scatterRound {
			round = all.piece(from, scatterRound)
			r.pool.run(round.count, sum)
			r.pool.run(s.side, gather)
		}
	})
}

// negated records a call that keeps the returned slice at minus the tensor. An absent one gives nil.
func (r *recorder) negated(t kernels.Tensor) []float32 {
	values, negated := floats(t), make([]float32, t.Len())
	if values == nil {
		return nil
	}
	r.add(func() { r.simd.Affine(negated, values, 0, -1) })
	return negated
}

func (s *scatter) sumSquare(w *worker, task int, sums []float32) {
	const stride = scatterDepth + turnedPad
	square, tileCols := s.squares[task%len(s.squares)], w.simd.TileCols
	rows, cols, diagonal := square[0], square[1], square[0] == square[1]
	band := span{0, s.x.liveRows()}.piece(task/len(s.squares)*scatterBand, scatterBand)
	turned, spare := w.turnedA[:stripeCols*stride], w.turnedA[stripeCols*stride:]
	clear(sums)
	for k := band.from; k < band.end(); k += scatterDepth {
		terms := band.piece(k, scatterDepth)
		s.packCentred(w.simd, w.packedB, cols, terms)
		for top := 0; top < rows.count; top += stripeCols {
			stripe, panels := rows.piece(rows.from+top, stripeCols), w.packedB[top*terms.count:]
			if !diagonal {
				panels = spare
				s.packCentred(w.simd, panels, stripe, terms)
			}
			for i := 0; i < stripe.count; i += tileCols {
				w.simd.Transpose(turned[i*stride:], stride, panels[i*terms.count:], tileCols, terms.count, min(tileCols, stripe.count-i))
			}
			for i := 0; i < stripe.count; i += simd.TileRows {
				height, width := min(simd.TileRows, stripe.count-i), cols.count
				if diagonal {
					width = top + i + height
					for n := i; n < i+height; n++ {
						sums[s.side*s.side+top+n] += w.simd.Sum(turned[n*stride:][:terms.count])
					}
				}
				for j := 0; j < width; j += tileCols {
					c := sums[(top+i)*s.side+j:]
					w.simd.Tile(c, s.side, turned[i*stride:], stride, w.packedB[j*terms.count:], c, s.side, height, min(tileCols, width-j), terms.count)
				}
			}
		}
	}
}

// packCentred is packPanels that subtracts the centre on the way.
func (s *scatter) packCentred(set *simd.Set, panels []float32, cols, terms span) {
	negated := s.negated[cols.from:cols.end()]
	for k := range terms.count {
		row := s.x.row(terms.from + k)[cols.from:]
		for j := 0; j < cols.count; j += set.TileCols {
			set.Add(panels[j*terms.count+k*set.TileCols:][:min(set.TileCols, cols.count-j)], row[j:], negated[j:])
		}
	}
}

// addRow adds one row of a task's sums to the result.
func (s *scatter) addRow(task, row int, sums []float32) {
	square := s.squares[task%len(s.squares)]
	if row >= square[0].count {
		return
	}
	i, cols := square[0].from+row, square[1]
	products := s.products[i*s.x.cols+cols.from:][:min(cols.count, i+1-cols.from)]
	for j, sum := range sums[row*s.side:][:len(products)] {
		products[j] += float64(sum)
	}
	if cols == square[0] {
		s.totals[i] += float64(sums[s.side*s.side+row])
		s.totals[s.x.cols+i] += float64(sums[row*s.side+row])
	}
}

// Project centres a few rows at a time, and multiplies them while they are in the cache.
func (r *recorder) Project(op kernels.Project) {
	x, out, negated := matrixOf(op.X), matrixOf(op.Out), r.negated(op.Centre)
	whole := product{bias: floats(op.Bias), packed: r.packConstant(kernels.MatMul{Out: op.Out, A: op.X, B: op.Axes, TransposeB: true})}
	// Axes that stay in the second-level cache leave the first to the rows. Others are read anew for
	// each batch, which must then be large.
	batch, batches := simd.TileRows, 32
	if op.Axes.Len() > packedBFloats {
		batch, batches = 8*simd.TileRows, 1
	}
	r.pool.reserve(batch * x.cols)
	r.parallel(func() int { return ceilDiv(x.liveRows(), batch*batches) }, func(w *worker, task int) {
		band, p := span{0, x.liveRows()}.piece(task*batch*batches, batch*batches), whole
		for i := band.from; i < band.end(); i += batch {
			rows := band.piece(i, batch).count
			p.a, p.c = x.block(i, 0, rows, x.cols), out.block(i, 0, rows, out.cols)
			if negated != nil {
				p.a = denseMatrix(w.scratch, rows, x.cols)
				for n := range rows {
					r.simd.Add(p.a.row(n), x.row(i+n), negated)
				}
			}
			w.multiplyAll(&p, x.cols)
		}
	})
}
