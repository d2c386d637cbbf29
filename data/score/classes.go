package score

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
)

// Classes scores a classifier that gives each row one label. As in scikit-learn, the macro average
// is over the labels that are gold or predicted at least once.
type Classes struct {
	Accuracy float64           `json:"accuracy"`
	MacroF1  float64           `json:"macro_f1"`
	F1       float64           `json:"f1"` // the macro average, under the name that all tasks share
	Rows     int               `json:"rows"`
	Labels   map[string]Counts `json:"labels"`
	// Confusion counts rows by gold label, then by predicted label, both in the order of Names.
	Names     []string `json:"classes"`
	Confusion [][]int  `json:"confusion"`
}

// NewClasses returns the score of no rows.
func NewClasses() *Classes {
	return &Classes{Labels: map[string]Counts{}, Names: []string{}, Confusion: [][]int{}}
}

// CompareLabels puts numbers in numeric order, ahead of other labels in alphabetical order.
func CompareLabels(a, b string) int {
	rank := func(label string) float64 {
		if value, err := strconv.ParseFloat(label, 64); err == nil && !math.IsNaN(value) {
			return value
		}
		return math.Inf(1)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// Add scores one row.
func (s *Classes) Add(gold, predicted string) {
	s.include(gold)
	s.include(predicted)
	s.Confusion[slices.Index(s.Names, gold)][slices.Index(s.Names, predicted)]++
	if gold == predicted {
		s.Labels[gold] = s.Labels[gold].plus(1, 1, 1)
	} else {
		s.Labels[gold], s.Labels[predicted] = s.Labels[gold].plus(1, 0, 0), s.Labels[predicted].plus(0, 1, 0)
	}
	correct, sum := 0, 0.0
	for _, name := range s.Names {
		counts := s.Labels[name]
		correct, sum = correct+counts.Correct, sum+counts.F1
	}
	s.Rows++
	s.Accuracy, s.MacroF1 = float64(correct)/float64(s.Rows), sum/float64(len(s.Names))
	s.F1 = s.MacroF1
}

func (s *Classes) include(label string) {
	if _, known := s.Labels[label]; known {
		return
	}
	at, _ := slices.BinarySearchFunc(s.Names, label, CompareLabels)
	for i, row := range s.Confusion {
		s.Confusion[i] = slices.Insert(row, at, 0)
	}
	s.Labels[label], s.Names = Counts{}, slices.Insert(s.Names, at, label)
	s.Confusion = slices.Insert(s.Confusion, at, make([]int, len(s.Names)))
}

// WriteTable writes a row for each label, the averages, and the confusion matrix.
func (s *Classes) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "label\tprecision\trecall\tF1\tgold\tpredicted")
	for _, name := range s.Names {
		s.Labels[name].writeRow(table, name)
	}
	fmt.Fprintf(table, "(macro)\t\t\t%.4f\n(accuracy)\t\t\t%.4f\n\ngold \\ predicted", s.MacroF1, s.Accuracy)
	for _, name := range s.Names {
		fmt.Fprintf(table, "\t%s", name)
	}
	for i, row := range s.Confusion {
		fmt.Fprintf(table, "\n%s", s.Names[i])
		for _, count := range row {
			fmt.Fprintf(table, "\t%d", count)
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (c Counts) writeRow(table io.Writer, name string) {
	fmt.Fprintf(table, "%s\t%.4f\t%.4f\t%.4f\t%d\t%d\n", name, c.Precision, c.Recall, c.F1, c.Gold, c.Predicted)
}
