package ner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/models/internal/learn"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Train learns from annotated documents, and keeps the epoch with the best F1 on dev. Without dev
// documents, it holds a tenth of the others out. Without a base, it trains a CNN-GRU-CRF.
//
// If the error is [train.ErrDiverged] and there are good weights left, a model with them is returned too.
func Train(ctx context.Context, device *engine.Device, base *bert.Checkpoint, docs, dev []data.Document, o Options) (*Model, error) {
	if err := cmp.Or(data.CheckEntities(docs), data.CheckEntities(dev)); err != nil {
		return nil, err
	}
	labels, hash := Labels(docs), corpus.Hash(docs)
	if len(dev) == 0 {
		docs, dev = learn.HoldOut(docs, o.Seed, o.Report)
	}
	m, err := New(device, base, labels, docs, o)
	if err != nil {
		return nil, err
	}
	m.manifest.DataHash = hash
	if err = m.fit(ctx, docs, dev, o); learn.Failed(err) {
		m.Close()
		return nil, err
	}
	return m, err
}

// New returns an untrained tagger for the labels. The documents decide its chains and, without a
// base, its vocabulary. It takes over the base's head if that has the very same tags.
func New(device *engine.Device, base *bert.Checkpoint, labels []string, docs []data.Document, o Options) (_ *Model, err error) {
	if err := o.Validate(base != nil); err != nil {
		return nil, err
	}
	if len(labels) == 0 || len(labels) > maxLabels {
		return nil, fmt.Errorf("the entities have %d labels, and 1 to %d are needed", len(labels), maxLabels)
	}
	s := settings{Arch: o.arch(base != nil), Base: o.BaseName, SentenceLoss: o.SentenceLoss}
	if !o.Flat {
		s.scheme = chooseScheme(docs)
	}
	if s.Chains > 1 || s.Gaps {
		o.Report.Notef("the entities nest or have gaps, so they are tagged in %d chain(s)", s.Chains)
	}
	// A recurrent network learns as well from a few sentences, and they take fewer steps in turn.
	s.windowing = windowing{Window: cmp.Or(o.Window, 512), Context: 128}
	if base != nil {
		s.Window = cmp.Or(o.Window, base.Config.Positions)
		s.Context = s.Window
	}
	m := newModel(device, manifest.Manifest[settings]{Task: Task, Labels: labels, Settings: s})
	if base == nil {
		err = m.startScratch(docs, o)
	} else if err = m.addEncoder(base, o.SentenceLoss); err == nil {
		noteTokenizer(base.Tokenizer, o.Report)
		sameHead := slices.Equal(base.Config.Classes, m.alphabet.Names())
		err = m.loadEncoder(base, o.Seed, func(p *engine.Parameter) bool { return !bert.InEncoder(p) && (!sameHead || !base.Has(p)) })
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// objective implements [train.Objective].
type objective struct{ *Model }

func (o objective) Parameters() *engine.Parameters { return &o.trained }

func (objective) Tokens(w *window) int { return len(w.ids) }

func (o objective) Bucket(batch []*window) engine.Bucket {
	return o.network.bucket(batch, engine.Training)
}

func (o objective) Losses(g *engine.Graph, bucket engine.Bucket) ([]engine.Tensor, fill) {
	f := o.network.forward(g, bucket, engine.Training)
	losses, fill := o.head.losses(g, f)
	return append(losses, f.losses...), both(f.fill, fill)
}

func (m *Model) fit(ctx context.Context, docs, dev []data.Document, o Options) error {
	plan := train.Plan[*window]{Objective: objective{m}, Examples: m.examples(docs, o.Report), Report: o.Report}
	if !slices.ContainsFunc(plan.Examples, func(w *window) bool { return w.classes[0] > 0 }) {
		return errors.New("no entity is left to train on")
	}
	plan.Settings = o.settings(m.network, plan.Examples, m.device.Team().Size())
	m.manifest.Settings.windowing = m.manifest.Settings.fitted(plan.Examples)
	plan.Score = func(ctx context.Context) (float64, error) {
		if len(dev) == 0 { // every epoch that gives an answer at all ties
			_, err := m.Tag(ctx, docs[0].Text)
			return 0, err
		}
		scores, err := m.Evaluate(ctx, corpus.Of(dev...), progress.Reporter{})
		if err != nil {
			return 0, err
		}
		return scores.F1, nil
	}
	if len(dev) > 0 {
		plan.ScoreName = "dev F1"
	}
	var err error
	if plan.Identity, err = m.identity(plan.Examples, dev); err != nil {
		return err
	}
	if hybrid, ok := m.network.(*hybridNetwork); ok {
		defer func() { hybrid.cache.Free() }()
		if err := hybrid.remember(ctx, m.device, plan.Examples, o.Report); err != nil {
			return err
		}
	}
	m.manifest.Scores, err = learn.Descend(ctx, plan, o.Checkpoints, &m.manifest.Settings.Record)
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
	err := learn.AddWeights(sum, &m.frozen, &m.trained)
	s := m.manifest.Settings
	return fmt.Sprintf("%s %s %08x %s %v %g", m.manifest.DataHash, corpus.Hash(dev), sum.Sum32(), s.Arch, s.scheme, s.SentenceLoss), err
}
