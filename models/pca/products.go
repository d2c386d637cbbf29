package pca

import (
	"context"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn/linalg"
)

// products adds up y' y over rows y: on a device, or without one on the host in float64.
type products struct {
	symmetric
	sums     *engine.Array // the products, the totals, and zeros that serve as the centre
	step     *engine.Step
	x, live  engine.Tensor
	inFlight *engine.Run
}

func (p *products) start(device *engine.Device, side, capacity int) (err error) {
	const mostValues = 1 << 24 // in one launch
	p.symmetric = symmetric{side: side, lower: make([]float64, side*side), device: device}
	if device == nil {
		return nil
	}
	if p.sums, err = device.NewArray(kernels.F64, side+2, side); err != nil {
		return err
	}
	p.step, err = device.Record(engine.Inference, func(g *engine.Graph) {
		p.live = g.Input(engine.Scalar(kernels.I32))
		p.x = g.Input(kernels.Tensor{DType: kernels.F32, Rows: min(capacity, mostValues/side), Cols: side, Live: p.live.Buffer})
		zeros := p.sums.View((side+1)*side, 1, side)
		zeros.DType = kernels.F32
		engine.Emit(g, kernels.Recorder.Scatter, kernels.Scatter{
			Products: p.sums.View(0, side, side), Totals: p.sums.View(side*side, 1, side), X: p.x.Tensor, Centre: zeros,
		})
	})
	return err
}

// add leaves its last launch running, while the caller reads more rows.
func (p *products) add(ctx context.Context, rows []float64) error {
	const hostRows = 2048
	capacity := p.x.Rows
	if p.device == nil {
		capacity = hostRows
	}
	for piece := range slices.Chunk(rows, capacity*p.side) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if p.device == nil {
			linalg.AddGram(p.lower, linalg.Transpose(piece, p.side), len(piece)/p.side)
			continue
		}
		run, err := p.step.Launch(func(run *engine.Run) {
			run.Ints(p.live)[0] = int32(len(piece) / p.side)
			convert(run.Floats(p.x), piece)
		})
		if err != nil {
			return err
		}
		p.release()
		p.inFlight = run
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

func (p *products) release() {
	if p.inFlight != nil {
		p.inFlight.Release()
		p.inFlight = nil
	}
}

// read returns the sums and frees the device's memory.
func (p *products) read() (_ symmetric, err error) {
	defer p.free()
	if p.device != nil {
		err = p.device.Read(raw.Bytes(p.lower), p.sums.Tensor)
	}
	return p.symmetric, err
}

func (p *products) free() {
	if p.release(); p.step != nil {
		p.step.Free()
	}
	p.sums.Free()
}
