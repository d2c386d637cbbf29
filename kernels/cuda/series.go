package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

func (r *recorder) Summarize(op kernels.Summarize) {
	r.launch(module{file: "summary.cu"}, "summarize", warpPerRow(op.X.Rows), dim{X: blockThreads},
		op.Centred, op.Statistics, op.Bands, op.Scratch, op.X, op.X.Rows, op.X.Cols, op.Bands.Cols)
}

func filterModule(width int) module { return module{"filters.cu", fmt.Sprint("WIDTH=", width)} }

func (r *recorder) FilterShares(op kernels.FilterShares) {
	r.launch(filterModule(op.Width()), "filter_shares", dim{X: warpPerRow(op.X.Rows).X, Y: op.Groups.Rows}, dim{X: blockThreads},
		op.Out, op.X, op.Groups, op.Taps, op.Bias, op.X.Rows, op.X.Cols, op.Length)
}

// ClusterPass is two float32 products, with the memberships between them.
func (r *recorder) ClusterPass(op kernels.ClusterPass) {
	m, rows, clusters := module{file: "cluster.cu"}, op.X.Rows, op.Centres.Rows
	r.MatMul(kernels.MatMul{Out: op.Scratch, A: op.X, B: op.Centres, TransposeB: true})
	blocks := min(warpPerRow(rows).X, 8*r.card.Multiprocessors)
	r.launch(m, "memberships", dim{X: blocks}, dim{X: blockThreads},
		r.workspace, op.Scratch, op.Memberships, op.Nearest, op.Distances, op.X, op.Centres, op.Norms, rows, op.X.Cols, clusters, op.Fuzziness)
	r.sumPartials(blocks, 1, op.Objective)
	across := ceilDiv(clusters, warpSize)
	slabs := min(ceilDiv(blocks, 8), ceilDiv(8*r.card.Multiprocessors, across))
	r.launch(m, "sum_weights", dim{X: across, Y: slabs}, dim{X: blockThreads}, r.workspace, op.Scratch, rows, clusters)
	r.sumPartials(slabs, clusters, op.Masses)
	r.MatMul(kernels.MatMul{Out: op.Sums, A: op.Scratch, TransposeA: true, B: op.X})
}
