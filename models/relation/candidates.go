package relation

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/data/score"
)

const (
	unlimited = math.MaxInt32
	// maxPairs bounds the work on one document.
	maxPairs = 2_000_000
)

// limits say which pairs of entities are candidates, beyond their types.
type limits struct {
	Least int   `json:"least_words"`
	Most  place `json:"most_words_sentences_lines"`
	// ByConcept is for labels that join concepts. Two concepts are then read in each sentence that has
	// both or, if none has, at their closest mentions.
	ByConcept bool `json:"by_concept,omitempty"`
}

func (l limits) with(d Distances) limits {
	l.Least, l.Most[inWords] = cmp.Or(d.MinDistance, l.Least), cmp.Or(d.MaxDistance, l.Most[inWords])
	return l
}

func (l limits) exceeded(gap place) bool {
	return gap[inWords] > l.Most[inWords] || gap[inSentences] > l.Most[inSentences] || gap[inLines] > l.Most[inLines]
}

// candidates returns the passage's pairs in the order of the text, and tallies those that it skips.
func (p *passage) candidates(s schema, l limits) (pairs []*pair, err error) {
	p.tally = score.Pairs{}
	for i := range p.mentions {
		p.mentions[i].kind = s.kind(p.mentions[i].Label)
	}
	near := 0
	for i := range p.mentions {
		for j := i + 1; j < len(p.mentions); j++ {
			first, second := &p.mentions[i], &p.mentions[j]
			gap := first.gapTo(second)
			if l.exceeded(gap) {
				break
			}
			switch near++; {
			case near > maxPairs:
				return nil, p.errorf("it has more than %d pairs of entities within reach: split it", maxPairs)
			case gap[inWords] < l.Least:
			case s.allowed[[2]int{first.kind, second.kind}] == nil:
				p.tally.ByType++
			default:
				pairs = append(pairs, &pair{passage: p, first: first, second: second})
			}
		}
	}
	p.tally.ByDistance = len(p.mentions)*(len(p.mentions)-1)/2 - p.tally.ByType - len(pairs)
	if all := len(pairs); l.ByConcept {
		pairs = withoutRepeats(pairs)
		p.tally.Repeats = all - len(pairs)
	}
	p.tally.Candidates = len(pairs)
	return pairs, nil
}

func withoutRepeats(pairs []*pair) []*pair {
	closest := map[[2]string]*pair{}
	for _, p := range pairs {
		other := cmp.Or(closest[p.concepts()], p)
		if gap, least := p.gap(), other.gap(); cmp.Or(gap[inSentences]-least[inSentences], gap[inWords]-least[inWords]) < 0 {
			other = p
		}
		closest[p.concepts()] = other
	}
	return slices.DeleteFunc(pairs, func(p *pair) bool {
		return p.first.concept == p.second.concept || p.gap()[inSentences] > 0 && closest[p.concepts()] != p
	})
}

// fitted returns the limits that labelled pairs call for. Where the data shows no distance to be barren,
// it allows what it has seen, but at least the length of a long sentence, and any number of lines.
func (l limits) fitted(pairs []*pair) limits {
	unproven := place{inWords: 50, inLines: unlimited}
	for measure := range l.Most {
		var all, related []int // by distance
		for _, p := range pairs {
			gap := p.gap()[measure]
			for len(all) <= gap {
				all, related = append(all, 0), append(related, 0)
			}
			if all[gap]++; p.class != none {
				related[gap]++
			}
		}
		limit, found := barrenPast(all, related)
		if !found {
			limit = max(len(all)-1, unproven[measure])
		}
		l.Most[measure] = limit
	}
	return l
}

// barrenPast returns the least distance past which lie at most 1% of the relations, among pairs that
// would hold ten times as many at the usual rate, and at least ten.
func barrenPast(all, related []int) (limit int, found bool) {
	var pairs, relations int
	for distance := range all {
		pairs, relations = pairs+all[distance], relations+related[distance]
	}
	beyond, lost := pairs, relations
	for distance := range all {
		beyond, lost = beyond-all[distance], lost-related[distance]
		if 100*lost <= relations && beyond*relations >= 10*max(lost, 1)*pairs {
			return distance, true
		}
	}
	return 0, false
}

func (l limits) String() string {
	text := fmt.Sprintf("%d to %d words apart, over at most %d sentence end(s)", l.Least, l.Most[inWords], l.Most[inSentences])
	if l.Most[inLines] != unlimited {
		text += fmt.Sprintf(" and %d line end(s)", l.Most[inLines])
	}
	return text
}
