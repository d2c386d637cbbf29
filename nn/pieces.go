package nn

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// PoolPieces returns a row for each sequence, with its pooled pieces side by side. Bit k of a row's
// members puts it in piece k. The result has the rows and live count of rowsOf.
func PoolPieces(g *engine.Graph, x, members engine.Tensor, seqs kernels.Sequences, pieces int, pooling kernels.Pooling, rowsOf kernels.Tensor) engine.Tensor {
	out := g.Result("PoolPieces", engine.Shape(rowsOf, pieces*x.Cols, g.Compute()), x)
	op := kernels.PoolPieces{Out: out.Tensor, X: x.Tensor, Members: members.Tensor, Sequences: seqs, Pooling: pooling}
	if out.Tracked() {
		op.Trace = g.Temporary(engine.Shape(rowsOf, out.Cols, kernels.F32))
	}
	engine.Emit(g, kernels.Recorder.PoolPieces, op)
	g.Rule(out, func(dOut kernels.Tensor) {
		engine.Emit(g, kernels.Recorder.PoolPiecesBackward, kernels.PoolPiecesBackward{DX: g.Gradient(x), DOut: dOut, Forward: op})
	})
	return out
}
