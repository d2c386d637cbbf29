package score

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
)

// Retrieval scores rankings as trec_eval does. Each figure is a mean over the queries.
type Retrieval struct {
	MAP         float64            `json:"map"`
	NDCG10      float64            `json:"ndcg10"`
	Precision10 float64            `json:"precision10"`
	Recall100   float64            `json:"recall100"`
	MRR         float64            `json:"mrr"`
	Queries     int                `json:"queries"`
	ByQuery     map[string]float64 `json:"average_precision"`
}

// Add scores one query, given the positive grade of each of its relevant records. An id that is
// ranked twice counts the first time.
func (s *Retrieval) Add(query string, ranking []string, grades map[string]float64) {
	var average, gain, ideal, precision, recall, reciprocal float64
	seen, found, relevant := map[string]bool{}, 0.0, float64(len(grades))
	for _, id := range ranking {
		if seen[id] {
			continue
		}
		if seen[id] = true; grades[id] <= 0 {
			continue
		}
		rank := float64(len(seen))
		found++
		average, reciprocal = average+found/rank/relevant, max(reciprocal, 1/rank)
		if rank <= 10 {
			gain, precision = gain+grades[id]/math.Log2(rank+1), found/10
		}
		if rank <= 100 {
			recall = found / relevant
		}
	}
	best := slices.Sorted(maps.Values(grades))
	for i := range min(len(best), 10) {
		ideal += best[len(best)-1-i] / math.Log2(float64(i+2))
	}
	if s.Queries++; s.ByQuery == nil {
		s.ByQuery = map[string]float64{}
	}
	s.ByQuery[query] = average
	for mean, value := range map[*float64]float64{&s.MAP: average, &s.NDCG10: gain / ideal, &s.Precision10: precision, &s.Recall100: recall, &s.MRR: reciprocal} {
		*mean += (value - *mean) / float64(s.Queries)
	}
}

// WriteTable writes the means.
func (s *Retrieval) WriteTable(w io.Writer) error {
	_, err := fmt.Fprintf(w, "MAP      %.4f\nnDCG@10  %.4f\nP@10     %.4f\nR@100    %.4f\nMRR      %.4f\nqueries  %d\n", s.MAP, s.NDCG10, s.Precision10, s.Recall100, s.MRR, s.Queries)
	return err
}
