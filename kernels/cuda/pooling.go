package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// overPieces records a kernel of pooling.cu with a thread for each vector of the first tensor.
func (r *recorder) overPieces(kernel string, op kernels.PoolPieces, first, second, third kernels.Tensor) {
	width := vectorWidth(op.X.Cols, first, second, third)
	m := module{"pooling.cu", fmt.Sprintf("T=%s V=%d MAXIMUM=%t", typeNames[r.info.Compute], width, op.Pooling == kernels.Maximum)}
	r.launch(m, kernel, dim{X: ceilDiv(first.Len()/width, blockThreads)}, dim{X: blockThreads},
		first, second, third, op.Members, sequencesOf(op.Sequences, op.X), op.Out.Live, op.Out.Rows, op.Pieces(), op.X.Cols)
}

func (r *recorder) PoolPieces(op kernels.PoolPieces) {
	r.overPieces("pool_pieces", op, op.Out, op.Trace, op.X)
}

func (r *recorder) PoolPiecesBackward(op kernels.PoolPiecesBackward) {
	r.overPieces("pool_pieces_backward", op.Forward, op.DX, op.DOut, op.Forward.Trace)
}
