package ner

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/score"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/infer"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/progress"
)

// Predict returns each document, in order, with the entities that the model finds in place of any
// annotations that it had. An error among the documents passes through in its place.
// The documents are read ahead, on another goroutine.
func (m *Model) Predict(ctx context.Context, docs corpus.Stream, report progress.Reporter) corpus.Stream {
	return func(yield func(data.Document, error) bool) {
		for t, err := range m.run(ctx, docs, report, "tagging") {
			t.doc.Entities, t.doc.Relations, t.doc.BadSpans = t.found, nil, nil
			if !yield(t.doc, err) {
				return
			}
		}
	}
}

// Tag returns the entities in one text.
func (m *Model) Tag(ctx context.Context, text string) ([]data.Entity, error) {
	docs, err := corpus.Collect(m.Predict(ctx, corpus.Of(data.Document{Text: text}), progress.Reporter{}))
	if err != nil {
		return nil, err
	}
	return docs[0].Entities, nil
}

// Evaluate scores the model against annotated documents, and stops at the first error among them.
func (m *Model) Evaluate(ctx context.Context, gold corpus.Stream, report progress.Reporter) (*score.Entities, error) {
	scores := score.NewEntities()
	for t, err := range m.run(ctx, gold, report, "scoring") {
		if err != nil {
			return nil, err
		}
		scores.Add(t.doc.Entities, t.found)
	}
	return scores, nil
}

// WordLogits returns the head's outputs for the first piece of each word, in the order of the
// configuration's labels.
func (m *Model) WordLogits(ctx context.Context, text string) (logits []float32, err error) {
	for t, err := range m.run(ctx, corpus.Of(data.Document{Text: text}), progress.Reporter{}, "") {
		if err != nil {
			return nil, err
		}
		for _, w := range t.windows {
			logits = append(logits, w.logits...)
		}
	}
	return logits, nil
}

type tagged struct {
	doc     data.Document
	windows []*window
	found   []data.Entity
}

func (m *Model) run(ctx context.Context, docs corpus.Stream, report progress.Reporter, stage string) func(yield func(tagged, error) bool) {
	return func(yield func(tagged, error) bool) {
		task, update := &tagging{Model: m}, progress.Update{Stage: stage, Unit: "documents"}
		var unknown unknownRate
		for t, err := range infer.Run(ctx, m.set.Device().Info(), task, docs) {
			unknown.add(t.windows, m.tokenizer.Special().Unknown)
			update.Done, update.Tokens = update.Done+1, task.tokens.Load()
			if report.Update(update); !yield(t, err) {
				return
			}
		}
		unknown.note(report)
	}
}

// unknownRate counts the words that the vocabulary cannot spell.
type unknownRate struct{ unknown, words int }

func (u *unknownRate) add(windows []*window, unknownID int32) {
	for _, w := range windows {
		u.words += len(w.words)
		for _, word := range w.words {
			if w.ids[word.row] == unknownID {
				u.unknown++
			}
		}
	}
}

func (u *unknownRate) note(report progress.Reporter) {
	if 1000*u.unknown > u.words {
		report.Notef("%.1f%% of the words (%d) are unknown to the model's vocabulary", 100*float64(u.unknown)/float64(u.words), u.unknown)
	}
}

type logitPorts struct {
	input  bert.Input
	logits engine.Tensor
}

func (m *Model) recordLogits(g *engine.Graph, bucket engine.Bucket) logitPorts {
	logits, in := m.logits(g, bucket)
	return logitPorts{in, g.Output(logits)}
}

// tagging implements [infer.Task].
type tagging struct {
	*Model
	tokens atomic.Int64 // run so far
}

func (*tagging) Size(doc data.Document) int {
	size := len(doc.Text)
	for _, field := range doc.Fields {
		size += len(field)
	}
	return size
}

func (t *tagging) Encode(doc data.Document) []*window { return t.windows(doc.Text) }

func (*tagging) Tokens(w *window) int { return len(w.ids) }

func (t *tagging) Launch(batch []*window) (*engine.Run, func(), error) {
	bucket, tokens := nn.BucketFor(len(batch), func(i int) int { return len(batch[i].ids) })
	step, ports, err := t.steps.For(bucket)
	if err != nil {
		return nil, nil, err
	}
	run, err := step.Launch(func(run *engine.Run) {
		ports.input.Fill(run, len(batch), func(i, _ int) []int32 { return batch[i].ids })
	})
	return run, func() {
		all, classes := run.Floats(ports.logits), len(t.tags)
		kept := make([]float32, 0, tokens*classes)
		for _, w := range batch {
			for _, word := range w.words {
				kept = append(kept, all[int(word.row)*classes:][:classes]...)
			}
			w.logits, kept, all = kept, kept[len(kept):], all[len(w.ids)*classes:]
		}
		t.tokens.Add(int64(tokens))
	}, err
}

func (t *tagging) Decode(doc data.Document, windows []*window) (tagged, error) {
	found, ok := t.entities(doc.Text, windows)
	if !ok {
		return tagged{}, fmt.Errorf("the model's output for document %q is not finite: its weights are damaged", doc.ID)
	}
	return tagged{doc, windows, found}, nil
}
