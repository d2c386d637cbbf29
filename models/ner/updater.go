package ner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Updater trains a model on batches that the caller chooses, with the step that [Train] uses.
// It serves custom loops, comparisons and timings.
type Updater struct {
	model   *Model
	stepper *train.Stepper[*window]
	steps   int
}

// NewUpdater returns an updater that passes each step's outcome, in order, to finished.
// The model must outlive it.
func (m *Model) NewUpdater(seed uint64, finished func(train.Outcome)) (*Updater, error) {
	if m.manifest.Task != Task || m.manifest.Settings.Arch == Hybrid {
		return nil, errors.New("an updater needs a model from New or Train that is not a hybrid")
	}
	stepper, err := train.NewStepper(objective{m}, train.DefaultAdam(), seed, finished)
	if err != nil {
		return nil, err
	}
	return &Updater{model: m, stepper: stepper}, nil
}

// Batch is the input of one update.
type Batch struct{ windows []*window }

// Prepare makes one batch of all the documents.
func (u *Updater) Prepare(docs []data.Document) (Batch, error) {
	for _, label := range Labels(docs) {
		if !slices.Contains(u.model.manifest.Labels, label) {
			return Batch{}, fmt.Errorf("the model has no label %q", label)
		}
	}
	if err := data.CheckEntities(docs); err != nil {
		return Batch{}, err
	}
	return Batch{u.model.examples(docs, progress.Reporter{})}, nil
}

// Step launches an update. On a GPU it returns before the update is done.
func (u *Updater) Step(batch Batch, learningRate float64) error {
	u.steps++
	return u.stepper.Step(u.steps-1, learningRate, batch.windows)
}

// Drain waits for every update launched so far.
func (u *Updater) Drain() error { return u.stepper.Drain() }

// Close releases the optimiser.
func (u *Updater) Close() { u.stepper.Free() }
