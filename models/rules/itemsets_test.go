package rules

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/medley/medley/data/basket"
	"github.com/medley/medley/data/input"
)

func transactionsOf(rows [][]string) *Transactions {
	t := &Transactions{}
	for _, row := range rows {
		t.Add(row, About{})
	}
	t.SortItems()
	return t
}

// randomRows has items of all densities, some of which follow others, so that many are perfect.
func randomRows(random *rand.Rand, count, items int, density float64) [][]string {
	rows := make([][]string, count)
	for item := 1; item <= items; item++ {
		share, follows := random.Float64()*density*2, random.IntN(6) == 0
		for i, row := range rows {
			if random.Float64() < share || follows && slices.Contains(row, strconv.Itoa(item-1)) {
				rows[i] = append(row, strconv.Itoa(item))
			}
		}
	}
	return rows
}

func rowsWith(rows [][]string, items ...string) [][]string {
	return slices.DeleteFunc(slices.Clone(rows), func(row []string) bool {
		return slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(row, item) })
	})
}

// plainItemsets tries every item on every frequent set, and counts by looking at the rows.
func plainItemsets(rows [][]string, items, least, maxSize int) (sets []Itemset) {
	var extend func(set []string, within [][]string, from int)
	extend = func(set []string, within [][]string, from int) {
		for item := from; item <= items && (maxSize == 0 || len(set) < maxSize); item++ {
			if with := rowsWith(within, strconv.Itoa(item)); len(with) >= least {
				longer := append(slices.Clone(set), strconv.Itoa(item))
				sets = append(sets, Itemset{longer, len(with), float64(len(with)) / float64(len(rows))})
				extend(longer, with, item+1)
			}
		}
	}
	extend(nil, rows, 1)
	slices.SortStableFunc(sets, func(a, b Itemset) int { return len(a.Items) - len(b.Items) })
	return sets
}

func TestItemsetsEqualBruteForce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range 90 {
		runtime.GOMAXPROCS(1 + seed%4)
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		shape := []struct {
			rows, items, least, maxSize int
			density                     float64
		}{
			{1 + random.IntN(20), 1 + random.IntN(11), 1, random.IntN(4), 0.6},
			{30, 9, 1 + random.IntN(9), 0, 0.6},
			{50, 24, 12, 3 * random.IntN(3), 0.35},
			{60, 110, 5, 0, 0.08},
			{20, 20, 1 + random.IntN(20), 1 + random.IntN(3), 0.8},
		}[seed%5]
		if seed < 2 { // trees above an item that are wide themselves
			shape.rows, shape.items, shape.least, shape.maxSize, shape.density = 12, 90, 4, 3, 0.5
		}
		rows := randomRows(random, shape.rows, shape.items, shape.density)
		want := plainItemsets(rows, shape.items, shape.least, shape.maxSize)
		f := Frequency{MinSupport: float64(shape.least) / float64(shape.rows), MaxSize: shape.maxSize, Limit: max(len(want), 1)}
		found, err := FindItemsets(t.Context(), transactionsOf(rows), f)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		same := func(a, b Itemset) bool {
			return slices.Equal(a.Items, b.Items) && a.Count == b.Count && a.Support == b.Support
		}
		if got := slices.Collect(found.All()); !slices.EqualFunc(got, want, same) {
			t.Fatalf("seed %d: got %d itemsets, which are not the %d wanted", seed, len(got), len(want))
		}
		if count, _ := CountItemsets(t.Context(), transactionsOf(rows), f); count != len(want) {
			t.Fatalf("seed %d: counted %d itemsets, want %d", seed, count, len(want))
		}
		if f.Limit--; f.Limit > 0 {
			if _, err := CountItemsets(t.Context(), transactionsOf(rows), f); err == nil {
				t.Fatalf("seed %d: %d itemsets passed a limit of one less", seed, len(want))
			}
		}
	}
}

func TestExplosionIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, rows := range map[string][][]string{
		"one long row": randomRows(random, 1, 3000, 9),
		"narrow":       randomRows(random, 300, 60, 0.5),
		"wide":         randomRows(random, 300, 400, 0.3),
	} {
		_, err := FindItemsets(t.Context(), transactionsOf(rows), Frequency{MinSupport: 0.01})
		if limit, ok := errors.AsType[*LimitError](err); !ok || limit.Limit != DefaultLimit {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSearchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	rows := randomRows(rand.New(rand.NewPCG(1, 1)), 300, 60, 0.5)
	if _, err := CountItemsets(ctx, transactionsOf(rows), Frequency{MinSupport: 0.01}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNamesStayApart(t *testing.T) {
	found, err := FindItemsets(t.Context(), transactionsOf([][]string{{"x", "7", "007", "10", "7", "0"}}), Frequency{MinSupport: 1, MaxSize: 1})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(slices.Collect(found.All())); got != "[{[7] 1 1} {[10] 1 1} {[0] 1 1} {[007] 1 1} {[x] 1 1}]" {
		t.Errorf("got %s", got)
	}
}

func TestPartitionsKeepOrderAndGroups(t *testing.T) {
	var plain, grouped Transactions
	for _, group := range "aabacbdd" {
		plain.Add(nil, About{Synthetic: group == 'd'})
		grouped.Add(nil, About{Group: string(group)})
	}
	if diff := cmp.Diff([][]int{{0, 1}, {2, 3}, {4, 5}}, plain.Partitions(3)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([][]int{{0, 1, 3}, {2, 5}, {4}, {6, 7}}, grouped.Partitions(4)); diff != "" {
		t.Error(diff)
	}
}

func publicRows(t testing.TB, name string) (rows [][]string) {
	folder := os.Getenv("MEDLEY_DATA")
	if folder == "" {
		t.Skip("MEDLEY_DATA is not set")
	}
	for b, err := range basket.Read(input.File{Path: filepath.Join(folder, "fimi", name+".dat")}) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, b.Items)
	}
	return rows
}

func TestPublishedCounts(t *testing.T) {
	for name, counts := range map[string]map[float64]int{
		"mushroom": {0.5: 153, 0.4: 565, 0.3: 2735, 0.2: 53583, 0.1: 574431},
		"chess":    {0.9: 622, 0.8: 8227, 0.7: 48731, 0.6: 254944},
	} {
		rows := transactionsOf(publicRows(t, name))
		for support, want := range counts {
			if got, err := CountItemsets(t.Context(), rows, Frequency{MinSupport: support}); got != want || err != nil {
				t.Errorf("%s at %v: got %d and %v, want %d", name, support, got, err, want)
			}
		}
	}
}

func BenchmarkCountItemsets(b *testing.B) {
	for name, support := range map[string]float64{"mushroom": 0.1, "chess": 0.6} {
		b.Run(name, func(b *testing.B) {
			rows := publicRows(b, name)
			for b.Loop() {
				var t Transactions
				t.Grow(len(rows), len(rows)*len(rows[0]))
				for _, row := range rows {
					t.Add(row, About{})
				}
				if _, err := CountItemsets(b.Context(), &t, Frequency{MinSupport: support}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
