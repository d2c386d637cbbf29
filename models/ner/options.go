package ner

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Options are the choices of a training run. A zero takes the default.
type Options struct {
	Arch         Arch    // FineTune with a base encoder, and CNNGRUCRF without
	Epochs       int     // 5 for an encoder and 20 otherwise, and more for data that would give few steps
	BatchSize    int     // 32 windows for each rank
	LearningRate float64 // 5e-5 for an encoder 768 wide, more for a narrower one, and 2e-3 otherwise
	Window       int     // the most tokens read at once; all that the encoder takes, or 512
	Flat         bool    // keep to one chain without gaps, and leave out the entities that need more
	SentenceLoss float64 // the weight of the sentence-level loss on a trained encoder's [CLS]
	Vectors      string  // a word2vec or GloVe file, for CNNGRUCRF
	Seed         uint64

	BaseName    string // recorded in the manifest
	Checkpoints train.Checkpoints
	Report      progress.Reporter
}

func (o Options) arch(hasBase bool) Arch {
	if hasBase {
		return cmp.Or(o.Arch, FineTune)
	}
	return cmp.Or(o.Arch, CNNGRUCRF)
}

func (a Arch) trainsEncoder() bool { return a == FineTune || a == FineTuneCRF }

// Validate reports a choice that no data could make right.
func (o Options) Validate(hasBase bool) error {
	const maxEpochs, maxBatchSize = 10_000, 16384
	usable := func(x float64) bool { return x >= 0 && x <= math.MaxFloat32 }
	switch arch := o.arch(hasBase); {
	case !slices.Contains(Archs, arch):
		return fmt.Errorf("unknown architecture %q: use one of %v", arch, Archs)
	case !hasBase && arch != CNNGRUCRF:
		return fmt.Errorf("%s needs a base encoder, such as google-bert/bert-base-cased", arch)
	case hasBase && (arch == CNNGRUCRF || o.Vectors != ""):
		return fmt.Errorf("%s and its word vectors take no base encoder", CNNGRUCRF)
	case o.SentenceLoss != 0 && !arch.trainsEncoder():
		return fmt.Errorf("the sentence-level loss is for %s and %s", FineTune, FineTuneCRF)
	case o.Epochs < 0 || o.Epochs > maxEpochs:
		return fmt.Errorf("the number of epochs must be from 1 to %d", maxEpochs)
	case o.BatchSize < 0 || o.BatchSize > maxBatchSize:
		return fmt.Errorf("the batch size must be from 1 to %d", maxBatchSize)
	case !usable(o.LearningRate) || !usable(o.SentenceLoss):
		return errors.New("the learning rate and the sentence-level loss must be positive numbers")
	case o.Window != 0 && o.Window < minWindow:
		return fmt.Errorf("the window must be at least %d tokens", minWindow)
	}
	return nil
}

// settings fills in the defaults.
func (o Options) settings(n network, examples []*window, ranks int) train.Settings {
	const mostEpochs = 50
	epochs, fewestSteps, rate := 20, 1000, 2e-3
	if encoder, trained := n.(*encoderNetwork); trained {
		narrowness := 768 / float64(encoder.Width)
		epochs, fewestSteps, rate = 5, 300, min(5e-5*narrowness*narrowness, 1e-3)
	}
	s := train.Settings{Epochs: o.Epochs, BatchSize: ranks * cmp.Or(o.BatchSize, 32), LearningRate: cmp.Or(o.LearningRate, rate), Warmup: 0.1, Seed: o.Seed}
	if s.Epochs == 0 {
		batches := len(train.Batches(s, 0, examples, objective{}.Tokens))
		s.Epochs = min(max(epochs, (fewestSteps+batches-1)/batches), mostEpochs)
	}
	return s
}
