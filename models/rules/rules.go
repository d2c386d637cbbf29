package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/medley/medley/progress"
)

// DefaultPartitions is how many runs of time the transactions are cut into unless told otherwise.
const DefaultPartitions = 8

// Options choose rules, and say how they are ranked.
type Options struct {
	Frequency
	MinConfidence, MinLift float64
	MaxThen                int // the most items in a conclusion; 1 if zero
	// Then, if set, says which items a rule may conclude.
	Then func(item string) bool
	// Minimal leaves out a rule if only some of its conditions, or none, are as confident.
	Minimal bool

	Partitions int // [DefaultPartitions] if zero
	// These switch off parts of the ranking.
	WithoutRarity, WithoutClasses, WithoutSwarm bool
	Seed                                        uint64
	Report                                      progress.Reporter
}

// Validate reports a choice that no data could satisfy.
func (o Options) Validate() error {
	switch {
	case !(o.MinConfidence >= 0 && o.MinConfidence <= 1):
		return fmt.Errorf("the least confidence is a share from 0 to 1, such as 0.8, and not %v", o.MinConfidence)
	case !(o.MinLift >= 0) || o.MaxThen < 0 || o.Partitions < 0:
		return errors.New("the least lift, the most items in a conclusion and the number of partitions cannot be negative")
	}
	return o.Frequency.Validate()
}

// Rule says that the transactions which have all of If tend to have all of Then.
type Rule struct {
	If   []string `json:"if"`
	Then []string `json:"then"`
	Measures
	// Rarity and ClassFactor are means over the rule's items. The latter is zero without classes.
	Rarity      float64 `json:"rarity,omitempty"`
	ClassFactor float64 `json:"class_factor,omitempty"`
	Score       float64 `json:"score,omitempty"` // by which rules are ranked
}

// Measures say how well a rule holds in some transactions. One whose divisor is zero is zero.
type Measures struct {
	Count      int     `json:"count"`      // of those that have both sides
	Support    float64 `json:"support"`    // their share of all
	Confidence float64 `json:"confidence"` // their share of those that have the conditions
	Lift       float64 `json:"lift"`       // the confidence over the conclusion's support
	// Correlation is the phi coefficient of the two sides, from -1 to 1.
	Correlation float64 `json:"correlation"`
}

func measure(both, conditions, conclusion, transactions int) Measures {
	b, x, y, n := float64(both), float64(conditions), float64(conclusion), float64(transactions)
	return Measures{both, ratio(b, n), ratio(b, x), ratio(b*n, x*y), ratio(float64(both*transactions-conditions*conclusion), math.Sqrt(x*y*(n-x)*(n-y)))}
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// Separator stands between the items on a side of a rule, and Arrow between the sides.
const (
	Separator = ", "
	Arrow     = " => "
)

// String reads as in "II high, V1 low => aVR low".
func (r Rule) String() string {
	return strings.Join(r.If, Separator) + Arrow + strings.Join(r.Then, Separator)
}

// candidate is a rule by the numbers of its itemsets.
type candidate struct {
	both, conditions, conclusion int32
	score                        float64
}

// Ranking is a list of rules, the best first.
type Ranking struct {
	Weights Weights
	// Tuning is nil unless the swarm chose the weights.
	Tuning *Tuning

	*Itemsets
	weights    itemWeights
	candidates []candidate
}

// Mine finds and ranks all the rules that the options allow.
func Mine(ctx context.Context, t *Transactions, o Options) (*Ranking, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	r, err := derive(ctx, t, o)
	if err != nil {
		return nil, err
	}
	r.Weights = usualWeights.limited(r.upperBounds(o))
	if !o.WithoutSwarm && r.Len() > 1 {
		if err := r.tune(ctx, o); err != nil {
			return nil, err
		}
	}
	for i, c := range r.candidates {
		r.candidates[i].score = r.Weights.score(r.features(c))
	}
	slices.SortFunc(r.candidates, func(a, b candidate) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(int(a.both-b.both), int(a.conclusion-b.conclusion))
	})
	return r, context.Cause(ctx)
}

