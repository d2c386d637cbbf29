package linalg

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
)

func TestSVDAgreesWithSciPy(t *testing.T) {
	var want struct {
		Matrix          terms.Matrix
		Values, Vectors []float64
	}
	if err := manifest.ReadJSON("testdata/svd.json", &want); err != nil {
		t.Fatal(err)
	}
	rank := len(want.Values)
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		got, err := TruncatedSVD(t.Context(), device, &want.Matrix, SVDOptions{Rank: rank})
		if err != nil {
			t.Fatal(err)
		}
		if !floats.EqualApprox(got.Values, want.Values, 1e-4) {
			t.Errorf("the values are %v, want %v", got.Values, want.Values)
		}
		cosines := Dots(Transpose(widen(got.Vectors), rank), Transpose(want.Vectors, rank), want.Matrix.Cols)
		for j := range rank {
			if cosine := math.Abs(cosines[j*rank+j]); !(math.Abs(cosine-1) < 1e-4) {
				t.Errorf("vector %d has a cosine of %v with SciPy's", j, cosine)
			}
		}
	})
}

// Repeated rows leave less rank than is asked for, and fading columns spread the values widely.
func TestSVDOfAwkwardMatrices(t *testing.T) {
	device := enginetest.CPU(t)
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows, cols, distinct, fade := 1+random.IntN(60), 1+random.IntN(60), 1+random.IntN(60), []float64{1, 1, 0.9, 0.5}[seed%4]
		a, full := &terms.Matrix{Cols: cols}, mat.NewDense(rows, cols, nil)
		for i := range rows {
			row := rand.New(rand.NewPCG(seed, uint64(i%distinct)))
			for j := range cols {
				if j == 0 || row.IntN(3) == 0 {
					x := float32(row.NormFloat64() * math.Pow(fade, float64(j)))
					a.Columns, a.Values = append(a.Columns, int32(j)), append(a.Values, x)
					full.Set(i, j, float64(x))
				}
			}
			a.AppendRow(nil, nil)
		}
		var exact mat.SVD
		exact.Factorize(full, mat.SVDNone)
		want, rank := exact.Values(nil), 1+random.IntN(70)
		got, err := TruncatedSVD(t.Context(), device, a, SVDOptions{Rank: rank, Tolerance: 1e-5, Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		found := append(slices.Clone(got.Values), make([]float64, 70)...)
		for j, value := range want[:min(rank, len(want))] {
			if len(got.Values) > len(want) || !(math.Abs(found[j]-value) <= 1e-3*value || value < 5e-3*want[0] && found[j] < 5e-3*want[0]) {
				t.Fatalf("seed %d: got %v, want %v", seed, got.Values, want)
			}
		}
	}
}

func TestSVDRefusesAndStops(t *testing.T) {
	device, a := enginetest.CPU(t), &terms.Matrix{}
	if _, err := TruncatedSVD(t.Context(), device, a, SVDOptions{Rank: 2}); err == nil {
		t.Error("an empty matrix was taken")
	}
	a.AppendCounts([]int32{0, 3})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := TruncatedSVD(ctx, device, a, SVDOptions{Rank: 2}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
