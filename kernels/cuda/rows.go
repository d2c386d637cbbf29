package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// sequences is sequence.cuh's Sequences.
type sequences struct {
	starts      uintptr
	count, rows int32
}

func sequencesOf(s kernels.Sequences, divided kernels.Tensor) sequences {
	return sequences{addressOf(s.Starts), int32(s.Capacity()), int32(divided.Rows)}
}

// overRows records a kernel of rows.cu with a thread for each vector of a rows x cols matrix. Offsets
// has a bit set for each bit of any other count of columns that the kernel adds to an address.
func (r *recorder) overRows(kernel string, rows, cols, offsets int, args ...any) {
	var tensors []kernels.Tensor
	for _, arg := range args {
		if t, ok := arg.(kernels.Tensor); ok {
			tensors = append(tensors, t)
		}
	}
	width := vectorWidth(cols|offsets, tensors...)
	m := module{"rows.cu", fmt.Sprintf("T=%s V=%d", typeNames[r.info.Compute], width)}
	r.launch(m, kernel, dim{X: ceilDiv(rows*cols/width, blockThreads)}, dim{X: blockThreads}, args...)
}

func (r *recorder) GatherRows(op kernels.GatherRows) {
	kernel, out := "gather_rows", op.Out
	if op.X.DType != out.DType {
		kernel = "gather_floats"
	}
	r.overRows(kernel, out.Rows, out.Cols, 0, out, op.X, op.Rows, out.Live, out.Rows, out.Cols)
}

func (r *recorder) CopyColumns(op kernels.CopyColumns) {
	r.overRows("copy_columns", op.X.Rows, op.Count, op.Out.Cols|op.To|op.X.Cols|op.From,
		op.Out, op.Out.Cols, op.To, op.X, op.X.Cols, op.From, op.X.Live, op.X.Rows, op.Count)
}

func (r *recorder) overWindows(kernel string, op kernels.Unfold) {
	r.overRows(kernel, op.X.Rows, op.X.Cols, 0, op.Windows, op.X, sequencesOf(op.Sequences, op.X), op.X.Cols, op.Size())
}

func (r *recorder) Unfold(op kernels.Unfold) { r.overWindows("unfold", op) }
func (r *recorder) Fold(op kernels.Fold)     { r.overWindows("fold", op.Unfold) }

func (r *recorder) MaxPool(op kernels.MaxPool) {
	out := op.Out
	r.overRows("max_pool", out.Rows, out.Cols, 0, out, op.X, sequencesOf(op.Sequences, op.X), out.Live, out.Rows, out.Cols)
}

func (r *recorder) MaxPoolBackward(op kernels.MaxPoolBackward) {
	out, s := op.Forward.Out, op.Forward.Sequences
	r.overRows("max_pool_backward", s.Capacity(), out.Cols, 0,
		op.DX, op.DOut, out, op.Forward.X, sequencesOf(s, op.DX), out.Live, out.Rows, out.Cols)
}
