package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cuda/internal/nvidia"
)

// longestFused is the longest side of which four lines, a memory sector's worth, fit a block.
const longestFused = 1152

// bank is filterbank.cuh's Bank.
type bank struct {
	out, x, bands, sigma, gains, filters, support, work, live uintptr
	images, pairs, first, soft                                int32
}

func (r *recorder) FilterBank(op kernels.FilterBank) {
	images := op.Images()
	b := bank{
		out: addressOf(op.Out), x: addressOf(op.X), bands: addressOf(op.Bands), sigma: addressOf(op.Sigma), gains: addressOf(op.Gains),
		filters: addressOf(op.Filters), support: addressOf(op.Support), work: addressOf(op.Work), live: bufferAddress(images.Live),
		images: int32(images.Rows), pairs: int32(op.Filters.Rows),
	}
	if op.Soft {
		b.soft = 1
	}
	if max(op.Height, op.Width) > longestFused {
		for ; b.first < b.images; b.first++ {
			r.plainBank(op, b)
		}
		return
	}
	for first := 0; first < images.Rows; first += op.Work.Rows {
		b.first = int32(first)
		r.fusedBank(op, b, min(op.Work.Rows, images.Rows-first))
	}
}

// sweep is how the lines along one axis are shared among blocks, whose threads hold eight values each.
type sweep struct{ length, lines, perBlock int }

func newSweep(length, lines, mostThreads int) sweep {
	s := sweep{length, lines, kernels.StripWidth}
	for s.perBlock > 4 && s.threads() > mostThreads {
		s.perBlock /= 2
	}
	return s
}

func (s sweep) threads() int { return s.perBlock * s.length / 8 }

// sweeps gives columns the largest blocks that shared memory allows, so that they read whole sectors.
// Rows do that anyway, and smaller blocks let some compute while others wait.
func sweeps(height, width int) (columns, rows sweep) {
	return newSweep(height, width, 576), newSweep(width, height, 288)
}

func fusedBankModule(height, width int) module {
	columns, rows := sweeps(height, width)
	return module{"filterbank_fused.cu", fmt.Sprintf("HEIGHT=%d WIDTH=%d COLUMNS=%d ROWS=%d", height, width, columns.perBlock, rows.perBlock)}
}

func (r *recorder) fusedBank(op kernels.FilterBank, b bank, images int) {
	m := fusedBankModule(op.Height, op.Width)
	columns, rows := sweeps(op.Height, op.Width)
	transform := func(kernel string, s sweep, pairs int) {
		r.launch(m, kernel, dim{X: images, Y: pairs, Z: s.lines / s.perBlock}, dim{X: s.threads()}, b)
	}
	middle := "shrink_rows"
	if op.X.Present() {
		transform("rows_in", rows, 1)
		transform("spread_columns", columns, 1)
	} else {
		middle = "load_rows"
	}
	if !op.Out.Present() {
		transform("store_rows", rows, op.Filters.Rows)
		return
	}
	transform(middle, rows, op.Filters.Rows)
	transform("gather_columns", columns, 1)
	transform("rows_out", rows, 1)
}

func (r *recorder) plainBank(op kernels.FilterBank, b bank) {
	m, pairs := module{"filterbank_plain.cu", fmt.Sprintf("HEIGHT=%d WIDTH=%d", op.Height, op.Width)}, op.Filters.Rows
	each := func(kernel string, planes int) {
		r.launch(m, kernel, dim{X: op.Height * op.Width / blockThreads, Y: planes}, dim{X: blockThreads}, b)
	}
	if op.X.Present() {
		each("image_in", 1)
		r.transformPlanes(op, pairs, pairs+1, nvidia.Forward)
		each("spread", pairs)
		r.transformPlanes(op, 0, pairs, nvidia.Inverse)
	}
	each("between", pairs)
	if op.Out.Present() {
		r.transformPlanes(op, 0, pairs, nvidia.Forward)
		each("gather", 1)
		r.transformPlanes(op, pairs, pairs+1, nvidia.Inverse)
		each("image_out", 1)
	}
}

// transformPlanes has cuFFT transform a range of the planes in op.Work.
func (r *recorder) transformPlanes(op kernels.FilterBank, from, to int, direction nvidia.Direction) {
	floats := 2 * op.Height * op.Width
	for i := from; i < to; i++ {
		plane := addressOf(op.Work.View(i*floats, 1, floats))
		r.calls = append(r.calls, func() (func() error, error) {
			plan, err := r.fourierPlan(op.Height, op.Width)
			return func() error { return plan.Run(plane, direction) }, err
		})
	}
}

func (d *Device) fourierPlan(height, width int) (*nvidia.Plan, error) {
	size := [2]int{height, width}
	if d.plans[size] == nil {
		fft, err := nvidia.LoadFFT()
		if err != nil {
			return nil, fmt.Errorf("a transform of %d x %d needs cuFFT: %w", height, width, err)
		}
		plan, err := fft.NewPlan(height, width, d.stream)
		if err != nil {
			return nil, err
		}
		d.plans[size] = plan
	}
	return d.plans[size], nil
}
