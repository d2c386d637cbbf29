package augment

import (
	_ "embed"
	"slices"
	"strings"
	"unicode"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/assertion"
	"github.com/medley/medley/data/wordpiece"
)

//go:embed protected.txt
var protectedWords string

// guard knows what augmentation must leave alone.
type guard struct {
	rules     *assertion.Rules
	tokenizer *wordpiece.Tokenizer
	protected map[string]bool
	// usable marks the pieces that may come in: plain words that are not protected, are no cue, and
	// are in no entity of the data, where they would be entities without a label.
	usable []bool
}

func newGuard(tokenizer *wordpiece.Tokenizer, rules *assertion.Rules, docs []data.Document) *guard {
	g := &guard{rules: rules, tokenizer: tokenizer, protected: map[string]bool{}, usable: make([]bool, tokenizer.Size())}
	for line := range strings.Lines(protectedWords) {
		for word := range strings.FieldsSeq(line) {
			g.protected[word] = g.protected[word] || !strings.HasPrefix(line, "#")
		}
	}
	inEntity := map[string]bool{}
	for _, doc := range docs {
		text := data.NewText(doc.Text)
		for _, e := range doc.Entities {
			for _, token := range tokenizer.Append(nil, text.Quote(e.Spans)) {
				inEntity[strings.ToLower(tokenizer.Piece(token.ID))] = true
			}
		}
	}
	for id := range g.usable {
		piece := tokenizer.Piece(int32(id))
		g.usable[id] = g.plain(piece) && !inEntity[strings.ToLower(piece)] && len(rules.Cues(piece)) == 0
	}
	return g
}

func isHan(word string) bool {
	return strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Han, r) })
}

// plain reports whether a word is all letters, and is not protected, an initial or an acronym.
func (g *guard) plain(word string) bool {
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) || g.protected[strings.ToLower(word)] {
		return false
	}
	rest := string([]rune(word)[1:])
	return isHan(word) || rest != "" && rest == strings.ToLower(rest)
}

// replaceable returns the tokens that are whole plain words, outside every entity, gap and cue, and
// not just after a number, where any word may be a unit.
func (g *guard) replaceable(doc data.Document, text data.Text, tokens []wordpiece.Token) (found []int) {
	fixed, spans := make([]bool, text.Len()), g.rules.Cues(doc.Text)
	for _, e := range doc.Entities {
		spans = append(spans, data.Span{e.Spans[0].Start(), e.Spans[len(e.Spans)-1].End()})
	}
	for _, span := range spans {
		copy(fixed[span.Start():], slices.Repeat([]bool{true}, span.End()-span.Start()))
	}
	afterNumber := false
	for i, token := range tokens {
		word := text.Slice(int(token.Start), int(token.End))
		whole := token.First && (i+1 == len(tokens) || tokens[i+1].First) && token.ID != g.tokenizer.Special().Unknown
		if whole && !afterNumber && g.plain(word) && !slices.Contains(fixed[token.Start:token.End], true) {
			found = append(found, i)
		}
		afterNumber = strings.ContainsFunc(word, unicode.IsNumber) || afterNumber && (word == "-" || word == "/")
	}
	return found
}

// sameMeaning reports whether the rules read two versions of a document alike. New words can make
// up a cue with their neighbours.
func (g *guard) sameMeaning(original, changed data.Document) bool {
	original.Entities, changed.Entities = slices.Clone(original.Entities), slices.Clone(changed.Entities)
	g.rules.Apply(&original)
	g.rules.Apply(&changed)
	return len(g.rules.Cues(original.Text)) == len(g.rules.Cues(changed.Text)) &&
		slices.EqualFunc(original.Entities, changed.Entities, func(a, b data.Entity) bool { return a.Assertion == b.Assertion })
}
