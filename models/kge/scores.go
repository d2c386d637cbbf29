package kge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/medley/medley/data/graph"
)

// Scores are filtered ranks, of each triple's head and of its tail among all entities.
type Scores struct {
	MRR      float64 `json:"mrr"`
	Hits1    float64 `json:"hits1"`
	Hits3    float64 `json:"hits3"`
	Hits10   float64 `json:"hits10"`
	MeanRank float64 `json:"mean_rank"` // of the triples that are not unseen
	Triples  int     `json:"triples"`
	// Unseen counts the triples with an entity or a relation that training lacked. They count as misses.
	Unseen int `json:"unseen"`
	// Known counts the triples that the model was trained or validated on.
	Known int `json:"known"`
}

// WriteTable writes the scores for people to read.
func (s *Scores) WriteTable(w io.Writer) error {
	_, err := fmt.Fprintf(w, "MRR        %.4f\nHits@1     %.4f\nHits@3     %.4f\nHits@10    %.4f\nmean rank  %.1f\ntriples    %d (%d unseen, %d known)\n",
		s.MRR, s.Hits1, s.Hits3, s.Hits10, s.MeanRank, s.Triples, s.Unseen, s.Known)
	return err
}

// gold is triples to score, in a model's numbers.
type gold struct {
	triples []Triple
	unseen  int
}

func (v *vocabulary) readGold(ctx context.Context, triples iter.Seq2[graph.Triple, error]) (g gold, err error) {
	for t, err := range triples {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return g, err
		}
		switch numbers := v.number(t); slices.Min(numbers[:]) {
		case ambiguous:
			return g, t.Source.Errorf(ambiguity)
		case unknown:
			g.unseen++
		default:
			g.triples = append(g.triples, numbers)
		}
	}
	return g, nil
}

const ambiguity = "several entities go by this name: write it as TYPE:NAME, in its exact spelling"

// Evaluate ranks each triple's ends. Other right answers, from training, validation or the triples
// themselves, are left out of the ranking, and entities at the same distance share their mean rank.
func (m *Model) Evaluate(ctx context.Context, triples iter.Seq2[graph.Triple, error]) (*Scores, error) {
	g, err := m.readGold(ctx, triples)
	if err != nil {
		return nil, err
	}
	if len(g.triples) == 0 {
		return nil, errors.New("no triple has both entities and its relation in the model")
	}
	r, err := m.newRanker(m.known, g.triples)
	if err != nil {
		return nil, err
	}
	defer r.free()
	scores, err := r.score(ctx, g)
	if err != nil {
		return nil, err
	}
	for _, t := range g.triples {
		if _, known := slices.BinarySearchFunc(m.known, t, compareTriples); known {
			scores.Known++
		}
	}
	return scores, nil
}

func (r *ranker) score(ctx context.Context, g gold) (*Scores, error) {
	var queries []query
	for _, t := range g.triples {
		both := t.queries()
		queries = append(queries, both[:]...)
	}
	s := &Scores{Triples: len(g.triples) + g.unseen, Unseen: g.unseen}
	hits := map[*float64]float64{&s.Hits1: 1, &s.Hits3: 3, &s.Hits10: 10}
	err := r.rank(ctx, queries, 0, func(_ int, result ranking) {
		s.MRR, s.MeanRank = s.MRR+1/result.rank, s.MeanRank+result.rank
		for count, most := range hits {
			if result.rank <= most {
				*count++
			}
		}
	})
	for _, sum := range []*float64{&s.MRR, &s.Hits1, &s.Hits3, &s.Hits10} {
		*sum /= float64(2 * s.Triples)
	}
	s.MeanRank /= float64(len(queries))
	return s, err
}
