package relation

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/pubtator"
	"github.com/medley/medley/data/score"
	"github.com/medley/medley/data/sentence"
	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/models/internal/words"
)

// The measures of how far apart two entities are.
const (
	inWords = iota
	inSentences
	inLines
	measures
)

// place is a position or a distance, in each measure.
type place [measures]int

// passage is a document made ready for its pairs, which share it.
type passage struct {
	data.Document
	length   int
	starts   [measures][]int // of each word, and of each sentence and line but the first
	wordEnds []int
	mentions []mention // in the order of the text

	tokens  []wordpiece.Token
	lookups [][]int32 // the CNN's ids, for each table and token

	tally score.Pairs
	err   error // met while it was encoded
}

// mention is an entity with its whereabouts.
type mention struct {
	*data.Entity
	start, end    int   // of all its spans, in code points
	opens, closes place // closes is past its last word, and on its last sentence and line
	kind          int
	concept       string // its ids or, without any, its text
	identity      string // its label and spans
}

// pair is a candidate. First starts no later than second.
type pair struct {
	*passage
	first, second *mention
	window        window
	class         class
	logits        []float32
}

func (p *pair) mentions() [2]*mention { return [2]*mention{p.first, p.second} }

func (p *pair) kinds() [2]int { return [2]int{p.first.kind, p.second.kind} }

// concepts is the same for all pairs of the same two things, in either order.
func (p *pair) concepts() [2]string {
	return [2]string{min(p.first.concept, p.second.concept), max(p.first.concept, p.second.concept)}
}

// ends returns the head and the tail of a class's relation.
func (p *pair) ends(c class) (head, tail *mention) {
	if c.backward() {
		return p.second, p.first
	}
	return p.first, p.second
}

func (p *pair) gap() place { return p.first.gapTo(p.second) }

func (m *mention) gapTo(later *mention) (gap place) {
	for i := range gap {
		gap[i] = max(later.opens[i]-m.closes[i], 0)
	}
	return gap
}

func (m *mention) touches(span data.Span) bool {
	return slices.ContainsFunc(m.Spans, func(s data.Span) bool { return span.Start() < s.End() && span.End() > s.Start() })
}

func (m *mention) covers(t wordpiece.Token) bool {
	return m.touches(data.Span{int(t.Start), int(t.End)})
}

// locate finds the words, sentences, lines and mentions.
func (p *passage) locate() error {
	if err := data.CheckEntities([]data.Document{p.Document}); err != nil {
		return p.errorf("%s", strings.TrimPrefix(err.Error(), "document 1, "))
	}
	if len(p.Entities) == 0 {
		return nil
	}
	tokens, spellings := words.Split(p.Text, false)
	for i, t := range tokens {
		if strings.ContainsFunc(spellings[i], func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			p.starts[inWords], p.wordEnds = append(p.starts[inWords], int(t.Start)), append(p.wordEnds, int(t.End))
		}
	}
	for _, r := range p.Text {
		if p.length++; r == '\n' {
			p.starts[inLines] = append(p.starts[inLines], p.length)
		}
	}
	p.starts[inSentences] = sentence.Starts(p.Text)
	used := map[string]int{}
	for i := range p.Entities {
		e := &p.Entities[i]
		if earlier, taken := used[e.ID]; taken {
			return p.errorf("entities %d and %d have the same id", earlier+1, i+1)
		}
		used[e.ID], p.mentions = i, append(p.mentions, p.mention(e))
	}
	slices.SortStableFunc(p.mentions, func(a, b mention) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end), cmp.Compare(a.Label, b.Label))
	})
	return nil
}

// errorf names a document that came from a program by its id.
func (p *passage) errorf(format string, args ...any) error {
	return cmp.Or(p.Source, data.Position{File: "document " + p.ID}).Errorf(format, args...)
}

func (p *passage) mention(e *data.Entity) mention {
	m := mention{Entity: e, start: e.Spans[0].Start(), end: e.Spans[len(e.Spans)-1].End()}
	for i, starts := range p.starts {
		m.opens[i], m.closes[i] = sort.SearchInts(starts, m.start+1), sort.SearchInts(starts, m.end)
	}
	m.opens[inWords] = sort.SearchInts(p.wordEnds, m.start+1)
	m.concept = cmp.Or(strings.Join(pubtator.Concepts(*e), "|"), name(*e))
	m.identity = fmt.Sprint(e.Label, e.Spans)
	return m
}

// name is what the mentions of one thing share when they have no concept id.
func name(e data.Entity) string { return e.Label + "\x00" + strings.ToLower(e.Text) }
