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

var (
	//go:embed protected.txt
	protectedWords string
	//go:embed numerals.txt
	numeralWords string
)

func wordsOf(list string) map[string]bool {
	words := map[string]bool{}
	for line := range strings.Lines(list) {
		for word := range strings.FieldsSeq(line) {
			words[word] = words[word] || !strings.HasPrefix(line, "#")
		}
	}
	return words
}

// guard knows what augmentation must leave alone.
type guard struct {
	rules     *assertion.Rules
	tokenizer *wordpiece.Tokenizer
	// numerals are numbers in words. The protected words include them.
	numerals, protected map[string]bool
	// usable marks the pieces that may come in: plain words that are not protected, are no cue, and
	// are in no entity of the data, where they would be entities without a label.
	usable []bool
}

func newGuard(tokenizer *wordpiece.Tokenizer, rules *assertion.Rules, docs []data.Document) *guard {
	g := &guard{rules: rules, tokenizer: tokenizer, usable: make([]bool, tokenizer.Size())}
	g.numerals, g.protected = wordsOf(numeralWords), wordsOf(numeralWords+protectedWords)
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
// not just after a number or a "per", where any word may be a unit, nor in a contraction such as "won't".
func (g *guard) replaceable(doc data.Document, text data.Text, tokens []wordpiece.Token) (found []int) {
	fixed, spans := make([]bool, text.Len()), g.rules.Cues(doc.Text)
	for _, e := range doc.Entities {
		spans = append(spans, data.Span{e.Spans[0].Start(), e.Spans[len(e.Spans)-1].End()})
		if e.Cue != nil { // it may be of other rules, or of a person's choosing, and no reader checks it
			start := min(max(e.Cue.Span.Start(), 0), text.Len())
			spans = append(spans, data.Span{start, min(max(e.Cue.Span.End(), start), text.Len())})
		}
	}
	for _, span := range spans {
		copy(fixed[span.Start():], slices.Repeat([]bool{true}, span.End()-span.Start()))
	}
	spelling := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return text.Slice(int(tokens[i].Start), int(tokens[i].End))
	}
	inUnit, number := false, false // number is of the word so far, which may be in pieces
	for i, token := range tokens {
		word := spelling(i)
		if token.First {
			before := strings.ToLower(spelling(i - 1))
			inUnit = number || inUnit && before == "-" || slices.Contains([]string{"/", "per", "每"}, before)
			number = false
		}
		whole := token.First && (i+1 == len(tokens) || tokens[i+1].First) && token.ID != g.tokenizer.Special().Unknown
		contracted := slices.ContainsFunc([]string{spelling(i + 1), spelling(i - 1)}, func(mark string) bool { return mark == "'" || mark == "’" })
		side := spelling(i+1) == "侧" // 患侧 is the affected one
		if whole && !inUnit && !contracted && !side && g.plain(word) && !slices.Contains(fixed[token.Start:token.End], true) {
			found = append(found, i)
		}
		number = number || strings.ContainsFunc(word, unicode.IsNumber) || g.numerals[strings.ToLower(word)]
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
