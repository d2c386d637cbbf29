package relation

import (
	"slices"
	"sort"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/conllu"
	"github.com/medley/medley/data/terms"
)

// stems returns the distinct terms of a text, sorted. Words such as "of" and "by" tell relations apart, and stay.
func stems(text string) (found []string) {
	for word := range terms.Words(text) {
		if word.Kind != terms.Number {
			found = append(found, word.Term())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// link returns the spans of the words on the shortest dependency path between a pair's entities. If no
// parse joins them, it returns what stands between.
func (p *pair) link(parse []conllu.Word) []data.Span {
	up, down := p.first.ancestry(parse), p.second.ancestry(parse)
	if len(up) == 0 || len(down) == 0 || up[len(up)-1] != down[len(down)-1] {
		return []data.Span{{min(p.first.end, p.second.start), p.second.start}}
	}
	for len(up) > 1 && len(down) > 1 && up[len(up)-2] == down[len(down)-2] {
		up, down = up[:len(up)-1], down[:len(down)-1]
	}
	var spans []data.Span
	for _, word := range append(up, down[:len(down)-1]...) {
		if span := parse[word].Span(); !p.first.touches(span) && !p.second.touches(span) {
			spans = append(spans, span)
		}
	}
	// Universal Dependencies hang a preposition below its noun, so words between the two entities that
	// depend on the path count too.
	for i := slices.Min(up); i < len(parse) && parse[i].Span().Start() < p.second.start; i++ {
		if w := parse[i]; w.Span().Start() >= p.first.end && (slices.Contains(up, w.Head()) || slices.Contains(down, w.Head())) {
			spans = append(spans, w.Span())
		}
	}
	return spans
}

// ancestry returns the words from the mention's head up to its sentence's root, or none.
func (m *mention) ancestry(parse []conllu.Word) (shortest []int) {
	const deepest = 256 // which ends a cycle
	from := sort.Search(len(parse), func(i int) bool { return parse[i].Span().End() > m.start })
	for i := from; i < len(parse) && parse[i].Span().Start() < m.end; i++ {
		var chain []int
		for word := i; word >= 0 && len(chain) < deepest; word = parse[word].Head() {
			chain = append(chain, word)
		}
		if len(chain) < deepest && m.touches(parse[i].Span()) && (shortest == nil || len(chain) <= len(shortest)) {
			shortest = chain
		}
	}
	return shortest
}
