package cluster

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
)

func mustFit(t *testing.T, device *engine.Device, x []float32, cols int, options Options) *Result {
	t.Helper()
	r, err := Fit(t.Context(), device, x, cols, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// blobs has unit spread about each centre, and that many rows for each, in order.
func blobs(seed uint64, centres [][2]float32, sizes ...int) (x []float32, classOf []int) {
	random := rand.New(rand.NewPCG(seed, 0))
	for k, centre := range centres {
		for range sizes[k] {
			x, classOf = append(x, centre[0]+float32(random.NormFloat64()), centre[1]+float32(random.NormFloat64())), append(classOf, k)
		}
	}
	return x, classOf
}

func TestAgreesWithScikitLearnAndScikitFuzzy(t *testing.T) {
	var want struct {
		X, Start, HardCentres, FuzzyCentres, Memberships []float32
		Nearest                                          []int32
		Inertia                                          []float64
	}
	if err := manifest.ReadJSON("testdata/reference.json", &want); err != nil {
		t.Fatal(err)
	}
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		hard := mustFit(t, device, want.X, 3, Options{Start: want.Start, Tolerance: 1e-9})
		got := []any{hard.Centres, hard.Nearest, hard.Objective[len(hard.Objective)-1]}
		if diff := cmp.Diff([]any{want.HardCentres, want.Nearest, want.Inertia[0]}, got, cmpopts.EquateApprox(1e-5, 1e-5)); diff != "" {
			t.Error("k-means:", diff)
		}
		fuzzy := mustFit(t, device, want.X, 3, Options{Start: want.Start, Fuzziness: 2, Tolerance: 1e-9, Memberships: true})
		if diff := cmp.Diff([]any{want.FuzzyCentres, want.Memberships}, []any{fuzzy.Centres, fuzzy.Memberships}, cmpopts.EquateApprox(0, 5e-3)); diff != "" {
			t.Error("fuzzy c-means:", diff)
		}
		if curve := fuzzy.RDV(); curve[0] < 0.1 || slices.Min(curve) != 0 || curve[len(curve)-1] > 1e-6 {
			t.Errorf("the RDV curve is %v", curve)
		}
		again, err := Assign(t.Context(), device, want.X[:6], 3, Options{Start: hard.Centres})
		if err != nil || !slices.Equal(again.Nearest, hard.Nearest[:2]) || !slices.Equal(again.Centres, hard.Centres) {
			t.Errorf("Assign gives %+v, %v", again, err)
		}
	})
}

func TestFindsPlantedClustersFarFromTheOrigin(t *testing.T) {
	device := enginetest.CPU(t)
	for seed := range uint64(20) {
		x, classOf := blobs(seed, [][2]float32{{1e5, 0}, {1e5 + 30, 0}, {1e5, 30}, {1e5 + 30, 30}}, 200, 50, 50, 10)
		r := mustFit(t, device, x, 2, Options{Clusters: 4, Fuzziness: float64(1 + seed%2), Seed: seed})
		for i := range len(classOf) - 1 {
			if (classOf[i] == classOf[i+1]) != (r.Nearest[i] == r.Nearest[i+1]) {
				t.Fatalf("seed %d: rows %d and %d are wrongly together or apart", seed, i, i+1)
			}
		}
		for i, j := range r.Objective[1:] {
			if j > r.Objective[i]*(1+1e-5) {
				t.Errorf("seed %d: the objective rises: %v", seed, r.Objective)
			}
		}
	}
}

func TestManyRowsGiveTheSameBytesOnAnyThreads(t *testing.T) {
	x, _ := blobs(1, [][2]float32{{0, 0}, {20, 0}}, chunkRows, 5000)
	options := Options{Start: []float32{1, 1, 19, 1}}
	one := mustFit(t, enginetest.Open(t, engine.Options{Device: "cpu", Threads: 1}), x, 2, options)
	three := mustFit(t, enginetest.Open(t, engine.Options{Device: "cpu", Threads: 3}), x, 2, options)
	if !slices.Equal(one.Centres, three.Centres) || !slices.Equal(one.Objective, three.Objective) {
		t.Error("the threads change the result")
	}
	if diff := cmp.Diff([]float32{0, 0, 20, 0}, one.Centres, cmpopts.EquateApprox(0, 0.05)); diff != "" || one.Nearest[len(one.Nearest)-1] != 1 {
		t.Error("the second chunk is lost:", diff)
	}
}

func TestEmptyClustersAndEqualRows(t *testing.T) {
	device := enginetest.CPU(t)
	r := mustFit(t, device, []float32{0, 1, 10, 11}, 1, Options{Start: []float32{5, 1000}})
	if slices.Sort(r.Centres); !slices.Equal(r.Centres, []float32{0.5, 10.5}) {
		t.Errorf("the centres are %v", r.Centres)
	}
	r = mustFit(t, device, []float32{7, 7, 7, 7}, 1, Options{Clusters: 2, Fuzziness: 2, Memberships: true})
	if weights := r.Reliability([]int{0, 0, 1, 1}); !slices.Equal(weights, []float64{1, 1, 1, 1}) || slices.Max(r.RDV()) != 0 {
		t.Errorf("equal rows have the weights %v and the curve %v", weights, r.RDV())
	}
}

func TestRefusals(t *testing.T) {
	device := enginetest.CPU(t)
	for want, x := range map[string][]float32{
		"column 2 has a missing": {1, float32(math.NaN()), 2, 3},
		"not finite":             {1e30, 0, -1e30, 0, 0, 1e30},
		"2 clusters of 1 rows":   {1, 2},
		"as rows of 2":           {1, 2, 3},
	} {
		if _, err := Fit(t.Context(), device, x, 2, Options{Clusters: 2}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(ctx, device, []float32{1, 2}, 1, Options{Clusters: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestReliabilitySinksEachKindOfOutlierAndKeepsARareClass(t *testing.T) {
	x, classOf := blobs(3, [][2]float32{{0, 0}, {20, 0}, {0, 20}, {-40, -40}, {7, 0}}, 100, 100, 2, 1, 1)
	const mislabelled, rare, isolated, far = 0, 200, 202, 203
	classOf[mislabelled], classOf[isolated], classOf[far] = 1, 0, 0
	for _, fuzziness := range []float64{1, 2} {
		options := Options{Start: []float32{0, 0, 20, 0, 0, 20, -40, -40}, Fuzziness: fuzziness, Memberships: true}
		weights := mustFit(t, enginetest.CPU(t), x, 2, options).Reliability(classOf)
		for name, row := range map[string]int{"mislabelled": mislabelled, "isolated": isolated, "far": far} {
			if weights[row] > 0.2 {
				t.Errorf("fuzziness %v: the %s row weighs %.2f", fuzziness, name, weights[row])
			}
		}
		if own := weights[rare:isolated]; math.Abs(floats.Sum(own)-2) > 1e-9 || slices.Min(own) < 0.8 {
			t.Errorf("fuzziness %v: the rare class weighs %v", fuzziness, own)
		}
	}
}

func BenchmarkPassOverAMillionRows(b *testing.B) {
	const rows, cols, clusters = 1 << 20, 10, 500
	device, x := enginetest.Open(b, engine.Options{}), make([]float32, rows*cols)
	random := rand.New(rand.NewPCG(0, 0))
	for i := range x {
		x[i] = random.Float32()
	}
	for b.Loop() {
		if _, err := Assign(b.Context(), device, x, cols, Options{Start: x[:clusters*cols]}); err != nil {
			b.Fatal(err)
		}
	}
}
