package conll

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/medley/medley/data"
	sentences "github.com/medley/medley/data/sentence"
	"github.com/medley/medley/data/tags"
)

// Writer writes documents as tokens with BIO tags. A -DOCSTART- line opens each document, or each
// run of documents in one group.
type Writer struct {
	out    io.Writer
	lost   data.Losses
	group  string
	groups map[string]bool // all that were opened
}

// NewWriter returns a writer that counts in lost what CoNLL cannot hold.
func NewWriter(out io.Writer, lost data.Losses) *Writer {
	return &Writer{out: out, lost: lost, groups: map[string]bool{}}
}

// Write writes a document.
func (w *Writer) Write(doc data.Document) error {
	w.lost.Count("ids of documents", doc.ID != doc.Source.String())
	w.lost.CountFields("fields of documents", doc.Fields, "id")
	for range doc.Relations {
		w.lost.Count("relations between entities", true)
	}
	if strings.TrimSpace(doc.Text) == "" {
		w.lost.Count("empty documents", true)
		return nil
	}
	var b strings.Builder
	if doc.Group == "" || doc.Group != w.group {
		b.WriteString(documentMark + "\tO\n\n")
		w.lost.Count("groups whose documents are not next to each other", w.groups[doc.Group])
	}
	w.group, w.groups[doc.Group] = doc.Group, doc.Group != ""
	t := taggedText{runes: []rune(doc.Text)}
	t.tags = w.tag(len(t.runes), doc.Entities)
	start, exact := 0, true
	for _, end := range t.sentenceEnds(doc.Text) {
		tokens := t.tokens(start, end)
		for _, token := range tokens {
			b.WriteString(t.word(token) + "\t" + t.tags[token.Start()].String() + "\n")
		}
		b.WriteByte('\n')
		start, exact = end, start == 0 && t.rejoin(tokens) == doc.Text
	}
	w.lost.Count("exact texts, which became sentences of tokens", !exact)
	_, err := io.WriteString(w.out, b.String())
	return err
}

// tag gives each character a tag. Of entities that overlap, the longest stays.
func (w *Writer) tag(length int, entities []data.Entity) []tags.Tag {
	sequence := slices.Repeat([]tags.Tag{tags.Outside}, length)
	size := func(e data.Entity) int { return e.Spans[0].End() - e.Spans[0].Start() }
	for _, e := range slices.SortedStableFunc(slices.Values(entities), func(a, b data.Entity) int { return cmp.Compare(size(b), size(a)) }) {
		covered := sequence[e.Spans[0].Start():e.Spans[0].End()]
		switch {
		case len(e.Spans) > 1:
			w.lost.Count("discontinuous entities", true)
		case slices.ContainsFunc(covered, func(tag tags.Tag) bool { return tag != tags.Outside }):
			w.lost.Count("entities that overlap one at least as long", true)
		default:
			w.lost.Count("assertions", e.Assertion != "")
			w.lost.CountDetails(e)
			label := strings.Join(strings.Fields(e.Label), " ")
			for i := range covered {
				covered[i] = tags.Tag{Part: 'I', Label: label}
			}
			covered[0].Part = 'B'
		}
	}
	return sequence
}

type taggedText struct {
	runes []rune
	tags  []tags.Tag // of each rune
}

// sentenceEnds cuts no entity, and leaves whole a text that is already tokens parted by spaces.
func (t taggedText) sentenceEnds(text string) []int {
	if t.byCharacter(0, len(t.runes)) || t.rejoin(t.tokens(0, len(t.runes))) != text {
		return append(slices.DeleteFunc(sentences.Starts(text), func(start int) bool { return t.tags[start].Part == 'I' }), len(t.runes))
	}
	return []int{len(t.runes)}
}

// byCharacter reports whether a stretch is Chinese or Japanese, and not English that quotes a name.
func (t taggedText) byCharacter(start, end int) bool {
	han := 0
	for _, r := range t.runes[start:end] {
		if unicode.Is(unicode.Han, r) {
			han++
		}
	}
	return han > 0 && 10*han >= end-start
}

// tokens are single characters, spaces included, or else words and marks cut at entities' ends.
func (t taggedText) tokens(start, end int) (tokens []data.Span) {
	for unicode.IsSpace(t.runes[start]) {
		start++
	}
	for unicode.IsSpace(t.runes[end-1]) {
		end--
	}
	inWord := func(i int) bool { return unicode.In(t.runes[i], unicode.L, unicode.N, unicode.M) }
	single := t.byCharacter(start, end)
	for i := start; i < end; i++ {
		switch {
		case !single && unicode.IsSpace(t.runes[i]):
		case !single && i > start && inWord(i-1) && inWord(i) && (t.tags[i].Part == 'I' || t.tags[i] == tags.Outside && t.tags[i-1] == tags.Outside):
			tokens[len(tokens)-1][1]++
		default:
			tokens = append(tokens, data.Span{i, i + 1})
		}
	}
	return tokens
}

func (t taggedText) word(token data.Span) string {
	if strings.ContainsRune("\t\r\n", t.runes[token.Start()]) {
		return " "
	}
	return string(t.runes[token.Start():token.End()])
}

// rejoin returns the text that a reader makes of the tokens.
func (t taggedText) rejoin(tokens []data.Span) string {
	words := make([]string, len(tokens))
	for i, token := range tokens {
		words[i] = t.word(token)
	}
	text, _ := join(words)
	return text
}
