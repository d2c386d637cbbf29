package lsatree

import (
	"cmp"
	"slices"
)

// Match is a row and its score.
type Match struct {
	Row   int32
	Score float32
}

// Sort puts the best first. Of equal scores, the earlier row is the better.
func Sort(matches []Match) {
	slices.SortFunc(matches, func(a, b Match) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return int(a.Row - b.Row)
	})
}

// Best keeps the highest positive scores that it is offered.
type Best struct {
	count   int
	matches []Match
	bar     Match // the worst that was kept when the list was last cut
}

// NewBest keeps that many.
func NewBest(count int) *Best { return &Best{count: count} }

// OfferAll offers the scores of the rows from first on.
func (b *Best) OfferAll(first int, scores []float32) {
	for i, score := range scores {
		if score >= b.bar.Score && (score > b.bar.Score || int32(first+i) < b.bar.Row) {
			if b.matches = append(b.matches, Match{int32(first + i), score}); len(b.matches) == 2*b.count {
				b.bar = b.Matches()[b.count-1]
			}
		}
	}
}

// Matches returns what is kept, the best first.
func (b *Best) Matches() []Match {
	Sort(b.matches)
	b.matches = b.matches[:min(len(b.matches), b.count)]
	return b.matches
}
