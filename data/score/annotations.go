package score

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

// Annotations scores a model that gives each record any number of labels. As in scikit-learn, the
// macro average is over the labels that are gold or predicted at least once.
type Annotations struct {
	Accuracy float64 `json:"accuracy"` // the share of records whose labels are exactly right
	Counts           // the micro average
	MacroF1  float64 `json:"macro_f1"`
	// AUC is the mean area under the ROC curve, of the labels that some records have and some lack.
	AUC     float64           `json:"auc"`
	Records int               `json:"records"`
	Labels  map[string]Counts `json:"labels"`
	// Classes has the confusion matrix, for as long as each record has one gold and one predicted label.
	Classes *Classes `json:"-"`

	exact  int
	ranked map[string][]outcome
}

type outcome struct {
	score float32
	gold  bool
}

// NewAnnotations returns the score of no records, for a model that knows these labels.
func NewAnnotations(labels []string) *Annotations {
	s := &Annotations{Labels: map[string]Counts{}, Classes: NewClasses(), ranked: map[string][]outcome{}}
	for _, label := range labels {
		s.ranked[label] = nil
	}
	return s
}

// Add scores one record, given the model's score for each of its labels. No label may be listed twice.
func (s *Annotations) Add(gold, predicted []string, scores map[string]float32) {
	correct := 0
	for _, label := range gold {
		s.Labels[label] = s.Labels[label].plus(1, 0, 0)
	}
	for _, label := range predicted {
		if s.Labels[label] = s.Labels[label].plus(0, 1, 0); slices.Contains(gold, label) {
			s.Labels[label], correct = s.Labels[label].plus(0, 0, 1), correct+1
		}
	}
	if s.Counts, s.Records = s.plus(len(gold), len(predicted), correct), s.Records+1; correct == len(gold) && correct == len(predicted) {
		s.exact++
	}
	if len(gold) != 1 || len(predicted) != 1 {
		s.Classes = nil
	} else if s.Classes != nil {
		s.Classes.Add(gold[0], predicted[0])
	}
	for label, outcomes := range s.ranked {
		s.ranked[label] = append(outcomes, outcome{scores[label], slices.Contains(gold, label)})
	}
}

// Finish works out the averages.
func (s *Annotations) Finish() {
	s.Accuracy, s.MacroF1, s.AUC = float64(s.exact)/float64(max(s.Records, 1)), 0, 0
	curves := 0
	for _, label := range s.names() {
		s.MacroF1 += s.Labels[label].F1 / float64(len(s.Labels))
		if area, ok := areaUnderCurve(s.ranked[label]); ok {
			s.AUC, curves = s.AUC+area, curves+1
		}
	}
	s.AUC /= float64(max(curves, 1))
}

func (s *Annotations) names() []string { return slices.SortedFunc(maps.Keys(s.Labels), CompareLabels) }

// areaUnderCurve is the chance that a record with the label outscores one without; a tie counts half.
func areaUnderCurve(outcomes []outcome) (area float64, ok bool) {
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.score, b.score) })
	var with, without float64
	for i := 0; i < len(outcomes); {
		withBefore, withoutBefore := with, without
		for tied := outcomes[i].score; i < len(outcomes) && cmp.Compare(outcomes[i].score, tied) == 0; i++ {
			if outcomes[i].gold {
				with++
			} else {
				without++
			}
		}
		area += (with - withBefore) * (without + withoutBefore) / 2
	}
	return area / (with * without), with*without > 0
}

// WriteTable writes a row for each label and the averages, and any confusion matrix.
func (s *Annotations) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if s.Classes != nil {
		if err := s.Classes.WriteTable(w); err != nil {
			return err
		}
	} else {
		fmt.Fprintln(table, "label\tprecision\trecall\tF1\tgold\tpredicted")
		for _, name := range s.names() {
			s.Labels[name].writeRow(table, name)
		}
		s.writeRow(table, "(micro)")
		fmt.Fprintf(table, "(macro)\t\t\t%.4f\n(exact match)\t\t\t%.4f\n", s.MacroF1, s.Accuracy)
	}
	fmt.Fprintf(table, "\nAUC %.4f\n", s.AUC)
	return table.Flush()
}
