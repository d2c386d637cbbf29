package shearlet

import (
	"context"
	"fmt"
	"math"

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
			offsets[i] = mean(signal)
			for j, v := range signal {
				in[j] = v - offsets[i]
			}
			if !bridge(in, 1) {
				clear(in)
			}
			if options.Sigma != nil {
				return factor * *options.Sigma
			}
			return factor * SignalNoise(signal)
		},
		drain: func(i int, out []float32) { restore(row(signals, i, length), row(signals, i, length), out, offsets[i]) },
	}.run(ctx, d.device.Info().Queue)
}

// SignalNoise estimates the standard deviation of white noise in a signal, from the median size of
// the finest wavelet coefficients. It is zero if no four samples in a row are present.
func SignalNoise(signal []float32) float64 {
	const medianOfNormal = 0.6744897501960817
	sizes, taps := make([]float32, 0, len(signal)), kernels.WaveletHigh
	for ; len(signal) >= len(taps); signal = signal[1:] {
		// The taps add up to zero, so differences give the same sum without the offset's rounding.
		c := taps[1]*(signal[1]-signal[0]) + taps[2]*(signal[2]-signal[0]) + taps[3]*(signal[3]-signal[0])
		if !missing(c) {
			sizes = append(sizes, max(c, -c))
		}
	}
	if len(sizes) == 0 {
		return 0
	}
	return math.Sqrt2 * float64(median(sizes)) / medianOfNormal
}

// median reorders x by Hoare's selection, which is several times quicker than a sort.
func median(x []float32) float32 {
	middle := len(x) / 2
	for low, high := 0, len(x)-1; low < high; {
		pivot, i, j := x[middle], low, high
		for i <= j {
			for x[i] < pivot {
				i++
			}
			for x[j] > pivot {
				j--
			}
			if i <= j {
				x[i], x[j] = x[j], x[i]
				i, j = i+1, j-1
			}
		}
		if j < middle {
			low = i
		}
		if i > middle {
			high = j
		}
	}
	return x[middle]
}
