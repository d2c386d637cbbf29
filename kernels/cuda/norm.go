package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// normModule takes the widest access that leaves no lane idle, if there is one.
func normModule(x kernels.Tensor) module {
	width := vectorWidth(x.Cols)
	if width == 8 && x.Cols%(8*warpSize) != 0 {
		width = 4
	}
	return module{"norm.cu", fmt.Sprintf("T=%s WIDTH=%d V=%d", typeNames[x.DType], x.Cols, width)}
}

// norm is norm.cu's Norm.
type norm struct {
	scale, shift, normed, invStd uintptr
	epsilon                      float32
}

func normOf(n kernels.LayerNorm) norm {
	return norm{addressOf(n.Scale), addressOf(n.Shift), addressOf(n.Normed), addressOf(n.InvStd), n.Epsilon}
}

func warpPerRow(rows int) dim { return dim{X: ceilDiv(rows, blockWarps)} }

func (r *recorder) Embed(op kernels.Embed) {
	var lookups struct{ tables, ids [kernels.MaxLookups]uintptr }
	for i, lookup := range op.Lookups {
		lookups.tables[i], lookups.ids[i] = addressOf(lookup.Table), addressOf(lookup.IDs)
	}
	r.launch(normModule(op.Out), "embed", warpPerRow(op.Out.Rows), dim{X: blockThreads},
		op.Out, lookups, normOf(op.Norm), op.Dropout, op.Out.Live, op.Out.Rows)
}

func (r *recorder) AddNorm(op kernels.AddNorm) {
	r.launch(normModule(op.Out), "add_norm", warpPerRow(op.Out.Rows), dim{X: blockThreads},
		op.Out, op.Coarse, op.X, op.Residual, normOf(op.Norm), op.Dropout, op.Out.Live, op.Out.Rows)
}

// NormBackward launches a block for each multiprocessor, which is all that its registers allow.
func (r *recorder) NormBackward(op kernels.NormBackward) {
	blocks := min(warpPerRow(op.DOut.Rows).X, r.card.Multiprocessors)
	r.launch(normModule(op.DOut), "norm_backward", dim{X: blocks}, dim{X: blockThreads},
		op.DSum, op.DX, r.workspace, op.DOut, normOf(op.Norm), op.Before, op.After, op.DOut.Live, op.DOut.Rows)
	r.sumPartials(blocks, op.DOut.Cols, op.DScale, op.DShift, op.DBias)
}

func (r *recorder) ScatterRows(op kernels.ScatterRows) {
	r.Clear(kernels.Clear{Out: op.DTable})
	r.launch(normModule(op.DRows), "scatter_rows", dim{X: op.DRows.Rows}, dim{X: blockThreads},
		op.DTable, op.IDs, op.DRows, op.DRows.Live, op.DRows.Rows)
}
