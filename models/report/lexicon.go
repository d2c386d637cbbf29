package report

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/medley/medley/data/terms"
)

// role is what a word does in a statement. lexicon.txt describes each.
type role uint8

const (
	finding role = iota
	filler
	normal
	general
	minor
	hedge
	detail
	site
	urgent // a word with this role, or the next, is a finding in its phrase
	settled
)

//go:embed lexicon.txt
var lexiconText string

// lexicon has roles by stem, and by "=" and a whole word.
var lexicon = sync.OnceValue(func() map[string]role {
	headings := []string{
		finding: "[finding]", filler: "[filler]", normal: "[normal]", general: "[general]", minor: "[minor]",
		hedge: "[hedge]", detail: "[detail]", site: "[site]", urgent: "[urgent]", settled: "[settled]",
	}
	roles, current := map[string]role{}, finding
	for line := range strings.Lines(lexiconText) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if at := slices.Index(headings, word); at >= 0 {
				current = role(at)
			} else if word[0] == '=' {
				roles[word] = current
			} else {
				roles[terms.Token{Word: word}.Term()] = current
			}
		}
	}
	return roles
})

// lookUp gives a token its term and its role. One that is listed whole is not stemmed.
func lookUp(token terms.Token) (w word, listed bool) {
	w.term = token.Word
	if w.role, listed = lexicon()["="+w.term]; !listed {
		w.term = token.Term()
		w.role, listed = lexicon()[w.term]
	}
	if w.role == urgent || w.role == settled {
		w.role = finding
	}
	return w, listed
}
