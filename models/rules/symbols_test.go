package rules

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"

	"github.com/medley/medley/engine"
)

func TestCutsAreThoseOfSAX(t *testing.T) {
	// The table of Lin et al., for values with a mean of 0 and a deviation of 1.
	for levels, want := range map[int]Cuts{2: {0}, 3: {-0.43, 0.43}, 4: {-0.67, 0, 0.67}, 5: {-0.84, -0.25, 0.25, 0.84}} {
		if diff := cmp.Diff(want, NewCuts([]float64{-1, math.NaN(), 1}, levels), cmpopts.EquateApprox(0, 0.005)); diff != "" {
			t.Error(diff)
		}
	}
	cuts := NewCuts([]float64{1e9 - 1, 1e9 + 1}, 4)
	if got := []int{cuts.Level(1e9 - 1), cuts.Level(1e9), cuts.Level(math.NaN())}; !slices.Equal(got, []int{0, 2, -1}) {
		t.Errorf("the levels are %v", got)
	}
	if cuts := NewCuts([]float64{0.1, 0.1, 0.1}, 3); cuts.Level(0.1) != -1 {
		t.Errorf("a constant has the cuts %v", cuts)
	}
}

func TestSegments(t *testing.T) {
	nan := math.NaN()
	for length, want := range map[float64][]float64{
		2:   {2, 5, nan},
		3:   {3, nan},
		2.5: {3, nan},
		0.5: {1, 1, 3, 3, 5, 5, nan, nan, nan, nan, nan, nan, 9, 9},
	} {
		s := Segments{Samples: length}
		for _, sample := range []float64{1, 3, 5, nan, nan, nan, 9} {
			s.Add(sample)
		}
		if diff := cmp.Diff(want, s.Means, cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("segments of %v: %s", length, diff)
		}
	}
}

func TestFuseCancelsSharedNoiseAndInventsNothing(t *testing.T) {
	device, err := engine.Open(engine.Options{Device: "cpu"})
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close() //nolint:errcheck // a test's
	const copies, own, empty = 6, 6, 7
	random, source, channels := rand.New(rand.NewPCG(1, 1)), []float64{}, make([][]float64, 8)
	for range 2000 {
		source = append(source, 2*random.NormFloat64())
		for c := range channels {
			signal := map[bool]float64{true: source[len(source)-1]}[c < copies] + map[bool]float64{true: 2 * random.NormFloat64()}[c == own]
			channels[c] = append(channels[c], signal+random.NormFloat64())
		}
	}
	channels[1][0] = math.NaN()
	noise, first := slices.Clone(channels[empty]), channels[0][0]
	kept, err := Fuse(t.Context(), device, channels, slices.Repeat([]float64{1}, len(channels)), 0)
	if kept != 2 || err != nil {
		t.Fatalf("kept %d components: %v", kept, err)
	}
	if got := stat.Correlation(channels[0], source, nil); got < 0.97 { // 0.89 before
		t.Errorf("a copy's correlation with the source is %v", got)
	}
	if got := stat.Correlation(channels[own], source, nil); math.Abs(got) > 0.1 || !slices.Equal(noise, channels[empty]) || channels[0][0] != first {
		t.Errorf("an unrelated channel's correlation is %v, or plain noise or a row with a gap has changed", got)
	}
}
