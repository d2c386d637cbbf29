// Package score compares predictions with gold annotations.
package score

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/medley/medley/data"
)

// Counts are the tallies behind precision, recall and F1, with those three as fractions.
type Counts struct {
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	Gold      int     `json:"gold"`
	Predicted int     `json:"predicted"`
	Correct   int     `json:"correct"`
}

func (c Counts) plus(gold, predicted, correct int) Counts {
	c.Gold, c.Predicted, c.Correct = c.Gold+gold, c.Predicted+predicted, c.Correct+correct
	share := func(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
	c.Precision, c.Recall, c.F1 = share(c.Correct, c.Predicted), share(c.Correct, c.Gold), share(2*c.Correct, c.Gold+c.Predicted)
	return c
}

// match says of each key whether the gold has it, and whether the prediction does.
func match[Item any, Key comparable](gold, predicted []Item, key func(Item) Key) map[Key][2]int {
	found := map[Key][2]int{}
	for side, items := range [][]Item{gold, predicted} {
		for _, item := range items {
			k := key(item)
			sides := found[k]
			sides[side] = 1
			found[k] = sides
		}
	}
	return found
}

// Entities is strict span F1: an entity is right if its label and all its offsets are.
// The embedded counts are the micro average.
type Entities struct {
	Mode string `json:"mode"`
	Counts
	MacroF1   float64           `json:"macro_f1"`
	Documents int               `json:"documents"`
	Labels    map[string]Counts `json:"labels"`
	// Entities of one span and of several are also scored apart.
	Continuous    Counts `json:"continuous"`
	Discontinuous Counts `json:"discontinuous,omitzero"`
}

// NewEntities returns the score of no documents.
func NewEntities() *Entities { return &Entities{Mode: "strict", Labels: map[string]Counts{}} }

// Add scores one document. An entity that is listed twice counts once.
func (s *Entities) Add(gold, predicted []data.Entity) {
	type key struct {
		label, spans string
		broken       bool
	}
	for k, sides := range match(gold, predicted, func(e data.Entity) key { return key{e.Label, fmt.Sprint(e.Spans), len(e.Spans) > 1} }) {
		s.Labels[k.label] = s.Labels[k.label].plus(sides[0], sides[1], sides[0]*sides[1])
		kind := &s.Continuous
		if k.broken {
			kind = &s.Discontinuous
		}
		for _, counts := range []*Counts{&s.Counts, kind} {
			*counts = counts.plus(sides[0], sides[1], sides[0]*sides[1])
		}
	}
	s.Documents++
	s.MacroF1 = 0
	for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
		s.MacroF1 += s.Labels[label].F1 / float64(len(s.Labels))
	}
}

// WriteTable writes a row for each label, and the averages.
func (s *Entities) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "label\tprecision\trecall\t%s F1\tgold\tpredicted\n", s.Mode)
	for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
		s.Labels[label].writeRow(table, label)
	}
	if s.Discontinuous != (Counts{}) {
		s.Continuous.writeRow(table, "(continuous)")
		s.Discontinuous.writeRow(table, "(discontinuous)")
	}
	s.writeRow(table, "(micro)")
	fmt.Fprintf(table, "(macro)\t\t\t%.4f\n", s.MacroF1)
	return table.Flush()
}
