package samples

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMedianAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := 1; n < 200; n++ {
		x := make([]float64, n)
		for i := range x {
			if x[i] = 3 * random.NormFloat64(); i < n/2 {
				x[i] = math.Round(x[i]) // ties
			}
		}
		if want := slices.Sorted(slices.Values(x))[n/2]; Median(x) != want {
			t.Fatalf("the median of %d values is %g, want %g", n, Median(x), want)
		}
	}
}

func TestBridgeDrawsLinesAndHoldsTheEnds(t *testing.T) {
	nan := float32(math.NaN())
	x := []float32{nan, 1, nan, nan, 4, nan}
	if Bridge(x, 1); !slices.Equal(x, []float32{1, 1, 2, 3, 4, 4}) {
		t.Error(x)
	}
}

func TestTypicalSeesPastAMask(t *testing.T) {
	x := slices.Repeat([]float64{-1e9}, 1000)
	for i := 800; i < len(x); i++ {
		x[i] = 100 + math.Sin(float64(i))
	}
	if centre, spread := Typical(x); math.Abs(centre-100) > 1 || spread <= 0 || spread > 2 {
		t.Errorf("got %g and %g", centre, spread)
	}
}
