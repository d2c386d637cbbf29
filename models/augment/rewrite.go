package augment

import (
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/medley/medley/data"
)

type replacement struct {
	span data.Span
	word string
}

// rewrite applies replacements, which are in order and touch no annotation, and moves every offset
// to match.
func rewrite(doc data.Document, replacements []replacement) data.Document {
	source, end := data.NewText(doc.Text), 0
	var text strings.Builder
	shifts := []int{0} // after each number of replacements
	for i, r := range replacements {
		text.WriteString(source.Slice(end, r.span.Start()) + r.word)
		end, shifts = r.span.End(), append(shifts, shifts[i]+utf8.RuneCountInString(r.word)-(r.span.End()-r.span.Start()))
	}
	doc.Text = text.String() + source.Slice(end, source.Len())
	move := func(span data.Span) data.Span {
		shift := shifts[sort.Search(len(replacements), func(i int) bool { return replacements[i].span.End() > span.Start() })]
		return data.Span{span.Start() + shift, span.End() + shift}
	}
	doc.Entities = slices.Clone(doc.Entities)
	for i := range doc.Entities {
		e := &doc.Entities[i]
		e.Spans = slices.Clone(e.Spans)
		for j, span := range e.Spans {
			e.Spans[j] = move(span)
		}
		if e.Cue != nil {
			e.Cue = &data.Cue{Span: move(e.Cue.Span), Text: e.Cue.Text}
		}
	}
	return doc
}

// inCaseOf gives a word the capital, or the lack of one, that the word it replaces has.
func inCaseOf(word, model string) string {
	letters := []rune(strings.ToLower(word))
	if first, _ := utf8.DecodeRuneInString(model); unicode.IsUpper(first) {
		letters[0] = unicode.ToTitle(letters[0])
	}
	return string(letters)
}
