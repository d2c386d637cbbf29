package gmmgan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"text/tabwriter"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/medley/medley/progress"
)

// Evaluation samples at most this many rows and features.
const mostCompared, mostQueries, mostCorrelated = 5000, 2000, 256

// Scores compare synthetic rows with real ones that the model has not seen.
type Scores struct {
	Rows int `json:"rows"` // held out
	Likeness
	// Real has the training rows in place of the synthetic ones, and so shows what can be reached.
	Real    *Likeness `json:"real,omitempty"`
	Copying *Copying  `json:"copying,omitempty"`
	// Copies is the share of generated rows that equal a training row. [Model.Sample] drops them.
	Copies float64 `json:"copies"`
}

// Likeness is how well some rows stand for the held-out ones.
type Likeness struct {
	// A column's distance is the Kolmogorov-Smirnov statistic or, for categories, the total variation.
	Marginals     float64            `json:"marginal_distance"` // their mean
	WorstMarginal float64            `json:"worst_marginal_distance"`
	Columns       map[string]float64 `json:"marginal_distances"`
	// Correlations is the mean absolute difference between the correlations of pairs of features.
	Correlations float64 `json:"correlation_distance"`
	// These score the held-out rows' labels as their five nearest rows vote. One class has none.
	Accuracy *float64 `json:"accuracy,omitempty"`
	MacroF1  *float64 `json:"f1,omitempty"`
}

// Copying compares distances to the nearest training row, as root mean squares over the features.
type Copying struct {
	Synthetic Distances `json:"synthetic"`
	HeldOut   Distances `json:"held_out"`
	// Closer is the chance that a synthetic row is nearer than a held-out one: 0.5 for rows as new as
	// those, and near 1 for a model that has learnt its rows by heart.
	Closer float64 `json:"closer"`
}

// Distances sum up some rows' distances.
type Distances struct {
	Median float64 `json:"median"`
	Fifth  float64 `json:"fifth_percentile"`
}

// Evaluate scores the model on held-out rows. Without the training rows, Real and Copying are nil.
func (m *Model) Evaluate(ctx context.Context, held, training []Row, report progress.Reporter) (*Scores, error) {
	if err := m.check(slices.Concat(held, training)); err != nil {
		return nil, err
	}
	if len(held) < 2 {
		return nil, errors.New("scoring needs two rows or more")
	}
	made, err := m.Rows(ctx, Request{Counts: m.Like(min(total(m.Counts), mostCompared)), Seed: m.Seed, AllowCopies: true, Report: report})
	if err != nil {
		return nil, err
	}
	s, seen := &Scores{Rows: len(held), Copies: m.shareOfCopies(made)}, m.shareOfCopies(held)
	if seen > 0.5 {
		report.Notef("%.0f%% of the scored rows equal a training row, so these are no held-out scores", 100*seen)
	}
	queries := m.pointsOf(some(held, mostQueries))
	if s.Likeness, err = m.likeness(ctx, made, held, queries); err != nil || training == nil {
		return s, err
	}
	onReal, err := m.likeness(ctx, some(training, mostCompared), held, queries)
	if err != nil {
		return nil, err
	}
	s.Real = &onReal
	s.Copying, err = copying(ctx, m.pointsOf(training), m.pointsOf(some(made, mostQueries)), queries)
	return s, err
}

func (m *Model) shareOfCopies(rows []Row) float64 {
	copies := 0
	for _, row := range rows {
		if m.isCopy(row.Values) {
			copies++
		}
	}
	return float64(copies) / float64(len(rows))
}

// some returns at most that many rows, the same each time.
func some(rows []Row, most int) (chosen []Row) {
	if len(rows) <= most {
		return rows
	}
	for _, i := range rand.New(rand.NewPCG(0, 0)).Perm(len(rows))[:most] {
		chosen = append(chosen, rows[i])
	}
	return chosen
}

