package pca

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/nn/linalg"
	"github.com/medley/medley/progress"
)

// recipe is a table of a few factors and noise, as scripts/fixtures/pca.py builds it.
type recipe struct {
	Rows, Cols         int
	Mean, Decay, Noise float64
}

func uniform(counter int) float64 {
	x := uint64(counter) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64(x>>11)/(1<<53) - 0.5
}

func (r recipe) table() Rows[float64] {
	const factors = 6
	values := make([]float64, r.Rows*r.Cols)
	for n := range values {
		i, j, x, strength := n/r.Cols, n%r.Cols, r.Noise*uniform(3<<40+n), 1.0
		for k := range factors {
			x += strength * uniform(1<<40+i*factors+k) * uniform(2<<40+k*r.Cols+j)
			strength *= r.Decay
		}
		values[n] = x*float64(1+j%3) + r.Mean
	}
	return Rows[float64]{Values: values, Cols: r.Cols}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func widen(x []float32) []float64 { return convert(make([]float64, len(x)), x) }

func worstRatio(got, want []float64) (worst float64) {
	for i := range want {
		worst = max(worst, math.Abs(got[i]/want[i]-1))
	}
	return worst
}

// angle bounds the sine of the largest angle between two sets of orthonormal rows.
func angle(a, b []float64, cols int) float64 {
	within := linalg.Dots(linalg.Dots(a, b, cols), linalg.Transpose(b, cols), len(b)/cols)
	return floats.Distance(a, within, 2)
}

func checkAgreement(t *testing.T, got *Model, variances, axes []float64) {
	t.Helper()
	if got.Count() != len(variances) {
		t.Fatalf("%d components, want %d", got.Count(), len(variances))
	}
	ratio, sine := worstRatio(got.Variances, variances), angle(widen(got.Axes), axes, got.Cols())
	if t.Logf("variances off by %.1e, subspace by %.1e", ratio, sine); !(ratio < 1e-4 && sine < 1e-3) {
		t.Fail()
	}
}

func TestAgreesWithScikitLearn(t *testing.T) {
	var cases []struct {
		recipe
		Options
		Name                           string
		Variances, Shares, Axes, First []float64
	}
	if err := manifest.ReadJSON("testdata/sklearn.json", &cases); err != nil {
		t.Fatal(err)
	}
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		for _, c := range cases {
			t.Run(c.Name, func(t *testing.T) {
				table, again := c.table(), false
				c.Report = progress.Reporter{OnNote: func(string) { again = true }}
				m := must(Fit(t.Context(), device, table, c.Options))(t)
				checkAgreement(t, m, c.Variances, c.Axes)
				if again != (c.Name == "faint") {
					t.Errorf("a second pass in float64: %t", again)
				}
				if !floats.EqualApprox(widen(m.Axes), c.Axes, 1e-3) || worstRatio(m.Shares(), c.Shares) > 1e-4 {
					t.Error("the signs or the shares differ")
				}
				p := must(NewProjector(device, m))(t)
				defer p.Close()
				first := widen(must(p.Transform64(t.Context(), table.Values[:c.Cols]))(t))
				if !floats.EqualApprox(first, c.First, 1e-4*slices.Max(append(c.First, -slices.Min(c.First)))) {
					t.Errorf("the first row has the components %v, want %v", first, c.First)
				}
			})
		}
	})
}
