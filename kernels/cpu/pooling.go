package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
)

// eachMember visits the rows of one piece.
func eachMember(members []int32, rows span, piece int, visit func(row int)) {
	for i := rows.from; i < rows.end(); i++ {
		if members[i]>>piece&1 != 0 {
			visit(i)
		}
	}
}

// PoolPieces leaves the trace to the backward pass, which ticks off the maxima in it.
func (r *recorder) PoolPieces(op kernels.PoolPieces) {
	out, x, members, starts := matrixOf(op.Out), matrixOf(op.X), ints(op.Members), boundsOf(op.Sequences)
	combine := r.simd.Add
	if op.Pooling == kernels.Maximum {
		combine = r.simd.Max
	}
	r.eachRow(out, func(_ *worker, s int) {
		clear(out.row(s))
		for piece := range op.Pieces() {
			pooled, count := out.row(s)[piece*x.cols:][:x.cols], 0
			eachMember(members, starts.rows(s), piece, func(i int) {
				if count++; count == 1 {
					copy(pooled, x.row(i))
				} else {
					combine(pooled, pooled, x.row(i))
				}
			})
			if op.Pooling == kernels.Mean && count > 1 {
				r.simd.Affine(pooled, pooled, 0, 1/float32(count))
			}
		}
	})
}

func (r *recorder) PoolPiecesBackward(op kernels.PoolPiecesBackward) {
	f := op.Forward
	dx, dOut, x, out, tops := matrixOf(op.DX), matrixOf(op.DOut), matrixOf(f.X), matrixOf(f.Out), matrixOf(f.Trace)
	members, starts, taken := ints(f.Members), boundsOf(f.Sequences), float32(math.NaN())
	r.eachRow(dx, func(_ *worker, i int) { clear(dx.row(i)) })
	r.eachRow(dOut, func(_ *worker, s int) {
		copy(tops.row(s), out.row(s))
		for piece := range f.Pieces() {
			d, top, count := dOut.row(s)[piece*x.cols:][:x.cols], tops.row(s)[piece*x.cols:][:x.cols], 0
			eachMember(members, starts.rows(s), piece, func(int) { count++ })
			eachMember(members, starts.rows(s), piece, func(i int) {
				sum := dx.row(i)
				if f.Pooling == kernels.Mean {
					r.simd.Axpy(sum, d, 1/float32(count))
					return
				}
				for j, value := range x.row(i) {
					if value == top[j] {
						sum[j], top[j] = sum[j]+d[j], taken
					}
				}
			})
		}
	})
}
