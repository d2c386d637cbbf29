package sensor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/medley/medley/data/score"
	"github.com/medley/medley/data/table"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
)

// Train returns a model of all the rows, and scores that estimate its accuracy. Those are on the dev
// rows or, without any, on rows that were held out of a separate training. They are nil if the rows
// are too few for that.
func Train(ctx context.Context, device *engine.Device, source Source, rows, dev []Row, options Options) (*Model, *Scores, error) {
	s := settings{Source: source, Kind: cmp.Or(options.Kind, source.Kind()), Without: options.Without, Seed: options.Seed}
	if err := cmp.Or(options.Validate(), s.checkShape(), s.checkTraining(rows, dev)); err != nil {
		return nil, nil, err
	}
	report := options.Report
	if s.Kind == table.Series {
		report.Notef("training on %d series of %d x %d samples", len(rows), source.Channels, source.Length)
	} else {
		report.Notef("training on a table of %d rows and %d features", len(rows), source.Width())
	}
	if len(rows) > maxRows {
		report.Notef("the largest classes are sampled, to about %d rows in all", maxRows)
	}
	m, err := fit(ctx, device, s, rows, options)
	if err != nil {
		return nil, nil, err
	}
	report.Notef("%d features, %d of them from IOCA, fused to %d", m.features(), m.Basis, cmp.Or(m.Fused, m.features()))
	if m.RDV != nil {
		report.Notef("%s", describeRDV(m.RDV))
	}
	scores, name := &Scores{Classes: score.NewClasses(), RDV: m.RDV}, "dev"
	if len(dev) > 0 {
		err = scores.add(ctx, m, streamOf(dev), report)
	} else {
		name, err = "held-out", scores.holdOut(ctx, device, s, rows, options)
	}
	if err != nil {
		m.Close()
		return nil, nil, err
	}
	if m.manifest.DataHash = hashOf(rows); scores.Rows == 0 {
		report.Notef("there are too few rows or groups to hold any out, so there are no scores")
		return m, nil, nil
	}
	scores.noteUnseen(report)
	report.Notef("on %d %s rows: accuracy %.4f, macro F1 %.4f", scores.Rows, name, scores.Accuracy, scores.MacroF1)
	m.manifest.Scores = map[string]float64{"accuracy": scores.Accuracy, "macro_f1": scores.MacroF1, "calibration_error": scores.CalibrationError}
	return m, scores, nil
}

func (s *settings) checkTraining(rows, dev []Row) error {
	for _, row := range slices.Concat(rows, dev) {
		if err := cmp.Or(s.check(row), row.needLabel()); err != nil {
			return err
		}
	}
	switch labels, _, _ := classesOf(rows); {
	case len(labels) < 2:
		return fmt.Errorf("a classifier needs two classes, and the %d training rows have %d", len(rows), len(labels))
	case len(labels) > maxClasses || len(labels) > 20 && 2*len(labels) > len(rows):
		return fmt.Errorf("%d rows have %d different labels, which is too many: is the label the right column?", len(rows), len(labels))
	}
	return nil
}

// holdOut scores each of the first parts with a model that was trained, from the start, on the rest.
func (s *Scores) holdOut(ctx context.Context, device *engine.Device, plan settings, rows []Row, options Options) error {
	partOf, wanted := split(rows, rand.New(rand.NewPCG(plan.Seed, 1))), max(options.Folds, 1)
	for part := 0; part < parts && wanted > 0; part++ {
		var held, rest []Row
		for i, row := range rows {
			if partOf[i] == part {
				held = append(held, row)
			} else {
				rest = append(rest, row)
			}
		}
		if labels, _, _ := classesOf(rest); len(held) == 0 || len(labels) < 2 {
			continue
		}
		m, err := fit(ctx, device, plan, rest, options)
		if errors.Is(err, errAlike) {
			continue
		} else if err != nil {
			return err
		}
		m.Spreads = nil // the saved model takes every training row, so each is scored
		err = s.add(ctx, m, streamOf(held), options.Report)
		if m.Close(); err != nil {
			return err
		}
		wanted--
	}
	return nil
}

func hashOf(rows []Row) string {
	hash := sha256.New()
	for _, row := range rows {
		fmt.Fprintf(hash, "%q%q%s", row.Label, row.Group, raw.Bytes(row.Values))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
