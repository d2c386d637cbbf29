package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/medley/medley/models/internal/termweight"
)

// Weights are the powers of support, confidence, lift, rarity and the class factor, whose product
// is a rule's score.
type Weights [5]float64

var usualWeights = Weights{0.5, 1, 1, 0.25, 1}

func (w Weights) String() string {
	return fmt.Sprintf("support %.2f, confidence %.2f, lift %.2f, rarity %.2f, class factor %.2f", w[0], w[1], w[2], w[3], w[4])
}

func (w Weights) limited(most Weights) Weights {
	for i := range w {
		w[i] = min(w[i], most[i])
	}
	return w
}

// score is the logarithm of a rule's score. The conversion keeps machines from fusing differently.
func (w Weights) score(features Weights) (sum float64) {
	for i, weight := range w {
		sum += float64(weight * features[i])
	}
	return sum
}

func (r *Ranking) upperBounds(o Options) Weights {
	most := Weights{2, 2, 2, 2, 2}
	if o.WithoutRarity {
		most[3] = 0
	}
	if o.WithoutClasses || r.weights.classFactor == nil {
		most[4] = 0
	}
	return most
}

// features are the logarithms of what the weights raise.
func (r *Ranking) features(c candidate) Weights {
	m := r.measures(c)
	rarity, classFactor := r.weights.of(r.sets.at(int(c.both)))
	return Weights{math.Log(m.Support), math.Log(m.Confidence), math.Log(m.Lift), math.Log(rarity), math.Log(cmp.Or(classFactor, 1))}
}

// itemWeights has each item's inverse frequency, ln(1 + N / n), and its class-aware factor.
type itemWeights struct {
	rarity      []float64
	classFactor []float64 // nil without classes
}

func weigh(t *Transactions) (w itemWeights) {
	counts, sizes := make([]int, t.Items()), t.classSizes()
	classesOf := make([][]Item, t.Items())
	for row, f := range t.facts {
		for _, item := range t.rows.at(row) {
			if counts[item]++; f.class >= 0 {
				classesOf[item] = append(classesOf[item], f.class)
			}
		}
	}
	byClass := make([]int, len(sizes))
	for item, count := range counts {
		if w.rarity = append(w.rarity, math.Log1p(ratio(float64(t.Len()), float64(count)))); len(sizes) < 2 {
			continue
		}
		clear(byClass)
		for _, class := range classesOf[item] {
			byClass[class]++
		}
		w.classFactor = append(w.classFactor, classFactor(byClass, sizes))
	}
	return w
}

func (t *Transactions) classSizes() []int {
	sizes := make([]int, len(t.classes.names))
	for _, f := range t.facts {
		if f.class >= 0 {
			sizes[f.class]++
		}
	}
	return sizes
}

// classFactor goes by shares of each class, so that a large class does not claim every item.
func classFactor(counts, sizes []int) float64 {
	shares := make([]float64, len(counts))
	for class, count := range counts {
		shares[class] = ratio(float64(count), float64(sizes[class]))
	}
	return max(termweight.Peak(shares), 1/float64(len(sizes)))
}

func (w itemWeights) of(items []Item) (rarity, classFactor float64) {
	for _, item := range items {
		if rarity += w.rarity[item]; w.classFactor != nil {
			classFactor += w.classFactor[item]
		}
	}
	return rarity / float64(len(items)), classFactor / float64(len(items))
}

// Tuning says what the swarm gained. A ranking's worth is the mean correlation of its first rules
// in the held-out partitions, each times its class factor there if there are classes.
type Tuning struct {
	HeldOut, Partitions int
	Before, After       float64
}

const (
	heldOutEvery = 4
	// The swarm sees at most so many rules, and scores the first tenth of them, up to so many.
	tunedRules, scoredRules = 20_000, 100
	// With fewer rules or held-out transactions, it would fit chance.
	fewestRules, fewestHeldOut = 10, 25
)

// tune mines again without every fourth partition, and seeks the weights whose first rules do best there.
func (r *Ranking) tune(ctx context.Context, o Options) error {
	parts := r.of.Partitions(cmp.Or(o.Partitions, DefaultPartitions))
	tuning := Tuning{Partitions: len(parts)}
	var kept, held []int
	for i, rows := range parts {
		if (len(parts)-1-i)%heldOutEvery == 0 {
			held, tuning.HeldOut = append(held, rows...), tuning.HeldOut+1
		} else {
			kept = append(kept, rows...)
		}
	}
	if len(held) < fewestHeldOut || len(kept) < fewestHeldOut {
		return nil
	}
	early, err := derive(ctx, r.of.Select(kept), o)
	if _, tooMany := errors.AsType[*LimitError](err); tooMany {
		o.Report.Notef("the ranking is not tuned, since without the held-out partitions %v", err)
		return nil
	}
	if err != nil || early.Len() < fewestRules {
		return err
	}
	random := rand.New(rand.NewPCG(o.Seed, 0))
	worth := early.worthIn(r.of.Select(held), !o.WithoutClasses, random)
	tuning.Before = worth(r.Weights)
	r.Weights, tuning.After = swarm(worth, r.Weights, r.upperBounds(o), random)
	r.Tuning = &tuning
	return nil
}

// worthIn returns the worth, in other transactions with the same items, of the order that weights give.
func (r *Ranking) worthIn(held *Transactions, classes bool, random *rand.Rand) func(Weights) float64 {
	sample := r.candidates
	if len(sample) > tunedRules {
		random.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
		sample = sample[:tunedRules]
	}
	matcher := NewMatcher(held)
	features, gains := make([]Weights, len(sample)), make([]float64, len(sample))
	for i, c := range sample {
		m, factor := matcher.measure(r.sets.at(int(c.conditions)), r.sets.at(int(c.conclusion)))
		if features[i], gains[i] = r.features(c), m.Correlation; classes && r.weights.classFactor != nil {
			gains[i] *= factor
		}
	}
	type scored struct{ score, gain float64 }
	count := min(max(len(sample)/10, fewestRules/2), scoredRules)
	first := make([]scored, 0, count+1)
	return func(w Weights) (sum float64) {
		first = first[:0]
		for i := range features {
			if score := w.score(features[i]); len(first) < count || score > first[count-1].score {
				at, _ := slices.BinarySearchFunc(first, score, func(s scored, score float64) int { return cmp.Or(cmp.Compare(score, s.score), -1) })
				first = slices.Insert(first, at, scored{score, gains[i]})
				first = first[:min(len(first), count)]
			}
		}
		for _, s := range first {
			sum += s.gain
		}
		return sum / float64(count)
	}
}
