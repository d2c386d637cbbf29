package relation

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/pubtator"
	"github.com/medley/medley/data/score"
	"github.com/medley/medley/progress"
)

// Tagger gives each document new entities, and keeps their order.
type Tagger func(corpus.Stream) corpus.Stream

// Evaluate scores the model against annotated documents, and stops at the first error among them. With
// a tagger, the model sees its entities and not the gold ones. A relation is then right only if both
// its entities are. Where the gold joins concepts, an entity stands for those of the document's gold
// entities with its type and text.
func (m *Model) Evaluate(ctx context.Context, gold corpus.Stream, tagger Tagger, c Choices, report progress.Reporter) (*score.Relations, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	scores, err := m.score(ctx, gold, tagger, c.Distances, []float64{cmp.Or(c.Threshold, m.manifest.Settings.Threshold)}, report)
	if err != nil {
		return nil, err
	}
	if scores[0].Micro.Gold == 0 {
		return nil, errors.New("the documents have no relations to score against")
	}
	for _, label := range slices.Sorted(maps.Keys(scores[0].Labels)) {
		if !slices.Contains(m.manifest.Labels, label) {
			report.Notef("the model has no label %q; it has %q", label, m.manifest.Labels)
		}
	}
	return scores[0], nil
}

// score returns the scores at each threshold.
func (m *Model) score(ctx context.Context, gold corpus.Stream, tagger Tagger, d Distances, thresholds []float64, report progress.Reporter) ([]*score.Relations, error) {
	usuallyByConcept := m.manifest.Settings.Limits.ByConcept
	var waiting []labelled // for the tagger's documents, which have lost their annotations
	if tagger != nil {
		docs, err := corpus.Collect(gold)
		if err == nil {
			waiting, err = readAll(docs, usuallyByConcept)
		}
		if gold = tagger(corpus.Of(docs...)); err != nil {
			return nil, err
		}
	}
	scores := make([]*score.Relations, len(thresholds))
	for i := range scores {
		scores[i] = score.NewRelations()
	}
	for j, err := range m.run(ctx, gold, d, report, "scoring") {
		truth := labelled{passage: j.passage}
		if err == nil && tagger == nil {
			truth.gold, err = j.readGold(usuallyByConcept)
		} else if err == nil {
			truth, waiting = waiting[0], waiting[1:]
			truth.concepts = conceptsByName(truth.passage)
		}
		if err != nil {
			return nil, err
		}
		for i, threshold := range thresholds {
			scores[i].Add(truth.facts, j.facts(truth.level, threshold), len(truth.Entities))
			scores[i].Pairs.Add(j.tally)
		}
	}
	return scores, nil
}

func conceptsByName(p *passage) map[string][]string {
	concepts := map[string][]string{}
	for _, e := range p.Entities {
		concepts[name(e)] = pubtator.Concepts(e)
	}
	return concepts
}