func (m *Model) likeness(ctx context.Context, rows, held []Row, queries points) (Likeness, error) {
	l := Likeness{Columns: map[string]float64{}}
	for j := range m.Columns {
		name, distance := strconv.Itoa(j+1), m.marginalDistance(rows, held, j)
		if j < len(m.Schema.Columns) {
			name = m.Schema.Columns[j]
		}
		l.Columns[name], l.WorstMarginal = distance, max(l.WorstMarginal, distance)
		l.Marginals += distance / float64(len(m.Columns))
	}
	own := m.pointsOf(rows)
	l.Correlations = correlationDistance(own, queries)
	if len(m.Counts) == 1 {
		return l, nil
	}
	classes, err := own.classify(ctx, queries)
	if err == nil {
		l.Accuracy, l.MacroF1 = &classes.Accuracy, &classes.MacroF1
	}
	return l, err
}

// marginalDistance takes a missing cell for a value below all others.
func (m *Model) marginalDistance(a, b []Row, j int) float64 {
	var sides [2][]float64
	for side, rows := range [][]Row{a, b} {
		present := presentValues(nil, rows, j)
		sides[side] = append(slices.Repeat([]float64{-math.MaxFloat64}, len(rows)-len(present)), present...)
	}
	if m.Columns[j].Categories == 0 {
		return stat.KolmogorovSmirnov(sides[0], nil, sides[1], nil)
	}
	gaps, sum := make([]float64, m.Columns[j].Categories+1), 0.0
	for side, values := range sides {
		for _, value := range values {
			gaps[int(min(max(value+1, 0), float64(len(gaps)-1)))] += float64(1-2*side) / float64(len(values))
		}
	}
	for _, gap := range gaps {
		sum += math.Abs(gap) / 2
	}
	return sum
}

func correlationDistance(a, b points) float64 {
	count := min(a.width, mostCorrelated)
	var correlations [2]mat.SymDense
	for side, p := range []points{a, b} {
		x := mat.NewDense(len(p.rows), count, nil)
		x.Apply(func(i, j int, _ float64) float64 { return float64(p.rows[i][j*p.width/count]) }, x)
		stat.CorrelationMatrix(&correlations[side], x, nil)
	}
	at := func(side, i, j int) float64 {
		if r := correlations[side].At(i, j); math.Abs(r) < 2 {
			return r
		}
		return 0 // with a constant
	}
	sum := 0.0
	for i := range count {
		for j := range i {
			sum += math.Abs(at(0, i, j) - at(1, i, j))
		}
	}
	return sum / float64(max(count*(count-1)/2, 1))
}

// WriteTable writes a line for each measure.
func (s *Scores) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	line := func(name string, of func(*Likeness) float64) {
		if fmt.Fprintf(table, "%s\t%.4f", name, of(&s.Likeness)); s.Real != nil {
			fmt.Fprintf(table, "\t%.4f", of(s.Real))
		}
		fmt.Fprintln(table)
	}
	if fmt.Fprintf(table, "against %d held-out rows\tsynthetic", s.Rows); s.Real != nil {
		fmt.Fprint(table, "\ttraining")
	}
	fmt.Fprintln(table)
	line("fidelity: mean distance of marginals", func(l *Likeness) float64 { return l.Marginals })
	line("fidelity: worst distance of a marginal", func(l *Likeness) float64 { return l.WorstMarginal })
	line("fidelity: mean difference of correlations", func(l *Likeness) float64 { return l.Correlations })
	if s.MacroF1 != nil {
		line("usefulness: accuracy of 5 neighbours", func(l *Likeness) float64 { return *l.Accuracy })
		line("usefulness: macro F1 of 5 neighbours", func(l *Likeness) float64 { return *l.MacroF1 })
	}
	fmt.Fprint(table, "\t\nagainst the training rows\tsynthetic")
	if c := s.Copying; c != nil {
		fmt.Fprintf(table, "\theld out\ncopying: median distance to the nearest\t%.4f\t%.4f\n", c.Synthetic.Median, c.HeldOut.Median)
		fmt.Fprintf(table, "copying: 5th percentile of that\t%.4f\t%.4f\n", c.Synthetic.Fifth, c.HeldOut.Fifth)
		fmt.Fprintf(table, "copying: chance of being the nearer\t%.4f\t%.4f", c.Closer, 1-c.Closer)
	}
	fmt.Fprintf(table, "\ncopying: exact copies, before they are dropped\t%.4f\n", s.Copies)
	return table.Flush()
}
