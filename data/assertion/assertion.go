// Package assertion says of each entity whether the patient has it, from the words around it and an
// editable file of English and Chinese rules. docs/assertions.md describes the file.
package assertion

import (
	"sync"

	"github.com/medley/medley/data"
)

// The assertions. Where several apply, Other wins, then the later of Negated and Uncertain, and
// then Historical.
const (
	Present    = "present"
	Negated    = "negated"
	Uncertain  = "uncertain" // also conditional and hypothetical
	Historical = "historical"
	Other      = "other" // someone else's
)

// kind is an index into names.
type kind uint8

const (
	negated kind = iota
	uncertain
	historical
	other
)

var names = []string{Negated, Uncertain, Historical, Other}

// An aspect is a question that cues answer. A cue replaces an earlier one of its own aspect only.
// Aspects are listed in the order in which they win.
const (
	whose = iota
	whether
	when
	aspects
)

func (k kind) aspect() int { return [...]int{whether, whether, when, whose}[k] }

var passages = sync.Pool{New: func() any { return new(passage) }}

// Apply sets the Assertion and Cue of each of the document's entities, replacing any that it had.
func (r *Rules) Apply(doc *data.Document) {
	if len(doc.Entities) == 0 {
		return
	}
	p := r.read(doc.Text, doc.Entities)
	defer p.release()
	p.spreadForward()
	p.spreadBackward()
	for i := range doc.Entities {
		e := &doc.Entities[i]
		e.Assertion, e.Cue = Present, nil
		if len(e.Spans) == 0 {
			continue
		}
		// The last fragment is the one that tells "pain in the arm but not the leg" apart.
		if cue := p.governing(e.Spans[len(e.Spans)-1]); cue != nil {
			from, to := p.tokens[cue.first].offset, p.tokens[cue.last].endOffset
			e.Assertion, e.Cue = names[cue.kind], &data.Cue{Span: p.span(cue), Text: doc.Text[from:to]}
		}
	}
}

// Cues returns, in order, every phrase of the text that an assertion could rest on: the cues, the
// phrases that only look like cues, and the words that end a cue's scope. Punctuation is left out.
func (r *Rules) Cues(text string) []data.Span {
	p := r.read(text, nil)
	defer p.release()
	var spans []data.Span
	for i := range p.matches {
		m := &p.matches[i]
		if m.roles&^(joins|fills|predicate|pauses|resumes|topic) != 0 && (m.last > m.first || p.tokens[m.first].class != mark) {
			spans = append(spans, p.span(m))
		}
	}
	return spans
}

func (r *Rules) read(text string, entities []data.Entity) *passage {
	p := passages.Get().(*passage)
	p.rules, p.text = r, text
	p.tokens = split(text, p.tokens[:0], r.lookUp)
	p.cover(entities)
	p.findPhrases()
	p.findBoundaries()
	return p
}

func (p *passage) release() {
	p.rules, p.text = nil, ""
	passages.Put(p)
}
