package report

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/medley/medley/data/score"
	"github.com/medley/medley/progress"
)

// Scores compare drafts with the reports that were written.
type Scores struct {
	score.Texts
	Normal   score.Texts `json:"normal"`
	Abnormal score.Texts `json:"abnormal"`
	// Contradictions counts the drafts that, read whole by the assertion rules, flip a word of their
	// input or have a side or number that it lacks.
	Contradictions int `json:"contradictions"`
	// Silent counts the drafts that state no finding, where the written report states one.
	Silent int `json:"silent"`
}

// Evaluate scores the drafts of the records that have both an input and a report.
func (m *Model) Evaluate(ctx context.Context, pairs iter.Seq2[Record, error], report progress.Reporter) (*Scores, error) {
	s := &Scores{}
	for r := range m.serve(ctx, complete(pairs, report), report) {
		if r.err != nil {
			return nil, r.err
		}
		part := &s.Abnormal
		if strings.EqualFold(r.Class, "normal") || r.Class == "" && len(findings(parse(r.Report))) == 0 {
			part = &s.Normal
		}
		drafted := parse(r.draft.Text)
		if len(findings(drafted)) == 0 && len(findings(parse(r.Report))) > 0 {
			s.Silent++
		}
		s.Add(r.Report, r.draft.Text)
		if part.Add(r.Report, r.draft.Text); contradicts(drafted, r.statements) {
			s.Contradictions++
		}
	}
	return s, nil
}

// WriteTable writes a row for all cases, and for the normal and the abnormal ones.
func (s *Scores) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "cases\tBLEU-4\tROUGE-L\trecords")
	for i, part := range []score.Texts{s.Texts, s.Normal, s.Abnormal} {
		fmt.Fprintf(table, "%s\t%.4f\t%.4f\t%d\n", []string{"all", "normal", "abnormal"}[i], part.BLEU4, part.RougeL, part.Records)
	}
	fmt.Fprintf(table, "\ndrafts that contradict their input: %d\ndrafts with no finding, where the report has one: %d\n", s.Contradictions, s.Silent)
	return table.Flush()
}
