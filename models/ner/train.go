package ner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Options are the choices of a training run. A zero takes the default.
type Options struct {
	Epochs       int     // 5, and more for data that would give fewer than 300 steps
	BatchSize    int     // 32 windows
	LearningRate float64 // 5e-5 for an encoder 768 wide, and more for a narrower one
	Window       int     // the most tokens read at once; all that the encoder takes
	Seed         uint64

	BaseName    string // recorded in the manifest
	Checkpoints train.Checkpoints
	Report      progress.Reporter
}

// Validate reports a choice that no data could make right.
func (o Options) Validate() error {
	const maxEpochs, maxBatchSize = 10_000, 16384
	switch {
	case o.Epochs < 0 || o.Epochs > maxEpochs:
		return fmt.Errorf("the number of epochs must be from 1 to %d", maxEpochs)
	case o.BatchSize < 0 || o.BatchSize > maxBatchSize:
		return fmt.Errorf("the batch size must be from 1 to %d", maxBatchSize)
	case !(o.LearningRate >= 0 && o.LearningRate <= math.MaxFloat32):
		return errors.New("the learning rate must be a positive number")
	case o.Window != 0 && o.Window < minWindow:
		return fmt.Errorf("the window must be at least %d tokens", minWindow)
	}
	return nil
}

func (o Options) settings(width int, examples []*window) train.Settings {
	const epochs, fewestSteps, mostEpochs = 5, 300, 50
	narrowness := 768 / float64(width)
	s := train.Settings{
		Epochs: o.Epochs, BatchSize: cmp.Or(o.BatchSize, 32), Warmup: 0.1, Seed: o.Seed,
		LearningRate: cmp.Or(o.LearningRate, min(5e-5*narrowness*narrowness, 1e-3)),
	}
	if s.Epochs == 0 {
		batches := len(train.Batches(s, 0, examples, objective{}.Tokens))
		s.Epochs = min(max(epochs, (fewestSteps+batches-1)/batches), mostEpochs)
	}
	return s
}

// Train fine-tunes an encoder on annotated documents, and keeps the epoch with the best F1 on dev.
// Without dev documents, it holds a tenth of the others out.
//
// If the error is [train.ErrDiverged], the model is returned too, with the last good weights.
func Train(ctx context.Context, device *engine.Device, base *bert.Checkpoint, docs, dev []data.Document, o Options) (*Model, error) {
	if err := cmp.Or(o.Validate(), checkEntities(docs), checkEntities(dev)); err != nil {
		return nil, err
	}
	noteTokenizer(base.Tokenizer, o.Report)
	m, err := New(device, base, Labels(docs), o)
	if err != nil {
		return nil, err
	}
	m.manifest.DataHash = corpus.Hash(docs)
	if len(dev) == 0 {
		docs, dev = corpus.HoldOut(docs, o.Seed)
		o.Report.Notef("holding out %d of %d records to choose the best epoch", len(dev), len(docs)+len(dev))
	}
	if err = m.fit(ctx, docs, dev, o); err != nil && !errors.Is(err, train.ErrDiverged) {
		m.Close()
		return nil, err
	}
	return m, err
}

// checkEntities guards against documents that came from a program, and not through a reader.
func checkEntities(docs []data.Document) error {
	for i, doc := range docs {
		text := data.NewText(doc.Text)
		for j, e := range doc.Entities {
			if _, err := text.Mend(e); err != nil {
				return fmt.Errorf("document %d, entity %d: %w", i+1, j+1, err)
			}
		}
	}
	return nil
}

// New returns an untrained tagger for the labels. Its head is the base's if that has the very same
// tags. Of the options, only Window, Seed and BaseName matter.
func New(device *engine.Device, base *bert.Checkpoint, labels []string, o Options) (*Model, error) {
	if len(labels) == 0 {
		return nil, errors.New("there are no entities to learn")
	}
	tags := tagNames(labels)
	m, err := declare(base, device, tags)
	if err != nil {
		return nil, err
	}
	window := cmp.Or(o.Window, base.Config.Positions)
	m.manifest.Task, m.manifest.Settings = Task, settings{Arch: FineTune, Base: o.BaseName, windowing: windowing{window, window}}
	if err := m.manifest.Settings.validate(base.Config.Positions); err != nil {
		return nil, err
	}
	fresh := []*engine.Parameter{m.head.Weight, m.head.Bias}
	if slices.Equal(base.Config.Classes, tags) && base.Has(m.head.Weight) {
		fresh = nil
	}
	if err := base.Load(&m.set, device, o.Seed, fresh...); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) fit(ctx context.Context, docs, dev []data.Document, o Options) error {
	plan := train.Plan[*window, lossPorts]{Objective: objective{m}, Examples: m.examples(docs, o.Report), ScoreName: "dev F1", Report: o.Report}
	if !slices.ContainsFunc(plan.Examples, func(w *window) bool { return slices.ContainsFunc(w.words, func(w word) bool { return w.tag != 0 }) }) {
		return errors.New("no entity is left to train on")
	}
	plan.Settings = o.settings(m.encoder.Width, plan.Examples)
	m.manifest.Settings.windowing = m.manifest.Settings.fitted(plan.Examples)
	if len(dev) > 0 {
		plan.Score = func(ctx context.Context) (float64, error) {
			scores, err := m.Evaluate(ctx, corpus.Of(dev...), progress.Reporter{})
			if err != nil {
				return 0, err
			}
			return scores.F1, nil
		}
	}
	var err error
	if plan.Identity, err = m.identity(plan.Examples, dev); err != nil {
		return err
	}
	descent, err := train.NewDescent(plan)
	if err != nil {
		return err
	}
	defer descent.Free()
	err = train.Run(ctx, descent, o.Checkpoints)
	history := descent.History()
	m.manifest.Settings.Training, m.manifest.Settings.History = &plan.Settings, &history
	if history.Best > 0 && len(dev) > 0 {
		m.manifest.Scores = map[string]float64{"dev_f1": history.Epochs[history.Best-1].Score}
		if err == nil {
			o.Report.Notef("kept epoch %d, with dev F1 %.4f", history.Best, m.manifest.Scores["dev_f1"])
		}
	}
	return err
}

// fitted returns the windowing for prediction, which keeps to the lengths that training saw.
func (w windowing) fitted(examples []*window) windowing {
	const leastWindow = 128
	lengths := make([]int, len(examples))
	for i, example := range examples {
		lengths[i] = len(example.ids)
	}
	slices.Sort(lengths)
	return windowing{Window: min(w.Window, max(lengths[len(lengths)-1], leastWindow)), Context: lengths[len(lengths)*99/100]}
}

// identity sums up what a run starts from: the data, its tokens, and the weights.
func (m *Model) identity(examples []*window, dev []data.Document) (string, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, w := range examples {
		_, _ = sum.Write(raw.Bytes(w.ids))
	}
	err := m.set.Export(m.set.Values, func(p *engine.Parameter, values []float32) error {
		if p == m.head.Weight || p == m.head.Bias { // they follow from the seed, which is checked apart
			return nil
		}
		_, err := sum.Write(raw.Bytes(values))
		return err
	})
	return fmt.Sprintf("%s %s %08x", m.manifest.DataHash, corpus.Hash(dev), sum.Sum32()), err
}
