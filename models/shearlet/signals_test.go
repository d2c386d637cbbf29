package shearlet

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
)

func open(t testing.TB, device *engine.Device) *Denoiser {
	d := New(device)
	t.Cleanup(d.Close)
	return d
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noisy(clean []float32, sigma float64) []float32 {
	random, x := rand.New(rand.NewPCG(1, uint64(len(clean)))), slices.Clone(clean)
	for i := range x {
		x[i] += float32(sigma * random.NormFloat64())
	}
	return x
}

// distance returns the root mean square and the largest of the differences.
func distance(a, b []float32) (rms, largest float64) {
	for i := range a {
		d := float64(a[i] - b[i])
		rms, largest = rms+d*d, max(largest, math.Abs(d))
	}
	return math.Sqrt(rms / float64(len(a))), largest
}

// pulses is a slow wave with a sharp peak every 200 samples.
func pulses(length int) []float32 {
	x := make([]float32, length)
	for i := range x {
		x[i] = float32(math.Sin(float64(i)/40) + 4*math.Exp(-math.Pow(float64(i%200-100)/4, 2)))
	}
	return x
}

func TestSignalsLoseTheirNoiseAndNothingElse(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		d, clean := open(t, device), pulses(3000)
		for options, most := range map[Options]float64{{}: 0.11, {Soft: true}: 0.15, {Sigma: new(0.3)}: 0.11} {
			x := noisy(clean, 0.3)
			must(t, d.Signals(t.Context(), x, 1000, options))
			if left, _ := distance(x, clean); !(left < most) {
				t.Errorf("%+v leaves an error of %.3f from 0.3, want under %.2f", options, left, most)
			}
		}
		for _, length := range []int{1, 3, 250} {
			x := noisy(clean[:3*length], 1)
			got := slices.Clone(x)
			must(t, d.Signals(t.Context(), got, length, Options{Sigma: new(0.0)}))
			if _, worst := distance(got, x); !(worst < 1e-5) {
				t.Errorf("length %d comes back with an error of %g", length, worst)
			}
		}
	})
}

func TestMedianAgreesWithSorting(t *testing.T) {
	for n := 1; n < 200; n++ {
		x := noisy(make([]float32, n), 3)
		for i := range x[:n/2] {
			x[i] = float32(int(x[i])) // ties
		}
		if want := slices.Sorted(slices.Values(x))[n/2]; median(x) != want {
			t.Fatalf("the median of %d values is %g, want %g", n, median(x), want)
		}
	}
}

func TestAFastToneIsNotTakenForNoise(t *testing.T) {
	for _, period := range []float64{2.5, 4, 5} {
		tone := noisy(draw(1, 4096, func(_, x float64) float64 { return 10 * math.Sin(2*math.Pi*x/period) }), 0.5)
		if got, finest := SignalNoise(tone), finestNoise(tone); got > 0.6 || got < 0.4 || finest < 4 {
			t.Errorf("beside a tone of period %g, noise of 0.5 is put at %.2f, and at %.2f by the finest band", period, got, finest)
		}
	}
}

func TestStreamedBlocksJoinWithoutASeam(t *testing.T) {
	const samples, piece = 9000, 750
	d, x := plainCPU(t), slices.Concat(noisy(pulses(samples), 0.3), slices.Repeat([]float32{7}, samples), noisy(pulses(samples), 0.01))
	s, err := d.Stream(Channels{Count: 3, Samples: samples, Read: func(channel, start int, dst []float32) error {
		copy(dst, row(x, channel, samples)[start:])
		return nil
	}}, Options{Soft: true}) // a hard threshold can turn on the last bit
	must(t, err)
	s.length = 2000
	streamed := make([]float32, len(x))
	for start := 0; start < samples; start += piece {
		for channel := range 3 {
			must(t, s.Read(t.Context(), channel, start, row(streamed, channel, samples)[start:][:piece]))
		}
	}
	for channel, want := range []float64{0.3, 0, 0.01} {
		whole, sigma := row(x, channel, samples), float64(s.sigmas[channel])
		must(t, d.Signals(t.Context(), whole, samples, Options{Sigma: &sigma, Soft: true}))
		if _, worst := distance(whole, row(streamed, channel, samples)); !(worst < 1e-5) || math.Abs(sigma-want) > want/4 {
			t.Errorf("channel %d: noise of %g is put at %.3f, and blocks differ from the whole by %g", channel, want, sigma, worst)
		}
	}
}
