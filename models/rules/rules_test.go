package rules

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"
)

func mine(t *testing.T, transactions *Transactions, o Options) (*Ranking, []Rule) {
	t.Helper()
	ranking, err := Mine(t.Context(), transactions, o)
	if err != nil {
		t.Fatal(err)
	}
	return ranking, slices.Collect(ranking.All())
}

// plainRules tries every pair of sets of the items, which are bits.
func plainRules(rows [][]string, items, least int, o Options) map[string]Measures {
	names := func(set int) (names []string) {
		for item := range items {
			if set>>item&1 == 1 {
				names = append(names, strconv.Itoa(item+1))
			}
		}
		return names
	}
	has, counts := make([][]float64, 1<<items), make([]float64, 1<<items)
	for set := range has {
		for _, row := range rows {
			found := float64(len(rowsWith([][]string{row}, names(set)...)))
			has[set], counts[set] = append(has[set], found), counts[set]+found
		}
	}
	want, all := map[string]Measures{}, float64(len(rows))
	for x := 1; x < len(counts); x++ {
		for y := 1; y < len(counts); y++ {
			confidence, lift := counts[x|y]/counts[x], counts[x|y]*all/(counts[x]*counts[y])
			ok := x&y == 0 && counts[x|y] >= float64(least) && confidence >= o.MinConfidence && lift >= o.MinLift &&
				bits.OnesCount(uint(y)) <= o.MaxThen && (o.MaxSize == 0 || bits.OnesCount(uint(x|y)) <= o.MaxSize) && (o.Then == nil || y&1 == 0)
			for fewer := 0; fewer < x && ok && o.Minimal; fewer++ {
				ok = fewer&x != fewer || counts[fewer|y]/counts[fewer] < confidence
			}
			if ok {
				correlation := stat.Correlation(has[x], has[y], nil)
				if counts[x] == all || counts[y] == all {
					correlation = 0
				}
				want[Rule{If: names(x), Then: names(y)}.String()] = Measures{int(counts[x|y]), counts[x|y] / all, confidence, lift, correlation}
			}
		}
	}
	return want
}

func TestRulesEqualBruteForce(t *testing.T) {
	near, total := cmpopts.EquateApprox(0, 1e-9), 0
	for seed := range 120 {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		items, least := 2+random.IntN(5), 1+random.IntN(5)
		rows := randomRows(random, 5+random.IntN(130), items, 0.5)
		o := Options{
			Frequency:     Frequency{MinSupport: float64(least) / float64(len(rows)), MaxSize: random.IntN(2) * 3},
			MinConfidence: float64(random.IntN(11)) / 10, MinLift: float64(random.IntN(2)), MaxThen: 1 + random.IntN(4), Minimal: seed%3 == 0,
			WithoutSwarm: seed%8 > 0,
		}
		if seed%4 == 0 {
			o.Then = func(item string) bool { return item != "1" }
		}
		transactions := transactionsOf(rows)
		_, list := mine(t, transactions, o)
		got, matched, matcher := map[string]Measures{}, map[string]Measures{}, NewMatcher(transactions)
		for i, rule := range list {
			if got[rule.String()], matched[rule.String()] = rule.Measures, matcher.Measure(rule).Measures; i > 0 && rule.Score > list[i-1].Score {
				t.Fatalf("seed %d: rule %d outscores the one before it", seed, i)
			}
		}
		if diff := cmp.Diff(plainRules(rows, items, least, o), got, near); diff != "" || len(got) != len(list) || !maps.Equal(got, matched) {
			t.Fatalf("seed %d: %d rules, of which %d differ, and\n%s", seed, len(list), len(got), diff)
		}
		total += len(list)
	}
	if total < 1000 {
		t.Errorf("only %d rules were compared", total)
	}
}

func TestTooManyRulesAreRefused(t *testing.T) {
	_, err := Mine(t.Context(), transactionsOf([][]string{strings.Fields("a b c d")}), Options{Frequency: Frequency{MinSupport: 1, Limit: 15}})
	if limit, ok := errors.AsType[*LimitError](err); !ok || limit.What != "rules" {
		t.Errorf("got %v", err)
	}
}

// The quick refusal must never be wrong, and must see most of an explosion.
func TestSureRulesAreMostOfTheRulesAndNoMore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	sure, all := 0, 0
	for seed := range 60 {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		items, density := 2+random.IntN(9), 0.6+0.4*random.Float64()
		o := Options{Frequency: Frequency{MinSupport: 0.2, MaxSize: random.IntN(5)}, MinConfidence: float64(random.IntN(11)) / 10}
		if seed%10 == 0 { // wide trees, which threads share
			items, density, o.MaxSize = 70, 0.35, 3
		}
		transactions := transactionsOf(randomRows(random, 5+random.IntN(30), items, density))
		s, err := grow(t.Context(), transactions, o.Frequency, aim{rules: true, confidence: o.MinConfidence})
		if err != nil {
			t.Fatal(err)
		}
		found, err := derive(t.Context(), transactions, o)
		if err != nil || s.sureRules() > found.Len() {
			t.Fatalf("seed %d: %d rules are sure, which is too many (%v)", seed, s.sureRules(), err)
		}
		sure, all = sure+s.sureRules(), all+found.Len()
	}
	if 2*sure < all {
		t.Errorf("only %d of %d rules are sure", sure, all)
	}
}

