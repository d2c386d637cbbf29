package kerneltest

import (
	"fmt"
	"slices"

	"github.com/medley/medley/kernels"
)

func poolingCases() (cases []Case) {
	ragged, many := []int{0, 5, 0, 0, 1, 9, 2, 0}, slices.Repeat([]int{2, 1, 0, 6, 3}, 9)
	for _, pooling := range []kernels.Pooling{kernels.Mean, kernels.Maximum} {
		cases = append(cases, piecesCase(pooling, ragged, 11, 3, 7), piecesCase(pooling, many, 43, 5, 24), piecesCase(pooling, []int{0}, 0, 1, 8))
	}
	return cases
}

func piecesCase(pooling kernels.Pooling, lengths []int, live, pieces, width int) Case {
	name := [...]string{kernels.Mean: "means", kernels.Maximum: "maxima"}[pooling]
	return Case{fmt.Sprintf("PoolPieces %d sequences into %d rows of %d %s of %d", len(lengths), live, pieces, name, width), func(t *trial) {
		sequences, rows := t.sequences(lengths)
		pooled := t.some(live, live+2)
		t.out, t.dOut = t.output("Out", t.compute, pooled, pieces*width), t.in("DOut", t.compute, pooled, pieces*width)
		op := kernels.PoolPieces{
			Out: t.out, X: t.in("X", t.compute, rows, width), Members: t.ids("Members", rows, 1<<pieces), Sequences: sequences,
			Pooling: pooling, Trace: t.add("Trace", private, kernels.F32, pooled, pieces*width, nil),
		}
		dx := t.output("DX", t.compute, rows, width)
		t.gradients = [][2]kernels.Tensor{{op.X, dx}}
		forward(t, kernels.Recorder.PoolPieces, op)
		backward(t, kernels.Recorder.PoolPiecesBackward, kernels.PoolPiecesBackward{DX: dx, DOut: t.dOut, Forward: op})
	}}
}
