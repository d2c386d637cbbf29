package assertion

import (
	"slices"
	"sort"
	"strings"

	"github.com/medley/medley/data"
)

// passage is one text while the rules are applied to it.
type passage struct {
	rules   *Rules
	text    string
	tokens  []token
	matches []match
}

// match is a phrase of the rules at a place in the text, with only the roles that it has there.
type match struct {
	meaning
	first, last int32 // tokens
}

const (
	askingMarks  = ":?-=(" // stand between a question and its answer
	closingMarks = ".,;)!?。、|"
	headingWords = 5
)

func (p *passage) span(m *match) data.Span {
	return data.Span{int(p.tokens[m.first].start), int(p.tokens[m.last].end)}
}

// isMark reports whether there is a token i, and it is one of the marks.
func (p *passage) isMark(i int, marks string) bool {
	return i >= 0 && i < len(p.tokens) && p.tokens[i].class == mark && strings.ContainsRune(marks, p.tokens[i].initial)
}

// endsLine reports whether token i is the last of its line.
func (p *passage) endsLine(i int) bool {
	return i < 0 || i+1 >= len(p.tokens) || p.tokens[i+1].lineEnds > 0
}

// matchAt returns the phrase that covers token i, or one with no roles.
func (p *passage) matchAt(i int) match {
	if i < 0 || i >= len(p.tokens) || p.tokens[i].match == 0 {
		return match{first: int32(i), last: int32(i)}
	}
	return p.matches[p.tokens[i].match-1]
}

// tokensOf returns the range of the tokens that the span touches.
func (p *passage) tokensOf(span data.Span) (from, to int) {
	from = sort.Search(len(p.tokens), func(i int) bool { return int(p.tokens[i].end) > span.Start() })
	return from, sort.Search(len(p.tokens), func(i int) bool { return int(p.tokens[i].start) >= span.End() })
}

// cover marks the tokens that are inside entities.
func (p *passage) cover(entities []data.Entity) {
	for _, e := range entities {
		for _, span := range e.Spans {
			if from, to := p.tokensOf(span); from < to {
				p.tokens[from].opensEntity = true
				p.tokens[from].entityEnd = max(p.tokens[from].entityEnd, int32(to))
			}
		}
	}
	var end int32
	for i := range p.tokens {
		if end = max(end, p.tokens[i].entityEnd); int32(i) < end {
			p.tokens[i].entityEnd = end
		}
	}
}

// findPhrases takes the longest phrase at each place, from left to right.
func (p *passage) findPhrases() {
	p.matches = p.matches[:0]
	for i := 0; i < len(p.tokens); i++ {
		if m := p.longestAt(i); m.roles != 0 && !p.isOutrun(m) {
			p.matches = append(p.matches, m)
			for j := m.first; j <= m.last; j++ {
				p.tokens[j].match = int32(len(p.matches))
			}
			p.uncover(m)
			i = int(m.last)
		}
	}
}

// uncover lets a cue act when a model has tagged it, and no more, as an entity. One in capitals is
// an abbreviation, such as NO for nitric oxide.
func (p *passage) uncover(m match) {
	first := &p.tokens[m.first]
	if m.roles&cues == 0 || !first.opensEntity || first.entityEnd != m.last+1 || m.first > 0 && p.tokens[m.first-1].entityEnd > m.first ||
		p.isCapital(int(m.first)) && !p.isTitleCase(int(m.first)) {
		return
	}
	for i := m.first; i <= m.last; i++ {
		p.tokens[i].entityEnd = 0
	}
}

// isOutrun reports whether a phrase gives way to one that starts inside it. A cue that looks back
// does so to a longer one, as "is negative" to "negative for", or to a cue for the next entity, as in
// "this is likely [gout]". Only a cue, a heading or an ignored phrase may hide a forward cue.
func (p *passage) isOutrun(m match) bool {
	looksBack := m.roles&(backward|nearest) != 0
	if !looksBack && m.roles&(cues|heading|ignored) != 0 {
		return false
	}
	entityNext := !p.endsLine(int(m.last)) && p.tokens[m.last+1].opensEntity
	for i := m.first + 1; i <= m.last; i++ {
		inner := p.longestAt(int(i))
		if looksBack && inner.last > m.last || inner.roles&forward != 0 && inner.last >= m.last && (!looksBack || entityNext) {
			return true
		}
	}
	return false
}

// longestAt lets no phrase run into an entity, so "no change" hides the cue in "no change in
// [vision]" and not in "no [change in vision]".
func (p *passage) longestAt(first int) (longest match) {
	var node int32
	for i := first; i < len(p.tokens); i++ {
		t := &p.tokens[i]
		if t.id == 0 || i > first && (t.opensEntity || t.lineEnds > 1 || t.lineEnds > 0 && p.opensItem(i)) {
			break
		}
		if node = p.rules.next(node, t.id); node == 0 {
			break
		}
		m := match{p.rules.nodes[node], int32(first), int32(i)}
		if m.roles = p.rolesAt(m.roles, first, i); m.roles != 0 {
			longest = m
		}
	}
	return longest
}

// rolesAt keeps the roles that suit a phrase's place.
func (p *passage) rolesAt(roles role, first, last int) role {
	if roles&(section|heading) != 0 && p.isHeading(first, last) {
		return roles & (section | heading)
	}
	if roles&answer != 0 && p.isAnswer(first, last) {
		return roles&^(forward|section|heading) | nearest
	}
	return roles &^ (section | heading | answer)
}

func (p *passage) isHeading(first, last int) bool {
	opensLine := p.endsLine(first - 1)
	opensClause := opensLine || p.tokens[first-1].class == mark || p.tokens[first].spaced && p.isCapital(first)
	return opensClause && p.isMark(last+1, ":】]") || opensLine && p.endsLine(last)
}

func (p *passage) isAnswer(first, last int) bool {
	switch {
	case last+1 == len(p.tokens) || p.isMark(last+1, closingMarks):
		return true
	case p.isMark(first-1, askingMarks):
		// "Lungs: no\nwheezes" is rarer than a form with an answer on each line.
		return p.endsLine(last) || p.tokens[last+1].spaced && p.isMark(last+2, ":")
	}
	return p.endsLine(last) && (p.opensItem(last+1) || p.tokens[last+1].lineEnds > 1 || first > 0 && p.tokens[first-1].entityEnd > 0 && !p.inLongLine(last))
}

// colonAfter returns the colon of a heading of any words that starts at token i, or 0.
func (p *passage) colonAfter(i int) int {
	for j := i + 1; j <= i+headingWords && !p.endsLine(j-1); j++ {
		if p.isMark(j, ":") {
			return j
		}
		if p.isMark(j, closingMarks) {
			break
		}
	}
	return 0
}

// opensUnknownHeading reports whether a line starts with a heading that the rules do not list.
// "Mother:" and "Asthma:" are no headings, but entries under one.
func (p *passage) opensUnknownHeading(i int) bool {
	colon := p.colonAfter(i)
	return colon > 0 && p.tokens[i].class != mark && !slices.ContainsFunc(p.tokens[i:colon], func(t token) bool {
		return t.entityEnd > 0 || t.match > 0 && p.matches[t.match-1].roles&cues != 0
	})
}