func placeOf(list []Rule, text string) int {
	return slices.IndexFunc(list, func(r Rule) bool { return r.String() == text })
}

func TestClassFactorFavoursItemsOfOneClass(t *testing.T) {
	var transactions Transactions
	for i := range 40 { // a and b go together in both classes, and x and y a little less often in one
		var items []string
		if i%10 < 3 {
			items = append(items, "a", "b")
		}
		if i < 10 {
			items = append(items, "x", "y")
		}
		transactions.Add(append(items, strings.Repeat("x", min(i/39, 1))), About{Class: strconv.Itoa(i / 20)})
	}
	o := Options{Frequency: Frequency{MinSupport: 0.2, MaxSize: 2}, MinConfidence: 0.9, WithoutSwarm: true}
	_, with := mine(t, &transactions, o)
	o.WithoutClasses = true
	_, without := mine(t, &transactions, o)
	at, spread := placeOf(with, "x => y"), placeOf(with, "a => b")
	if at > spread || placeOf(without, "x => y") < placeOf(without, "a => b") {
		t.Errorf("with the factor: %v; without: %v", with, without)
	}
	if got, want := with[at].ClassFactor, (10.0/11+1)/2; math.Abs(got-want) > 1e-12 || with[spread].ClassFactor != 0.5 {
		t.Errorf("the factors are %v and %v, want %v and 0.5", got, with[spread].ClassFactor, want)
	}
}

func TestRarityFavoursRareItems(t *testing.T) {
	var transactions Transactions
	for i := range 100 { // without rarity, the rare pair's lower confidence outweighs its lift
		var items []string
		for _, span := range []struct {
			item     string
			from, to int
		}{{"a", 0, 40}, {"b", 0, 40}, {"x", 50, 70}, {"y", 54, 72}} {
			if i >= span.from && i < span.to {
				items = append(items, span.item)
			}
		}
		transactions.Add(items, About{})
	}
	o := Options{Frequency: Frequency{MinSupport: 0.1}, MinConfidence: 0.5, WithoutSwarm: true}
	_, with := mine(t, &transactions, o)
	o.WithoutRarity = true
	_, without := mine(t, &transactions, o)
	if with[0].String() != "y => x" || without[0].String() != "b => a" || with[0].Rarity != (math.Log1p(100.0/20)+math.Log1p(100.0/18))/2 {
		t.Errorf("with rarity: %+v; without: %+v", with, without)
	}
}

// lasting has common pairs that hold throughout, and many rare ones that hold in one burst each and
// are chance otherwise.
func lasting(random *rand.Rand) *Transactions {
	transactions := &Transactions{}
	for row := range 1600 {
		var items []string
		for pair := range 6 {
			if random.Float64() < 0.6 {
				items = append(items, fmt.Sprint("cause", pair), fmt.Sprint("effect", pair))
			}
		}
		if burst := row / 40; row/200%4 != 3 {
			items = append(items, fmt.Sprint("left", burst), fmt.Sprint("right", burst))
		}
		transactions.Add(items, About{})
	}
	return transactions
}

func TestSwarmRanksWhatLasts(t *testing.T) {
	transactions := lasting(rand.New(rand.NewPCG(1, 2)))
	o := Options{Frequency: Frequency{MinSupport: 0.02, MaxSize: 2}, MinConfidence: 0.95}
	ranking, tuned := mine(t, transactions, o)
	if got := ranking.Tuning; got == nil || got.HeldOut != 2 || got.Before != 0 || got.After != 1 {
		t.Errorf("the tuning is %+v", got)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	if _, again := mine(t, transactions, o); !cmp.Equal(tuned, again) {
		t.Error("another number of threads gives another ranking")
	}
	o.WithoutSwarm = true
	_, plain := mine(t, transactions, o)
	for i := range 12 {
		if !strings.Contains(tuned[i].String(), "cause") || strings.Contains(plain[i].String(), "cause") {
			t.Errorf("rule %d is %v with the swarm, and %v without", i, tuned[i], plain[i])
		}
	}
}

func TestSwarmFindsAPeak(t *testing.T) {
	peak := Weights{0.3, 1.7, 0, 1, 0}
	best, _ := swarm(func(w Weights) (value float64) {
		for i := range w {
			value -= (w[i] - peak[i]) * (w[i] - peak[i])
		}
		return value
	}, Weights{}, Weights{2, 2, 2, 2, 0}, rand.New(rand.NewPCG(0, 0)))
	if diff := cmp.Diff(peak, best, cmpopts.EquateApprox(0, 0.05)); diff != "" {
		t.Error(diff)
	}
}

func TestVerdicts(t *testing.T) {
	matcher := NewMatcher(transactionsOf([][]string{{"a", "b"}, {"a"}, {"b"}}))
	list, got := []Rule{{If: []string{"a"}, Then: []string{"b"}}, {If: []string{"b"}, Then: []string{"new"}}, {If: []string{"new"}, Then: []string{"a"}}}, ""
	for row, verdict := range matcher.Verdicts(list) {
		got += fmt.Sprint(row, verdict)
	}
	if got != "0 {[0] [1]}1 {[] [0]}2 {[] [1]}" || matcher.Measure(list[2]).Measures != (Measures{}) {
		t.Errorf("got %s and %+v", got, matcher.Measure(list[2]))
	}
}
