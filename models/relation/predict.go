package relation

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/pubtator"
	"github.com/medley/medley/data/score"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/infer"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Predict returns each document, in order, with the relations that the model finds between its entities.
// They replace any that it had with the model's labels, and all else stays. An error among the documents
// passes through in its place. The documents are read ahead, on another goroutine.
func (m *Model) Predict(ctx context.Context, docs corpus.Stream, c Choices, report progress.Reporter) corpus.Stream {
	return func(yield func(data.Document, error) bool) {
		if err := c.Validate(); err != nil {
			yield(data.Document{}, err)
			return
		}
		for j, err := range m.run(ctx, docs, c.Distances, report, "relating") {
			var doc data.Document
			if err == nil {
				doc, err = m.annotate(j, cmp.Or(c.Threshold, m.manifest.Settings.Threshold))
			}
			if !yield(doc, err) {
				return
			}
		}
	}
}

func (m *Model) annotate(j judged, threshold float64) (data.Document, error) {
	doc, ours := j.Document, func(label string) bool { return slices.Contains(m.manifest.Labels, label) }
	if doc.BadSpans != nil { // passing it on would lose the entity
		return data.Document{}, doc.BadSpans[0]
	}
	doc.Relations = slices.DeleteFunc(slices.Clone(doc.Relations), func(r data.Relation) bool { return ours(r.Label) })
	for f := range j.above(threshold) {
		doc.Relations = append(doc.Relations, data.Relation{Label: f.label, Head: f.head.ID, Tail: f.tail.ID, Score: data.Score(f.score)})
	}
	if !m.manifest.Settings.Limits.ByConcept {
		return doc, nil
	}
	concepts, err := pubtator.Relations(doc)
	concepts = slices.DeleteFunc(concepts, func(r pubtator.ConceptRelation) bool { return ours(r.Label) })
	listed := map[score.Fact]bool{}
	for _, f := range j.facts(level{byConcept: true}, threshold) {
		if !listed[f] {
			listed[f], concepts = true, append(concepts, pubtator.ConceptRelation{Label: f.Label, Head: f.Head, Tail: f.Tail})
		}
	}
	doc.Fields = maps.Clone(doc.Fields)
	if delete(doc.Fields, pubtator.RelationsField); len(concepts) > 0 {
		doc.Fields = data.WithField(doc.Fields, pubtator.RelationsField, concepts)
	}
	return doc, err
}

// judged is a passage with the likeliest relation of each of its pairs.
type judged struct {
	*passage
	findings []finding
}

type finding struct {
	label      string
	head, tail *mention
	score      float64
}

func (j judged) above(threshold float64) iter.Seq[finding] {
	return func(yield func(finding) bool) {
		for _, f := range j.findings {
			if f.score >= threshold && !yield(f) {
				return
			}
		}
	}
}

func (j judged) facts(l level, threshold float64) (facts []score.Fact) {
	for f := range j.above(threshold) {
		facts = append(facts, l.facts(f.label, f.head, f.tail)...)
	}
	return facts
}

func (m *Model) run(ctx context.Context, docs corpus.Stream, d Distances, report progress.Reporter, stage string) iter.Seq2[judged, error] {
	passages := func(yield func(*passage, error) bool) {
		for doc, err := range docs {
			if !yield(&passage{Document: doc}, err) {
				return
			}
		}
	}
	return func(yield func(judged, error) bool) {
		task := &judging{m, m.manifest.Settings.Limits.with(d), progress.NewMeter(report, progress.Update{Stage: stage, Unit: "documents"})}
		info := m.device.Info()
		if m.manifest.Settings.Arch == piecewiseArch {
			info.BatchTokens *= 4 // a token costs little
		}
		seen := census{unknown: map[string]bool{}}
		for j, err := range infer.Run(ctx, info, task, passages) {
			if err == nil {
				seen.add(j.passage)
			}
			if task.meter.Advance(1, 0); !yield(j, err) {
				return
			}
		}
		seen.note(m.schema, report)
	}
}

// census is what the user should hear of the input.
type census struct {
	score.Pairs
	entities int
	unknown  map[string]bool // types of entity
}

func (c *census) add(p *passage) {
	c.Add(p.tally)
	for _, m := range p.mentions {
		if c.entities++; m.kind < 0 && len(c.unknown) < maxKinds {
			c.unknown[m.Label] = true
		}
	}
}

func (c *census) note(s schema, report progress.Reporter) {
	if c.entities == 0 {
		report.Notef("no document has an entity, so none has a relation: tag them first")
		return
	}
	report.Notef("%v", c.Pairs)
	if len(c.unknown) > 0 {
		report.Notef("the model relates the types %q, and not %q", slices.Sorted(maps.Keys(s.kinds)), slices.Sorted(maps.Keys(c.unknown)))
	}
}

// judging implements [infer.Task].
type judging struct {
	*Model
	limits limits
	meter  *progress.Meter
}

func (*judging) Size(p *passage) int { return p.Bytes() }

func (t *judging) Tokens(p *pair) int { return t.tokens(p) }

func (t *judging) Encode(p *passage) (pairs []*pair) {
	if p.err = p.locate(); p.err == nil {
		pairs, p.err = p.candidates(t.schema, t.limits)
	}
	t.frame(p, pairs)
	return pairs
}

func (t *judging) Launch(batch []*pair) (*engine.Run, func(), error) {
	step, ports, err := t.steps.For(t.bucket(batch))
	if err != nil {
		return nil, nil, err
	}
	run, err := step.Launch(func(run *engine.Run) { ports.fill(run, batch, shared{}) })
	return run, func() {
		classes, tokens := t.schema.classes(), 0
		logits := slices.Clone(run.Floats(ports.logits)[:len(batch)*classes])
		for i, p := range batch {
			p.logits, tokens = logits[i*classes:][:classes], tokens+t.tokens(p)
		}
		t.meter.Advance(0, tokens)
	}, err
}

// Decode's score is the relation's probability among the classes that the pair's types allow.
func (t *judging) Decode(p *passage, pairs []*pair) (judged, error) {
	j := judged{p, make([]finding, len(pairs))}
	for i, pair := range pairs {
		allowed := t.schema.allowed[pair.kinds()]
		best := slices.MaxFunc(allowed, func(a, b class) int { return cmp.Compare(pair.logits[a], pair.logits[b]) })
		odds := func(c class) float64 { return math.Exp(float64(pair.logits[c] - pair.logits[best])) }
		sum := odds(none)
		for _, c := range allowed {
			sum += odds(c)
		}
		if math.IsNaN(sum) {
			return j, fmt.Errorf("document %q: %w", p.ID, train.ErrNotFinite)
		}
		head, tail := pair.ends(best)
		j.findings[i] = finding{t.schema.labels[best.label()], head, tail, 1 / sum}
	}
	return j, p.err
}
