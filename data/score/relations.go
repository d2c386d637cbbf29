package score

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

// Fact is a directed relation between two things, each named in a way that tells it from all others.
type Fact struct{ Label, Head, Tail string }

// Relations scores facts. One is right if its label, its ends and their order are, and "no relation"
// is no label. MacroF1 is over the labels that the gold has, which makes it SemEval-2010 Task 8's
// official score.
type Relations struct {
	// F1 is the macro average if no document offers a choice of pair, as in SemEval, and else the micro one.
	F1      float64 `json:"f1"`
	Average string  `json:"average"`
	MacroF1 float64 `json:"macro_f1"`
	MicroF1 float64 `json:"micro_f1"`
	// Precision and Recall are averaged as F1 is.
	Precision float64           `json:"precision"`
	Recall    float64           `json:"recall"`
	Micro     Counts            `json:"micro"`
	Documents int               `json:"documents"`
	Labels    map[string]Counts `json:"labels"`
	Pairs     Pairs             `json:"pairs"`
}

// Pairs counts the pairs of entities that a model looked at, and those that it skipped.
type Pairs struct {
	Candidates int `json:"candidates"`
	ByDistance int `json:"skipped_by_distance"`
	ByType     int `json:"skipped_by_type"`
	Repeats    int `json:"skipped_repeats"` // a closer pair stands for the same two concepts
}

// Add adds another count.
func (p *Pairs) Add(q Pairs) {
	*p = Pairs{p.Candidates + q.Candidates, p.ByDistance + q.ByDistance, p.ByType + q.ByType, p.Repeats + q.Repeats}
}

func (p Pairs) String() string {
	text := fmt.Sprintf("%d candidate pairs; skipped %d by distance and %d by type", p.Candidates, p.ByDistance, p.ByType)
	if p.Repeats > 0 {
		text += fmt.Sprintf(", and %d that repeat a closer pair", p.Repeats)
	}
	return text
}

// NewRelations returns the score of no documents.
func NewRelations() *Relations { return &Relations{Average: "macro", Labels: map[string]Counts{}} }

// Add scores one document, whose gold has so many entities. A fact that is listed twice counts once.
func (s *Relations) Add(gold, predicted []Fact, entities int) {
	for fact, sides := range match(gold, predicted, func(f Fact) Fact { return f }) {
		s.Labels[fact.Label] = s.Labels[fact.Label].plus(sides[0], sides[1], sides[0]*sides[1])
		s.Micro = s.Micro.plus(sides[0], sides[1], sides[0]*sides[1])
	}
	if s.Documents++; entities > 2 {
		s.Average = "micro"
	}
	var sum Counts
	labels := 0
	for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
		if c := s.Labels[label]; c.Gold > 0 {
			sum.Precision, sum.Recall, sum.F1, labels = sum.Precision+c.Precision, sum.Recall+c.Recall, sum.F1+c.F1, labels+1
		}
	}
	share := float64(max(labels, 1))
	s.MicroF1, s.MacroF1 = s.Micro.F1, sum.F1/share
	s.Precision, s.Recall, s.F1 = sum.Precision/share, sum.Recall/share, s.MacroF1
	if s.Average == "micro" {
		s.Precision, s.Recall, s.F1 = s.Micro.Precision, s.Micro.Recall, s.MicroF1
	}
}

// WriteTable writes a row for each label, and the averages.
func (s *Relations) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "label\tprecision\trecall\tF1\tgold\tpredicted")
	for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
		s.Labels[label].writeRow(table, label)
	}
	s.Micro.writeRow(table, "(micro)")
	fmt.Fprintf(table, "(macro)\t\t\t%.4f\n", s.MacroF1)
	return table.Flush()
}
