package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

const (
	blockWarps   = 8
	blockThreads = blockWarps * warpSize
)

// strideGrid fills the card with blocks that each stride over count items, a thread an item.
func (d *Device) strideGrid(count int) dim {
	return dim{X: min(ceilDiv(count, blockThreads), 8*d.card.Multiprocessors)}
}

// vectorWidth returns how many neighbouring elements of these tensors one access can move.
func vectorWidth(cols int, tensors ...kernels.Tensor) int {
	for _, t := range tensors {
		if addressOf(t)%16 != 0 {
			return 1
		}
	}
	if cols%8 != 0 {
		return 1
	}
	return 8
}

// shape is elementwise.cu's Shape.
type shape struct {
	live             uintptr
	rows, cols, band int32
}

// elementwise records a kernel of elementwise.cu over x, and returns its number of bands.
func (r *recorder) elementwise(kernel string, dtype kernels.DType, x kernels.Tensor, args ...any) int {
	const passRows = 4 * blockWarps
	var tensors []kernels.Tensor
	for _, arg := range args {
		if t, ok := arg.(kernels.Tensor); ok {
			tensors = append(tensors, t)
		}
	}
	width := vectorWidth(x.Cols, tensors...)
	across := ceilDiv(x.Cols, warpSize*width)
	band := passRows * ceilDiv(x.Rows, passRows*ceilDiv(8*r.card.Multiprocessors, across))
	grid := dim{X: across, Y: ceilDiv(x.Rows, band)}
	s := shape{bufferAddress(x.Live), int32(x.Rows), int32(x.Cols), int32(band)}
	r.launch(module{"elementwise.cu", fmt.Sprintf("T=%s V=%d", typeNames[dtype], width)}, kernel, grid, dim{X: blockThreads}, append([]any{s}, args...)...)
	return grid.Y
}

func (r *recorder) Activate(op kernels.Activate) { r.activate(op, kernels.Tensor{}) }

func (r *recorder) activate(op kernels.Activate, bias kernels.Tensor) {
	r.elementwise("activate", op.X.DType, op.X, op.Out, op.X, bias, int(op.Activation), op.Dropout)
}

func (r *recorder) ActivateBackward(op kernels.ActivateBackward) {
	var partials uintptr
	if op.DBias.Present() {
		partials = r.workspace
	}
	bands := r.elementwise("activate_backward", op.DOut.DType, op.DOut, op.DX, partials, op.DOut, op.X, int(op.Activation), op.Dropout)
	r.sumPartials(bands, op.DOut.Cols, op.DBias)
}

func (r *recorder) Add(op kernels.Add) {
	r.elementwise("add", op.Out.DType, op.Out, op.Out, op.A, op.B)
}

func (r *recorder) Convert(op kernels.Convert) {
	switch {
	case op.Out.DType == kernels.F8:
		r.elementwise("to_fp8", op.X.DType, op.X, op.Out, op.X, 1/op.Step)
	case op.X.DType == kernels.F32:
		r.elementwise("from_float", op.Out.DType, op.X, op.Out, op.X)
	default:
		r.elementwise("to_float", op.X.DType, op.X, op.Out, op.X)
	}
}

// sumPartials finishes a reduction. The workspace holds count rows of width floats for each of up
// to three totals, of which any may be absent.
func (r *recorder) sumPartials(count, width int, totals ...kernels.Tensor) {
	const sumThreads = 16 * warpSize
	var addresses [3]uintptr
	for i, total := range totals {
		addresses[i] = addressOf(total)
	}
	if addresses == [3]uintptr{} {
		return
	}
	if 4*count*width*len(totals) > workspaceBytes {
		panic(fmt.Sprintf("cuda: %d partial sums of %d columns do not fit the workspace", count*len(totals), width))
	}
	r.launch(module{file: "sums.cu"}, "sum_partials", dim{X: ceilDiv(width, warpSize), Y: len(totals)}, dim{X: sumThreads},
		addresses[0], addresses[1], addresses[2], r.workspace, count, width)
}
