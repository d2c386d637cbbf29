package ner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/progress"
)

// Labels returns the kinds of entity in the documents, sorted.
func Labels(docs []data.Document) []string {
	seen := map[string]bool{}
	for _, doc := range docs {
		for _, e := range doc.Entities {
			seen[e.Label] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// tagNames returns O, and then the B and I of each label, as viterbi expects them.
func tagNames(labels []string) []string {
	names := []string{"O"}
	for _, label := range labels {
		names = append(names, "B-"+label, "I-"+label)
	}
	return names
}

// alignment counts the entities that BIO tags on words cannot express exactly.
type alignment struct{ entities, discontinuous, overlapping, inWord int }

// examples cuts documents into windows and tags their words.
func (m *Model) examples(docs []data.Document, report progress.Reporter) []*window {
	var all []*window
	var counts alignment
	var unknown unknownRate
	for _, doc := range docs {
		windows := m.windows(doc.Text)
		counts.tag(windows, doc.Entities, m.manifest.Labels)
		all = append(all, windows...)
	}
	unknown.add(all, m.tokenizer.Special().Unknown)
	unknown.note(report)
	if lost := counts.discontinuous + counts.overlapping; lost > 0 {
		report.Notef("%d of %d entities are not trained on: %d are discontinuous, and %d overlap a longer one or hold no word",
			lost, counts.entities, counts.discontinuous, counts.overlapping)
	}
	if counts.inWord > 0 {
		report.Notef("%d of %d entities start or end inside a word, and are trained on as whole words", counts.inWord, counts.entities)
	}
	return all
}

// tag gives each entity, longest first, the words that it touches.
func (a *alignment) tag(windows []*window, entities []data.Entity, labels []string) {
	var words []*word
	for _, w := range windows {
		for i := range w.words {
			words = append(words, &w.words[i])
		}
	}
	length := func(e data.Entity) int { return e.Spans[0].End() - e.Spans[0].Start() }
	for _, e := range slices.SortedStableFunc(slices.Values(entities), func(x, y data.Entity) int { return cmp.Compare(length(y), length(x)) }) {
		start, end := int32(e.Spans[0].Start()), int32(e.Spans[0].End())
		first, _ := slices.BinarySearchFunc(words, start+1, func(w *word, at int32) int { return cmp.Compare(w.end, at) })
		after, _ := slices.BinarySearchFunc(words, end, func(w *word, at int32) int { return cmp.Compare(w.start, at) })
		covered := words[first:max(first, after)]
		switch a.entities++; {
		case len(e.Spans) > 1:
			a.discontinuous++
		case len(covered) == 0 || slices.ContainsFunc(covered, func(w *word) bool { return w.tag != 0 }):
			a.overlapping++
		default:
			if covered[0].start < start || covered[len(covered)-1].end > end {
				a.inWord++
			}
			begin := int32(1 + 2*slices.Index(labels, e.Label))
			for i, w := range covered {
				w.tag = begin + int32(min(i, 1))
			}
		}
	}
}

// objective implements [train.Objective]: the mean cross-entropy of the words' tags.
type objective struct{ *Model }

type lossPorts struct {
	input         bert.Input
	tags, weights engine.Tensor
}

func (o objective) Parameters() *engine.Parameters { return &o.set }

func (objective) Tokens(w *window) int { return len(w.ids) }

func (o objective) Loss(g *engine.Graph, bucket engine.Bucket) (engine.Tensor, lossPorts) {
	logits, in := o.logits(g, bucket)
	ports := lossPorts{in, in.PerToken(g, kernels.I32), in.PerToken(g, kernels.F32)}
	return nn.CrossEntropy(g, logits, ports.tags, ports.weights), ports
}

func (objective) Fill(run *engine.Run, ports lossPorts, batch []*window) {
	tags, weights, words := run.Ints(ports.tags), run.Floats(ports.weights), 0
	for _, w := range batch {
		words += len(w.words)
	}
	ports.input.Fill(run, len(batch), func(i, row int) []int32 {
		for _, word := range batch[i].words {
			tags[row+int(word.row)], weights[row+int(word.row)] = word.tag, 1/float32(words)
		}
		return batch[i].ids
	})
}
