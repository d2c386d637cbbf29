package pca

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// Projector is a model on a device. It is safe for concurrent use.
type Projector struct {
	*Model
	numbers          *engine.Array
	forward, inverse kernels.Tensor // the axes, with scales and whitening folded in
	centre, bias     kernels.Tensor // the mean in float32, and what its rounding leaves of the components
	steps            *engine.Steps[stepKey, ports]
}

type stepKey struct {
	inverse  bool
	capacity int
}

type ports struct{ live, in, out engine.Tensor }

// NewProjector copies a model to a device. The model must not change afterwards.
func NewProjector(device *engine.Device, m *Model) (p *Projector, err error) {
	cols, count := m.Cols(), m.Count()
	numbers := make([]float32, 2*count*cols+cols+count)
	forward, inverse, centre, bias := numbers, numbers[count*cols:], numbers[2*count*cols:], numbers[2*count*cols+cols:]
	convert(centre, m.Mean)
	for k := range count {
		spread, left := m.spread(k), 0.0
		for j, x := range m.Axes[k*cols:][:cols] {
			factor := float64(x) / (m.Scale[j] * spread)
			forward[k*cols+j], inverse[j*count+k] = float32(factor), float32(float64(x)*m.Scale[j]*spread)
			left += (float64(centre[j]) - m.Mean[j]) * factor
		}
		bias[k] = float32(left)
	}
	p = &Projector{Model: m}
	if p.numbers, err = device.NewArray(kernels.F32, 1, len(numbers)); err != nil {
		return nil, err
	}
	p.forward, p.inverse = p.numbers.View(0, count, cols), p.numbers.View(count*cols, cols, count)
	p.centre, p.bias = p.numbers.View(2*count*cols, 1, cols), p.numbers.View(2*count*cols+cols, 1, count)
	p.steps = engine.NewSteps(device, engine.Inference, p.record)
	if err := device.Write(p.numbers.Tensor, raw.Bytes(numbers)); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close frees the device's memory.
func (p *Projector) Close() {
	p.steps.Free()
	p.numbers.Free()
}

// Emit adds to a step the transform of x, rows that are on the device already.
func (p *Projector) Emit(g *engine.Graph, out, x kernels.Tensor) {
	engine.Emit(g, kernels.Recorder.Project, kernels.Project{Out: out, X: x, Axes: p.forward, Centre: p.centre, Bias: p.bias})
}

// record leaves the mean to the host, which has it in float64.
func (p *Projector) record(g *engine.Graph, key stepKey) (io ports) {
	axes := p.forward
	if key.inverse {
		axes = p.inverse
	}
	io.live = g.Input(engine.Scalar(kernels.I32))
	io.in = g.Input(kernels.Tensor{DType: kernels.F32, Rows: key.capacity, Cols: axes.Cols, Live: io.live.Buffer})
	io.out = g.Output(engine.Tensor{Tensor: g.Temporary(engine.Shape(io.in.Tensor, axes.Rows, kernels.F32))})
	engine.Emit(g, kernels.Recorder.Project, kernels.Project{Out: io.out.Tensor, X: io.in.Tensor, Axes: axes})
	return io
}

// Transform returns the components of rows that are laid end to end.
func (p *Projector) Transform(ctx context.Context, rows []float32) ([]float32, error) {
	return apply(ctx, p, rows, false)
}

// Transform64 is Transform for rows whose mean would swamp their spread in float32.
func (p *Projector) Transform64(ctx context.Context, rows []float64) ([]float32, error) {
	return apply(ctx, p, rows, false)
}

// Inverse returns the rows that have the given components, and nothing outside them.
func (p *Projector) Inverse(ctx context.Context, components []float32) ([]float64, error) {
	centred, err := apply(ctx, p, components, true)
	rows := convert(make([]float64, len(centred)), centred)
	for row := range slices.Chunk(rows, p.Cols()) {
		floats.Add(row, p.Mean)
	}
	return rows, err
}

// BatchRows is the number of rows that one launch takes at most.
func (p *Projector) BatchRows() int {
	const batchValues = 1 << 20
	return max(1<<bits.Len(uint(batchValues/p.Cols()))/2, 1)
}

// OverflowError lists the rows, counted from 0, whose results are not finite. The results of the
// other rows come with it.
type OverflowError struct{ Rows []int }

func (e *OverflowError) Error() string {
	return fmt.Sprintf("row %d has a value that is missing or too large", e.Rows[0]+1)
}

func apply[T Number](ctx context.Context, p *Projector, rows []T, inverse bool) ([]float32, error) {
	centre, width := p.Mean, p.Count()
	if inverse {
		centre, width = make([]float64, p.Count()), p.Cols()
	}
	cols := len(centre)
	if len(rows)%cols != 0 {
		return nil, fmt.Errorf("%d values do not make rows of %d columns", len(rows), cols)
	}
	results := make([]float32, 0, len(rows)/cols*width)
	for batch := range slices.Chunk(rows, p.BatchRows()*cols) {
		count := len(batch) / cols
		step, io, err := p.steps.For(stepKey{inverse, 1 << bits.Len(uint(count-1))})
		if err != nil {
			return nil, err
		}
		run, err := step.Launch(func(run *engine.Run) {
			run.Ints(io.live)[0] = int32(count)
			in := run.Floats(io.in)
			for i := range count {
				from, to := batch[i*cols:][:cols], in[i*cols:][:cols]
				for j, mean := range centre {
					to[j] = float32(float64(from[j]) - mean)
				}
			}
		})
		if err != nil {
			return nil, err
		}
		if err = run.Wait(); err == nil {
			results, err = append(results, run.Floats(io.out)[:count*width]...), context.Cause(ctx)
		}
		if run.Release(); err != nil {
			return nil, err
		}
	}
	var bad []int
	for i := range len(results) / width {
		if !allFinite(results[i*width:][:width]) {
			bad = append(bad, i)
		}
	}
	if bad != nil {
		return results, &OverflowError{bad}
	}
	return results, nil
}
