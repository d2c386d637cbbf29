package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// sparseModule scans for that many queries at once.
func sparseModule(queries int) module { return module{"sparse.cu", fmt.Sprint("QUERIES=", queries)} }

func (r *recorder) SparseProduct(op kernels.SparseProduct) {
	r.launch(sparseModule(1), "sparse_product", dim{X: warpPerRow(op.Out.Rows).X, Y: ceilDiv(op.Out.Cols, 4*warpSize)}, dim{X: blockThreads},
		op.Out, op.Starts, op.Columns, op.Values, op.X, op.Out.Rows, op.Out.Cols)
}

func (r *recorder) BandMaxima(op kernels.BandMaxima) {
	together := 16
	if op.Queries.Rows == 1 {
		together = 1
	}
	r.launch(sparseModule(together), "band_maxima", dim{X: warpPerRow(op.Out.Cols).X, Y: ceilDiv(op.Queries.Rows, together)}, dim{X: blockThreads},
		op.Out, op.Queries, op.Codes, op.Scales, op.Queries.Live, op.Queries.Rows, op.Codes.Rows, op.Codes.Cols/4)
}