// Len returns the number of rules.
func (r *Ranking) Len() int { return len(r.candidates) }

// All yields the rules in order.
func (r *Ranking) All() iter.Seq[Rule] {
	return func(yield func(Rule) bool) {
		for _, c := range r.candidates {
			rule := Rule{If: r.of.namesOf(r.sets.at(int(c.conditions))), Then: r.of.namesOf(r.sets.at(int(c.conclusion))), Measures: r.measures(c), Score: math.Exp(c.score)}
			if rule.Rarity, rule.ClassFactor = r.weights.of(r.sets.at(int(c.both))); !yield(rule) {
				return
			}
		}
	}
}

func (r *Ranking) measures(c candidate) Measures {
	return measure(r.sets.counts[c.both], r.sets.counts[c.conditions], r.sets.counts[c.conclusion], r.of.Len())
}

// derivation splits each frequent itemset into conditions and a conclusion.
type derivation struct {
	Options
	ranking    *Ranking
	index      setIndex
	mayFollow  []bool
	set        int32
	conditions []Item
	conclusion []Item
}

func derive(ctx context.Context, t *Transactions, o Options) (*Ranking, error) {
	found, err := findItemsets(ctx, t, o.Frequency, aim{rules: o.MinLift == 0 && o.Then == nil && !o.Minimal, confidence: o.MinConfidence})
	if err != nil {
		return nil, err
	}
	r := &Ranking{Itemsets: found, weights: weigh(t)}
	d := derivation{Options: o, ranking: r, index: newSetIndex(&found.sets)}
	for _, name := range t.names {
		d.mayFollow = append(d.mayFollow, o.Then == nil || o.Then(name))
	}
	for set := range found.Len() {
		d.set, d.conditions = int32(set), append(d.conditions[:0], found.sets.at(set)...)
		if d.conclude(0); r.Len() > o.limit() {
			return nil, &LimitError{"rules", o.limit()}
		}
		if set%4096 == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	return r, nil
}

// conclude moves each condition from a place on to the conclusion in turn. Moving more of them can
// only lower the confidence.
func (d *derivation) conclude(from int) {
	if len(d.conditions) == 1 || len(d.conclusion) == max(d.MaxThen, 1) {
		return
	}
	for i := from; i < len(d.conditions); i++ {
		item := d.conditions[i]
		if !d.mayFollow[item] {
			continue
		}
		d.conditions, d.conclusion = slices.Delete(d.conditions, i, i+1), append(d.conclusion, item)
		c := candidate{both: d.set, conditions: d.index.find(d.conditions), conclusion: d.index.find(d.conclusion)}
		if m := d.ranking.measures(c); m.Confidence >= d.MinConfidence {
			if m.Lift >= d.MinLift && (!d.Minimal || m.Lift > 1 && !d.hasShorter(m.Confidence, 0)) {
				d.ranking.candidates = append(d.ranking.candidates, c)
			}
			d.conclude(i)
		}
		d.conditions, d.conclusion = slices.Insert(d.conditions, i, item), d.conclusion[:len(d.conclusion)-1]
	}
}

// hasShorter reports that the rule is as confident without some of its conditions from a place on.
// It drops single ones first, which settles most rules.
func (d *derivation) hasShorter(confidence float64, from int) bool {
	without := func(test func(i int) bool) (found bool) {
		for i := from; i < len(d.conditions) && len(d.conditions) > 1 && !found; i++ {
			item := d.conditions[i]
			d.conditions = slices.Delete(d.conditions, i, i+1)
			found = test(i)
			d.conditions = slices.Insert(d.conditions, i, item)
		}
		return found
	}
	return without(func(int) bool { return d.confidence() >= confidence }) || without(func(i int) bool { return d.hasShorter(confidence, i) })
}

func (d *derivation) confidence() float64 {
	var space [32]Item
	both := append(append(space[:0], d.conditions...), d.conclusion...)
	slices.Sort(both)
	counts := d.ranking.sets.counts
	return float64(counts[d.index.find(both)]) / float64(counts[d.index.find(d.conditions)])
}
