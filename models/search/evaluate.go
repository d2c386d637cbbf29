package search

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/medlars"
	"github.com/medley/medley/data/score"
	"github.com/medley/medley/progress"
)

// Evaluate scores the first [MaxTop] hits of each query that has a relevant record.
func (x *Index) Evaluate(ctx context.Context, queries iter.Seq2[data.Document, error], gold medlars.Judgements, report progress.Reporter) (*score.Retrieval, error) {
	if err := x.checkJudged(gold, report); err != nil {
		return nil, err
	}
	scores, unjudged, example := &score.Retrieval{}, 0, ""
	for result, err := range (searching{Index: x, top: MaxTop}).run(ctx, queries, report) {
		if err != nil {
			return nil, err
		}
		if _, twice := scores.ByQuery[result.ID]; twice {
			return nil, fmt.Errorf("two queries have the id %q", result.ID)
		}
		if len(gold[result.ID]) == 0 {
			unjudged, example = unjudged+1, result.ID
			continue
		}
		ranking := make([]string, len(result.Hits))
		for i, hit := range result.Hits {
			ranking[i] = hit.ID
		}
		scores.Add(result.ID, ranking, gold[result.ID])
	}
	switch {
	case scores.Queries == 0 && unjudged == 0:
		return nil, errors.New("there are no queries")
	case scores.Queries == 0:
		return nil, fmt.Errorf("the judgements name none of the queries, whose ids are such as %q", example)
	case unjudged > 0 || len(gold) > scores.Queries:
		report.Notef("left out %d queries that have no relevant record, and the judgements of %d that were not given", unjudged, len(gold)-scores.Queries)
	}
	return scores, nil
}

func (x *Index) checkJudged(gold medlars.Judgements, report progress.Reporter) error {
	missing := map[string]bool{}
	for _, grades := range gold {
		for id := range grades {
			missing[id] = true
		}
	}
	judged := len(missing)
	for i := range x.Len() {
		delete(missing, string(x.ids.at(i)))
	}
	if len(missing) == judged {
		return fmt.Errorf("the judgements name none of the index's records, whose ids are such as %q", x.ids.at(0))
	}
	if len(missing) > 0 {
		report.Notef("%d of the %d relevant records are not in the index, and count as missed", len(missing), judged)
	}
	return nil
}
