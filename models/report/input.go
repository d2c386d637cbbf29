package report

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/assertion"
	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/models/internal/lsatree"
)

// MaxBytes is the size limit of an input, and of a report.
const MaxBytes = 32 << 10

// Record is an input and, for training and scoring, what was written for it.
type Record struct {
	ID, Input, Report string
	Tags              bool // the input is tags, whatever the model's kind
	// Class is "normal" or anything else, to score abnormal cases apart. If it is empty, a case is
	// abnormal if its report states a finding.
	Class  string
	Source data.Position
}

func (r Record) check() error {
	if len(r.Input) > MaxBytes || len(r.Report) > MaxBytes {
		return r.Source.Errorf("longer than the limit of %d KiB", MaxBytes>>10)
	}
	return nil
}

func (r Record) paired() bool {
	return strings.ContainsFunc(r.Input, unicode.IsLetter) && strings.ContainsFunc(r.Report, unicode.IsLetter)
}

// kindOf takes inputs for tags if few of them end as sentences do, and few of their words are stop words.
func kindOf(records []Record) Kind {
	ended, words, stops := 0, 0, 0
	for _, r := range records {
		if strings.ContainsAny(r.Input, "。，") || strings.Contains(r.Input+" ", ". ") {
			ended++
		}
		for token := range terms.Words(r.Input) {
			if words++; token.Kind == terms.Stop {
				stops++
			}
		}
	}
	if 5*ended < len(records) && 10*stops < words {
		return Tags
	}
	return Text
}

// asText returns the input as sentences. The tag "Opacity/lung/left" becomes "Opacity (lung, left)."
func (o Options) asText(r Record) string {
	if !r.Tags && o.Kind != Tags {
		return r.Input
	}
	var text strings.Builder
	for tag := range strings.FieldsFuncSeq(strings.ReplaceAll(r.Input, "_", " "), func(r rune) bool { return strings.ContainsRune(";；|\r\n", r) }) {
		parts := strings.Split(strings.Trim(tag, " \t."), "/")
		name := strings.TrimSpace(parts[0])
		if len(parts) > 1 {
			name += " (" + strings.Join(parts[1:], ", ") + ")"
		}
		if name != "" {
			text.WriteString(capital(name) + fullStop(name) + "\n\n")
		}
	}
	return text.String()
}

func capital(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

func fullStop(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
		return "。"
	}
	return "."
}

// feature makes a term of any string.
func feature(name string) terms.Token { return terms.Token{Word: name, Kind: terms.Pair} }

// literal is an input's literal layer.
type literal struct {
	leaves lsatree.Leaves // the sub-trees, whose words are marked if they are denied
	others []int32        // stop words, pairs of neighbouring words, and words with their third of the text
}

// describe numbers an input's features by find, which may not know some. Keywords has only the leaves.
func (o Options) describe(text string, mentions []mention, find func(terms.Token) (int32, bool)) (l literal) {
	add := func(to []int32, name string) []int32 {
		if id, ok := find(feature(name)); ok {
			return append(to, id)
		}
		return to
	}
	for window := range new(lsatree.Cutter).Windows(text) {
		start, last := len(l.leaves), ""
		for _, m := range mentions[sortedIndex(mentions, window[0].Start):sortedIndex(mentions, window[len(window)-1].Start+1)] {
			name := m.term
			if m.assertion == assertion.Negated && o.Arch == Tree {
				name = "-" + name
			}
			switch {
			case m.Kind != terms.Stop:
				l.leaves = add(l.leaves, name)
			case o.has(StopWords):
				l.others = add(l.others, name)
			default:
				continue
			}
			if o.Arch == Tree && last != "" {
				l.others = add(l.others, last+" "+name)
			}
			if last = name; o.has(Positions) && m.Kind != terms.Stop {
				l.others = add(l.others, name+"@"+strconv.Itoa(3*m.Start/len(text)))
			}
		}
		l.leaves.EndWindow(start)
	}
	return l
}

// words returns the ids of the leaves.
func (l literal) words() []int32 {
	ids := slices.Clone(l.leaves)
	for i, leaf := range ids {
		ids[i] = lsatree.Term(leaf)
	}
	return ids
}

// appendTo adds a row of the sub-trees' weights and the other features' counts.
func (l literal) appendTo(m *terms.Matrix, w *lsatree.Weigher) {
	ids, weights := w.Weigh(l.leaves)
	m.AppendCounts(slices.Concat(ids, l.others))
	columns, values := m.Row(m.Rows() - 1)
	for k, id := range ids {
		at, _ := slices.BinarySearch(columns, id)
		values[at] += weights[k] - 1
	}
}
