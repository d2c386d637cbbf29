package sensor

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/medley/medley/data/table"
)

func TestIOCAFollowsTheAdaptiveThreshold(t *testing.T) {
	rows := [][]float32{
		{0, 0, 0, 0},
		{2, 0, 0, 0},
		{10, 2, 0, 0}, // 0.196 of it is new, under 1/4
		{10, 0, 3, 0}, // 0.287
		{10, 5, 0, 0}, // 0.447, under 2/4
		{1, 0, 0, -1}, // 0.707
		{1, 1, 0, 0},  // 0.707, under 3/4
	}
	want := [][]float64{{1, 0, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, -1}}
	if diff := cmp.Diff(want, IOCA(slices.Values(rows), 4), cmpopts.EquateApprox(0, 1e-12)); diff != "" {
		t.Error(diff)
	}
	if got := IOCA(slices.Values(rows), 2); len(got) != 2 {
		t.Errorf("the limit of 2 gives %d", len(got))
	}
}

func TestIOCAFindsAPlantedDimension(t *testing.T) {
	for seed := range uint64(10) {
		random, rank := rand.New(rand.NewPCG(seed, 0)), 1+int(seed)
		normal := func(rows, cols int) *mat.Dense {
			m := mat.NewDense(rows, cols, nil)
			m.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, m)
			return m
		}
		var x mat.Dense
		x.Mul(normal(200, rank), normal(rank, 64))
		x.Apply(func(_, _ int, v float64) float64 { return v * (1 + 1e-4*random.NormFloat64()) }, &x)
		basis := IOCA(slices.Chunk(appendConverted([]float32{}, x.RawMatrix().Data), 64), 64)
		if len(basis) != rank {
			t.Fatalf("rank %d gives %d components", rank, len(basis))
		}
		for i, axis := range basis {
			for j, other := range basis[:i+1] {
				if dot := floats.Dot(axis, other); math.Abs(dot) > 1e-12 != (i == j) {
					t.Errorf("axes %d and %d have the product %g", i, j, dot)
				}
			}
		}
	}
}

func TestSplitKeepsGroupsWholeAndSpreadsClasses(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var rows []Row
		for group := range 40 {
			for range 1 + random.IntN(6) {
				rows = append(rows, Row{Group: fmt.Sprint(group), Label: fmt.Sprint(group < 5)})
			}
		}
		partOf, rare := split(rows, random), map[int]bool{}
		for i, row := range rows {
			if i > 0 && row.Group == rows[i-1].Group && partOf[i] != partOf[i-1] {
				t.Fatalf("seed %d: group %s is split", seed, row.Group)
			}
			if row.Label == "true" {
				rare[partOf[i]] = true
			}
		}
		if len(rare) != parts {
			t.Errorf("seed %d: the rare class is in %d parts", seed, len(rare))
		}
	}
}

func TestThinningSparesSmallClasses(t *testing.T) {
	rows := slices.Concat(slices.Repeat([]Row{{Label: "a"}}, 5000), slices.Repeat([]Row{{Label: "b"}}, 3))
	if _, _, counts := classesOf(thin(rows, 1000, rand.New(rand.NewPCG(0, 0)))); math.Abs(counts[0]-1000) > 100 || counts[1] != 3 {
		t.Errorf("the classes keep %v rows", counts)
	}
}

func TestCalibrationRecoversAPlantedSharpness(t *testing.T) {
	random, c := rand.New(rand.NewPCG(0, 0)), calibration{Priors: []float64{0.8, 0.2}}
	var trials []trial
	for range 5000 {
		score, class := 10*random.NormFloat64(), 1
		if random.Float64() < 1/(1+math.Exp(-0.2*score)/4) {
			class = 0
		}
		trials = append(trials, trial{[]float64{score, 0}, class, 1})
	}
	if c.fit(trials, len(trials)); math.Abs(c.Sharpness-0.2) > 0.02 {
		t.Errorf("the sharpness is %v, want 0.2", c.Sharpness)
	}
}

func TestRanksAndBridges(t *testing.T) {
	var ranks []float32
	for _, z := range []float32{-5, 0, 1, 2, 3.5, 9} {
		ranks = append(ranks, rank([]float32{0, 0, 0, 2, 4}, z))
	}
	nan := math.NaN()
	plain := scaling{settings: &settings{Source: Source{Schema: table.Schema{Channels: 2, Length: 4}}}, offsets: []float32{0, 7}, scales: []float32{1, 1}}
	bridged, err := plain.encode(Row{Values: []float64{nan, 1, nan, 4, nan, nan, nan, nan}})
	got := []any{ranks, bridged, err}
	want := []any{[]float32{0, 0.25, 0.625, 0.75, 0.9375, 1}, []float32{1, 1, 2.5, 4, 0, 0, 0, 0}, nil}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestKindFollowsTheColumns(t *testing.T) {
	var numbered, named []string
	for i := range 20 {
		numbered, named = append(numbered, fmt.Sprint("t", i)), append(named, fmt.Sprintf("%c1", 'a'+i))
	}
	for i, c := range []struct {
		schema table.Schema
		want   table.Kind
	}{
		{table.Schema{Channels: 1, Length: 20, Series: true}, table.Series},
		{table.Schema{Channels: 3, Length: 8, Series: true}, table.Series},
		{table.Schema{Channels: 1, Length: 4, Series: true}, table.Features},
		{table.Schema{Channels: 1, Length: 20, Columns: numbered}, table.Series},
		{table.Schema{Channels: 1, Length: 20, Columns: named}, table.Features},
	} {
		if got := c.schema.Kind(); got != c.want {
			t.Errorf("schema %d is a %s", i, got)
		}
	}
}
