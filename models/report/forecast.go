package report

import (
	"github.com/medley/medley/data/score"
)

// forecast is a set of reports that the unknown one may be like, and a growing draft's agreement with them.
type forecast struct {
	outcomes []outcome
	holders  map[occurrence][]holder
	drafted  map[run]int
	length   float64 // of the draft, in runs
	scratch  []outcome
}

type outcome struct{ weight, length, matched float64 }

// run is one word, or two neighbouring ones.
type run [2]string

// occurrence stands for a run's being in a text at least that many times.
type occurrence struct {
	run
	count int
}

type holder struct {
	outcome int
	chance  float64
}

// runsOf lists a sentence's runs, each with its count so far.
func runsOf(text string) (found []occurrence) {
	words, counts := score.Words(text), map[run]int{}
	for i, word := range words {
		for _, r := range []run{{word}, {words[max(i-1, 0)], word}}[:min(i+1, 2)] {
			counts[r]++
			found = append(found, occurrence{r, counts[r]})
		}
	}
	return found
}

// follow counts a sentence's runs in after those that a text had.
func follow(had map[run]int, runs []occurrence, visit func(occurrence)) {
	for _, o := range runs {
		had[o.run]++
		visit(occurrence{o.run, had[o.run]})
	}
}

func newForecast() *forecast {
	return &forecast{holders: map[occurrence][]holder{}, drafted: map[run]int{}}
}

// add starts an outcome, and returns a function that gives it a sentence with some chance.
func (f *forecast) add(weight float64) func(runs []occurrence, chance float64) {
	index, had := len(f.outcomes), map[run]int{}
	f.outcomes = append(f.outcomes, outcome{weight: weight})
	return func(runs []occurrence, chance float64) {
		follow(had, runs, func(o occurrence) { f.holders[o] = append(f.holders[o], holder{index, chance}) })
		f.outcomes[index].length += chance * float64(len(runs))
	}
}

func (f *forecast) match(outcomes []outcome, o occurrence) {
	for _, h := range f.holders[o] {
		outcomes[h.outcome].matched += h.chance
	}
}

// with returns the expected F1 of the draft's runs, if it took one more sentence.
func (f *forecast) with(runs []occurrence) (f1 float64) {
	f.scratch = append(f.scratch[:0], f.outcomes...)
	for _, o := range runs {
		f.match(f.scratch, occurrence{o.run, o.count + f.drafted[o.run]})
	}
	for _, o := range f.scratch {
		f1 += o.weight * 2 * o.matched / max(f.length+float64(len(runs))+o.length, 1)
	}
	return f1
}

func (f *forecast) take(runs []occurrence) {
	follow(f.drafted, runs, func(o occurrence) { f.match(f.outcomes, o) })
	f.length += float64(len(runs))
}
