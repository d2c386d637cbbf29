package sensor

import (
	"context"
	"fmt"
	"slices"

	"github.com/medley/medley/data/table"
	"github.com/medley/medley/progress"
)

// Stage is a step or a family of features that can be switched off.
type Stage string

// The stages. A table has no Noise, Denoise, Bands or Filters, and its Statistics are its columns.
const (
	Noise       Stage = "noise"
	Denoise     Stage = "denoise"
	Components  Stage = "ioca"
	Ramps       Stage = "ramps" // over a table's columns, or a series' Components
	Bands       Stage = "bands"
	Statistics  Stage = "statistics"
	Filters     Stage = "filters"
	Fuzzy       Stage = "fuzzy" // without it, reliability comes from k-means
	Reliability Stage = "reliability"
	Fusion      Stage = "pca"
	Whitening   Stage = "whitening"
)

// Stages lists the stages in the order in which they act.
var Stages = []Stage{Noise, Denoise, Components, Ramps, Bands, Statistics, Filters, Fuzzy, Reliability, Fusion, Whitening}

// parts is the number of pieces into which training rows are split, to score and to calibrate.
const parts = 5

// Augmenter returns synthetic rows like the given ones, of their classes.
type Augmenter func(ctx context.Context, source Source, kind table.Kind, rows []Row) ([]Row, error)

// Options are the choices of training. The zero value is a good one.
type Options struct {
	Kind    table.Kind // told from the schema if empty
	Without []Stage
	// Folds is how many fifths of the rows are held out in turn for the reported scores, when there
	// are no dev rows: 1 if zero, and 5 for a full cross-validation. Each costs one more training.
	Folds int
	// Augment, if set, gives more rows to each training, those for the held-out scores included.
	// It sees only that training's rows.
	Augment Augmenter
	Seed    uint64
	Report  progress.Reporter
}

// Validate reports a choice that no data could satisfy.
func (o Options) Validate() error {
	for _, stage := range o.Without {
		if !slices.Contains(Stages, stage) {
			return fmt.Errorf("unknown stage %q: use any of %v", stage, Stages)
		}
	}
	if o.Folds < 0 || o.Folds > parts {
		return fmt.Errorf("cannot hold out %d fifths of the rows: give 1 to %d", o.Folds, parts)
	}
	return o.Kind.Validate()
}
