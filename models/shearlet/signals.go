package shearlet

import (
	"context"
	"fmt"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// Thresholds of the wavelet's bands, in standard deviations of the noise in the band.
const hardWavelet, softWavelet = 3.3, 1.7

// batchSamples bounds the samples in a batch of signals.
const batchSamples = 1 << 20

type signalBatch struct {
	rows, length int
	soft         bool
}

func recordSignals(g *engine.Graph, b signalBatch) ports {
	p := newPorts(g, b.rows, b.length, b.length)
	engine.Emit(g, kernels.Recorder.WaveletShrink, kernels.WaveletShrink{Out: p.out.Tensor, X: p.in.Tensor, Threshold: p.level.Tensor, Soft: b.soft})
	return p
}

// Signals cleans, in place, signals of one length that lie end to end.
// The result for a signal does not depend on the others.
func (d *Denoiser) Signals(ctx context.Context, signals []float32, length int, options Options) error {
	if err := options.Validate(); err != nil || len(signals) == 0 {
		return err
	}
	if length < 1 || len(signals)%length != 0 {
		return fmt.Errorf("%d samples are not a whole number of signals of length %d", len(signals), length)
	}
	if err := checkSamples(signals, length); err != nil {
		return err
	}
	count, factor := len(signals)/length, hardWavelet
	if options.Soft {
		factor = softWavelet
	}
	step, p, err := d.signals.For(signalBatch{capacity(count, batchSamples/length), length, options.Soft})
	if err != nil {
		return err
	}
	offsets := make([]float32, count)
	return batches{
		step: step, ports: p, count: count,
		fill: func(i int, in []float32) float64 {
			signal := row(signals, i, length)
			offsets[i] = centre(in, signal, length)
			return factor * options.sigma(signal, SignalNoise)
		},
		drain: func(i int, out []float32) { restore(row(signals, i, length), out, offsets[i]) },
	}.run(ctx, d.device.Info().Queue)
}
