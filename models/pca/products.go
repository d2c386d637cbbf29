package pca

import (
	"context"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn/linalg"
)

// products adds up y' y over rows y: on a device, or without one on the host in float64.
type products struct {
	symmetric
	overlap
	step    *engine.Step
	x, live engine.Tensor
}

func (p *products) start(device *engine.Device, side, capacity int) (err error) {
	const mostValues = 1 << 24 // in one launch
	if err := p.allocate(device, side); err != nil || device == nil {
		return err
	}
	p.step, err = device.Record(engine.Inference, func(g *engine.Graph) {
		p.live = g.Input(engine.Scalar(kernels.I32))
		p.x = g.Input(kernels.Tensor{DType: kernels.F32, Rows: min(capacity, mostValues/side), Cols: side, Live: p.live.Buffer})
		p.emitScatter(g, p.x.Tensor)
	})
	return err
}

// add leaves its last launch running, while the caller reads more rows.
func (p *products) add(ctx context.Context, rows []float64) error {
	const hostRows = 2048
	p.terms += len(rows) / p.side
	capacity := p.x.Rows
	if p.device == nil {
		capacity = hostRows
	}
	for piece := range slices.Chunk(rows, capacity*p.side) {
		err := context.Cause(ctx)
		if p.device == nil {
			linalg.AddGram(p.lower, linalg.Transpose(piece, p.side), len(piece)/p.side)
		} else {
			err = p.launch(ctx, p.step, func(run *engine.Run) {
				run.Ints(p.live)[0] = int32(len(piece) / p.side)
				convert(run.Floats(p.x), piece)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func convert[To, From Number](dst []To, src []From) []To {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x)
	}
	return dst
}

func (p *products) finish() error {
	p.release()
	_, err := p.readDiagonal(0)
	return err
}

func (p *products) free() {
	if p.release(); p.step != nil {
		p.step.Free()
	}
	p.sums.Free()
}
