package recording

import (
	"context"
	"fmt"
	"iter"
	"math"
	"time"
)

// Beat is an annotated heartbeat with the samples around it.
type Beat struct {
	Annotation
	Class string // AAMI's: N, S, V, F or Q
	// Window has each channel's values at its own rate, and belongs to the caller. Past the
	// recording's ends, the first or last value is repeated. A missing sample is NaN.
	Window [][]float32
}

var aamiClasses = map[string]string{
	"N": "N", "L": "N", "R": "N", "B": "N", "e": "N", "j": "N",
	"A": "S", "a": "S", "J": "S", "S": "S", "n": "S",
	"V": "V", "E": "V", "r": "V",
	"F": "F",
	"/": "Q", "f": "Q", "Q": "Q", "?": "Q",
}

// Class returns the AAMI class of a beat's symbol, and "" for a symbol that marks no beat.
func Class(symbol string) string { return aamiClasses[symbol] }

// Beats streams the annotated beats that lie within the recording. In each channel, the beat is at
// sample round(before × rate) of a window of that many plus round(after × rate) samples.
func (r *Recording) Beats(ctx context.Context, before, after time.Duration) iter.Seq2[Beat, error] {
	return func(yield func(Beat, error) bool) {
		if before < 0 || after <= 0 {
			yield(Beat{}, fmt.Errorf("a window from %v before a beat to %v after it does not hold the beat", before, after))
			return
		}
		for _, a := range r.Annotations {
			outside := func(c Channel) bool { return a.Time < 0 || math.Round(a.Time*c.Rate) >= float64(c.Samples) }
			if Class(a.Symbol) == "" || len(r.Channels) == 0 || outside(r.Channels[0]) {
				continue
			}
			beat, err := Beat{a, Class(a.Symbol), make([][]float32, len(r.Channels))}, ctx.Err()
			for i := 0; i < len(r.Channels) && err == nil; i++ {
				beat.Window[i], err = r.window(i, a.Time, before, after)
			}
			if !yield(beat, err) || err != nil {
				return
			}
		}
	}
}

const maxWindowSamples = 1 << 24

func (r *Recording) window(channel int, at float64, before, after time.Duration) ([]float32, error) {
	c := &r.Channels[channel]
	if (before.Seconds()+after.Seconds())*c.Rate > maxWindowSamples {
		return nil, fmt.Errorf("%s: a beat's window in channel %d is over the limit of %d samples", r.Path, channel+1, maxWindowSamples)
	}
	samples := func(seconds float64) int { return int(math.Round(seconds * c.Rate)) }
	lead := samples(before.Seconds())
	window := make([]float32, lead+max(1, samples(after.Seconds())))
	start := min(samples(at), c.Samples-1) - lead
	from, to := max(0, -start), min(len(window), c.Samples-start)
	if err := r.Read(channel, start+from, window[from:to]); err != nil {
		return nil, err
	}
	for i := range window {
		window[i] = window[max(from, min(to-1, i))]
	}
	return window, nil
}
