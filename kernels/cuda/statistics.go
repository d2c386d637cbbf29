package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// floatsPerLoad is how many floats of a row can be loaded at once, in all of the tensors.
func floatsPerLoad(tensors ...kernels.Tensor) int {
	for _, t := range tensors {
		if t.Cols%4 != 0 || addressOf(t)%16 != 0 {
			return 1
		}
	}
	return 4
}

func scatterModule(compute kernels.DType, width int) module {
	return module{"scatter.cu", fmt.Sprintf("TENSOR_CORES=%t V=%d", compute == kernels.BF16, width)}
}

// Scatter splits the rows into as many bands as fill the card once, if the workspace has room.
func (r *recorder) Scatter(op kernels.Scatter) {
	const side, shortestBand = 128, 256
	const room = workspaceBytes / (4 * side * (side + 1))
	across := ceilDiv(op.X.Cols, side)
	squares := across * (across + 1) / 2
	m := scatterModule(r.info.Compute, floatsPerLoad(op.X, op.Centre))
	bands := max(min(min(r.card.Multiprocessors, room)/squares, ceilDiv(op.X.Rows, shortestBand)), 1)
	if squares > r.card.Multiprocessors/8 { // few bands would leave much of the card idle, and several waves even that out
		bands = max(min(room/squares, ceilDiv(op.X.Rows, shortestBand)), 1)
	}
	for first := 0; first < squares; first += room {
		count := min(room, squares-first)
		r.launch(m, "scatter", dim{X: count, Y: bands}, dim{X: blockThreads}, r.workspace, op.X, op.Centre, op.X.Live, op.X.Rows, op.X.Cols, first)
		r.launch(m, "add_squares", dim{X: count, Y: side}, dim{X: side}, op.Products, op.Totals, r.workspace, bands, op.X.Cols, first)
	}
}

func projectModule(width int) module { return module{"project.cu", fmt.Sprint("V=", width)} }

func (r *recorder) Project(op kernels.Project) {
	const tileRows, tileCols, threads = 256, 32, 128
	grid := dim{X: ceilDiv(op.X.Rows, tileRows) * ceilDiv(op.Out.Cols, tileCols)}
	r.launch(projectModule(floatsPerLoad(op.X, op.Axes, op.Centre)), "project", grid, dim{X: threads},
		op.Out, op.X, op.Axes, op.Centre, op.Bias, op.X.Live, op.X.Rows, op.X.Cols, op.Out.Cols)
}
