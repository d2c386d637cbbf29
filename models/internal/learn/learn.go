// Package learn holds what the models of documents share in training by gradient descent.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash"
	"math"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Check reports settings that no data could make right. Zeros stand for defaults.
func Check(epochs, batchSize int, learningRate float64) error {
	const maxEpochs, maxBatchSize = 10_000, 16384
	switch {
	case epochs < 0 || epochs > maxEpochs:
		return fmt.Errorf("the number of epochs must be from 1 to %d", maxEpochs)
	case batchSize < 0 || batchSize > maxBatchSize:
		return fmt.Errorf("the batch size must be from 1 to %d", maxBatchSize)
	case !(learningRate >= 0 && learningRate <= math.MaxFloat32):
		return errors.New("the learning rate must be a positive number")
	}
	return nil
}

// Epochs returns the usual number, or more if an epoch has too few batches to give the fewest steps.
func Epochs(usual, fewestSteps, batches int) int {
	const most = 50
	return min(max(usual, (fewestSteps+batches-1)/batches), most)
}

// EncoderRate scales a learning rate for BERT-base to an encoder of another width.
func EncoderRate(base float64, width int) float64 {
	narrowness := 768 / float64(width)
	return min(base*narrowness*narrowness, 1e-3)
}

// HoldOut sets documents aside to choose the best epoch, and says so.
func HoldOut(docs []data.Document, seed uint64, report progress.Reporter) (kept, held []data.Document) {
	kept, held, byGroup := corpus.HoldOut(docs, seed)
	if len(held) == 0 {
		report.Notef("one record leaves none to hold out, so the last epoch is kept")
		return kept, nil
	}
	report.Notef("holding out %d of %d records to choose the best epoch", len(held), len(docs))
	if !byGroup {
		report.Notef("every group is too large to hold out whole, so the dev score will flatter the model")
	}
	return kept, held
}

// AddWeights adds the values of the sets to a checksum.
func AddWeights(sum hash.Hash, sets ...*engine.Parameters) (err error) {
	for _, set := range sets {
		err = cmp.Or(err, set.Export(set.Values, func(_ *engine.Parameter, values []float32) error {
			_, err := sum.Write(raw.Bytes(values))
			return err
		}))
	}
	return err
}

// Record is what a model's manifest says of its training.
type Record struct {
	Training *train.Settings `json:"training,omitempty"`
	History  *train.History  `json:"history,omitempty"`
}

// Descend carries out a plan and records it. If the plan names its score, the best epoch's is returned
// for the manifest.
func Descend[Example any](ctx context.Context, plan train.Plan[Example], checkpoints train.Checkpoints, record *Record) (scores map[string]float64, err error) {
	descent, err := train.NewDescent(plan)
	if err != nil {
		return nil, err
	}
	defer descent.Free()
	err = train.Run(ctx, descent, checkpoints, plan.Report)
	history := descent.History()
	*record = Record{&plan.Settings, &history}
	if history.Best > 0 && plan.ScoreName != "" {
		scores = map[string]float64{"dev_f1": history.Epochs[history.Best-1].Score}
		if err == nil {
			plan.Report.Notef("kept epoch %d, with dev F1 %.4f", history.Best, scores["dev_f1"])
		}
	}
	return scores, err
}

// Failed reports whether a descent's error leaves no weights worth keeping.
func Failed(err error) bool {
	return err != nil && (!errors.Is(err, train.ErrDiverged) || errors.Is(err, train.ErrNotFinite))
}
