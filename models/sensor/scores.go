package sensor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/medley/medley/data/score"
	"github.com/medley/medley/progress"
)

// Scores are a model's scores on labelled rows.
type Scores struct {
	*score.Classes
	// CalibrationError is the mean gap between confidence and accuracy, over ten bins of confidence.
	CalibrationError float64 `json:"calibration_error"`
	// Unseen counts the rows whose label the model was not trained on. They count as mistakes.
	Unseen int `json:"unseen"`
	// RDV is how far the clustering objective was above its final value at each iteration of training,
	// as a share of that value.
	RDV []float64 `json:"rdv"`

	gaps [10]float64
}

// Evaluate scores the model on labelled rows, and stops at the first error among them.
func (m *Model) Evaluate(ctx context.Context, rows iter.Seq2[Row, error], report progress.Reporter) (*Scores, error) {
	scores := &Scores{Classes: score.NewClasses(), RDV: append([]float64{}, m.RDV...)}
	if err := scores.add(ctx, m, rows, report); err != nil {
		return nil, err
	}
	if scores.Rows == 0 {
		return nil, errors.New("there are no rows to score")
	}
	scores.noteUnseen(report)
	return scores, nil
}

func (s *Scores) add(ctx context.Context, m *Model, rows iter.Seq2[Row, error], report progress.Reporter) error {
	labelled := func(yield func(Row, error) bool) {
		rows(func(row Row, err error) bool {
			if err == nil {
				err = row.needLabel()
			}
			return yield(row, err)
		})
	}
	for p, err := range m.Predict(ctx, labelled, report) {
		if err != nil {
			return err
		}
		s.Add(p.Gold, p.Label)
		gap := &s.gaps[min(int(p.Confidence*float64(len(s.gaps))), len(s.gaps)-1)]
		if *gap += p.Confidence; p.Gold == p.Label {
			*gap--
		} else if !slices.Contains(m.manifest.Labels, p.Gold) {
			s.Unseen++
		}
	}
	s.CalibrationError = 0
	for _, gap := range s.gaps {
		s.CalibrationError += math.Abs(gap) / float64(s.Rows)
	}
	return nil
}

func (r Row) needLabel() error {
	if r.Label == "" {
		return r.Errorf("the label is missing")
	}
	return nil
}

func (s *Scores) noteUnseen(report progress.Reporter) {
	if s.Unseen > 0 {
		report.Notef("%d of the %d scored rows have a label that was not among the training rows, and count as mistakes", s.Unseen, s.Rows)
	}
}

// WriteTable writes the classes' scores, the confusion matrix, the calibration error and the RDV curve.
func (s *Scores) WriteTable(w io.Writer) error {
	if err := s.Classes.WriteTable(w); err != nil {
		return err
	}
	text := fmt.Sprintf("\ncalibration error %.4f\n", s.CalibrationError)
	if len(s.RDV) > 0 {
		text += describeRDV(s.RDV) + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

// describeRDV shows the curve at iterations 0, 1, 2, 4 and so on, and at its end.
func describeRDV(curve []float64) string {
	var points []string
	for i, value := range curve {
		if i&(i-1) == 0 || i == len(curve)-1 {
			points = append(points, fmt.Sprintf("%d: %.2g", i, value))
		}
	}
	return "RDV of the clustering by iteration: " + strings.Join(points, ", ")
}
