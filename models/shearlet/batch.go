package shearlet

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/parallel"
	"github.com/medley/medley/kernels"
)

// ports are a step's tensors. Each has a row for a signal or an image.
type ports struct{ live, in, level, out engine.Tensor }

func newPorts(g *engine.Graph, rows, inCols, outCols int) (p ports) {
	p.live = g.Input(engine.Scalar(kernels.I32))
	p.in = g.Input(kernels.Tensor{DType: kernels.F32, Rows: rows, Cols: inCols, Live: p.live.Buffer})
	p.level = g.Input(engine.Shape(p.in.Tensor, 1, kernels.F32))
	p.out = g.Output(engine.Tensor{Tensor: g.Temporary(engine.Shape(p.in.Tensor, outCols, kernels.F32))})
	return p
}

// capacity returns the rows of a step for count items: a power of two, so that few are recorded.
func capacity(count, most int) int { return min(1<<bits.Len(uint(count-1)), max(most, 1)) }

// batches is work on numbered items. Its functions are called from many goroutines.
type batches struct {
	step  *engine.Step
	ports ports
	count int
	fill  func(item int, in []float32) (level float64)
	drain func(item int, out []float32)
}

// run passes every item through the step, and keeps up to queue batches in flight.
func (b batches) run(ctx context.Context, queue int) error {
	p, rows := b.ports, b.ports.in.Rows
	var flying []*engine.Run
	defer func() {
		for _, run := range flying {
			run.Release()
		}
	}()
	for launched, drained := 0, 0; drained < b.count; {
		if launched < b.count && len(flying) < queue {
			run, err := b.step.Launch(func(run *engine.Run) {
				in, levels, live := run.Floats(p.in), run.Floats(p.level), min(rows, b.count-launched)
				run.Ints(p.live)[0] = int32(live)
				parallel.Each(live, func(i int) { levels[i] = float32(b.fill(launched+i, row(in, i, p.in.Cols))) })
			})
			if err != nil {
				return err
			}
			flying, launched = append(flying, run), launched+rows
			continue
		}
		if err := cmp.Or(flying[0].Wait(), context.Cause(ctx)); err != nil {
			return err
		}
		out := flying[0].Floats(p.out)
		parallel.Each(min(rows, b.count-drained), func(i int) { b.drain(drained+i, row(out, i, p.out.Cols)) })
		flying[0].Release()
		flying, drained = flying[1:], drained+rows
	}
	return nil
}

func row(values []float32, i, length int) []float32 { return values[i*length:][:length] }
