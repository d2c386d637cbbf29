package kerneltest

import (
	"slices"

	"github.com/medley/medley/kernels"
)

// eachShare visits the elements of X that make up each element of Out, with their weights in it.
func (r reference) eachShare(op kernels.PoolPieces, visit func(sequence, outCol, row, col int, weight float64)) {
	r.eachSequence(op.Sequences, func(s int, all []int) {
		for piece := 0; piece < op.Pieces() && s < r.live(op.Out); piece++ {
			rows := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return r.integer(op.Members, i)>>piece&1 == 0 })
			for col := 0; col < op.X.Cols && len(rows) > 0; col++ {
				shared := rows
				if op.Pooling == kernels.Maximum {
					column := tabulate(len(rows), func(i int) float64 { return r.row(op.X, rows[i])[col] })
					shared = rows[slices.Index(column, slices.Max(column)):][:1]
				}
				for _, row := range shared {
					visit(s, piece*op.X.Cols+col, row, col, 1/float64(len(shared)))
				}
			}
		}
	})
}

func (r reference) PoolPieces(op kernels.PoolPieces) {
	clear(r.liveValues(op.Out))
	r.eachShare(op, func(s, outCol, row, col int, weight float64) {
		r.row(op.Out, s)[outCol] += weight * r.row(op.X, row)[col]
	})
}

func (r reference) PoolPiecesBackward(op kernels.PoolPiecesBackward) {
	clear(r.liveValues(op.DX))
	r.eachShare(op.Forward, func(s, outCol, row, col int, weight float64) {
		r.row(op.DX, row)[col] += weight * r.row(op.DOut, s)[outCol]
	})
}
