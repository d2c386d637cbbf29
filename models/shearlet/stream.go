package shearlet

import (
	"context"
	"slices"

	"github.com/medley/medley/internal/samples"
)

const (
	// streamMargin is how far a block reaches into its neighbours. It is more than the wavelet's
	// reach, so a signal's blocks join as if they were one.
	streamMargin = 128
	// A channel's noise is the median of the estimates from up to noiseStretches parts of it.
	noiseStretches, stretchSamples = 64, 4096
)

// Channels are signals of one length and rate that may be too long for memory.
type Channels struct {
	Count, Samples int
	// Read fills dst with a channel's samples from start on.
	Read func(channel, start int, dst []float32) error
	// Panel has them cleaned together, as an image of channels by time, and not one by one.
	Panel bool
}

// Stream cleans channels in overlapping blocks. It is not safe for concurrent use.
type Stream struct {
	denoiser *Denoiser
	channels Channels
	soft     bool
	sigmas   []float32
	noisy    []int // the channels that have noise to remove
	length   int   // of a block

	from, to int       // the samples that are ready
	cleaned  []float32 // those of each noisy channel, with their margins, in units of its sigma
}

// Stream fixes each channel's noise level, for which it may read parts from all over the channel.
func (d *Denoiser) Stream(channels Channels, options Options) (*Stream, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	s := &Stream{denoiser: d, channels: channels, soft: options.Soft, length: max(batchSamples/max(channels.Count, 1)-2*streamMargin, 8*streamMargin)}
	for c := range channels.Count {
		sigma, err := channels.noise(c, options)
		if err != nil {
			return nil, err
		}
		if s.sigmas = append(s.sigmas, float32(sigma)); s.sigmas[c] > 0 {
			s.noisy = append(s.noisy, c)
		}
	}
	return s, nil
}

// Noise returns the standard deviation of a channel's noise, which is zero if it has none to remove.
func (s *Stream) Noise(channel int) float64 { return float64(s.sigmas[channel]) }

// noise passes over stretches that are flat or missing, as when a lead is off.
func (c Channels) noise(channel int, options Options) (float64, error) {
	if options.Sigma != nil {
		return *options.Sigma, nil
	}
	var estimates []float32
	varied := false
	stretch, count := make([]float32, min(c.Samples, stretchSamples)), min(ceilDiv(c.Samples, stretchSamples), noiseStretches)
	for i := range count {
		if err := c.Read(channel, i*(c.Samples-len(stretch))/max(count-1, 1), stretch); err != nil {
			return 0, err
		}
		if sigma := SignalNoise(stretch); sigma > 0 {
			estimates = append(estimates, float32(sigma))
		}
		varied = varied || varies(stretch)
	}
	if varied && estimates == nil {
		options.countUnmeasured()
	}
	return float64(samples.Median(estimates)), nil
}

// Read fills dst with a channel's cleaned samples from start on. It is quickest if all the channels
// move forward together.
func (s *Stream) Read(ctx context.Context, channel, start int, dst []float32) error {
	index, noisy := slices.BinarySearch(s.noisy, channel)
	if !noisy {
		return s.channels.Read(channel, start, dst)
	}
	if start < s.from || start+len(dst) > s.to {
		if err := s.clean(ctx, start, min(start+max(s.length, len(dst)), s.channels.Samples)); err != nil {
			return err
		}
	}
	ready := row(s.cleaned, index, len(s.cleaned)/len(s.noisy))[start-max(s.from-streamMargin, 0):]
	for i := range dst {
		dst[i] = ready[i] * s.sigmas[channel]
	}
	return nil
}

// clean scales every channel to the same noise, so that one threshold serves all.
func (s *Stream) clean(ctx context.Context, from, to int) (err error) {
	first := max(from-streamMargin, 0)
	width := min(to+streamMargin, s.channels.Samples) - first
	s.from, s.to, s.cleaned = 0, 0, slices.Grow(s.cleaned[:0], len(s.noisy)*width)[:len(s.noisy)*width]
	for i, c := range s.noisy {
		signal := row(s.cleaned, i, width)
		if err := s.channels.Read(c, first, signal); err != nil {
			return err
		}
		for j := range signal {
			signal[j] /= s.sigmas[c]
		}
	}
	if options := (Options{Sigma: new(1.0), Soft: s.soft}); s.channels.Panel {
		err = s.denoiser.Images(ctx, s.cleaned, len(s.noisy), width, options)
	} else {
		err = s.denoiser.Signals(ctx, s.cleaned, width, options)
	}
	if err == nil {
		s.from, s.to = from, to
	}
	return err
}
