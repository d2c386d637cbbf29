package resolve

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed words.txt
var wordsText string

// lexicon is words.txt.
type lexicon struct {
	readAs    map[string]string
	kinds     map[string]string // number, side, polarity or filler
	joints    map[string]bool
	opposites map[string]int // a word's line
	prefixes  [][]string
}

var words = sync.OnceValue(func() *lexicon {
	l := &lexicon{readAs: map[string]string{}, kinds: map[string]string{}, joints: map[string]bool{}, opposites: map[string]int{}}
	for number, line := range strings.Split(wordsText, "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		if fields[0] == "prefix" {
			l.prefixes = append(l.prefixes, fields[1:])
			continue
		}
		for _, field := range fields[1:] {
			word, other, paired := strings.Cut(field, "=")
			if paired {
				l.readAs[other] = word
			}
			switch fields[0] {
			case "opposite":
				l.opposites[word] = number
			case "joint":
				l.joints[word] = true
			default:
				l.kinds[word] = fields[0]
			}
		}
	}
	return l
})

// conflict returns what forbids taking two names for one thing, or "".
func (n *name) conflict(other *name) string {
	for i, kind := range markKinds {
		if n.marks[i] != other.marks[i] {
			return kind
		}
	}
	if n.symbol != "" && other.symbol != "" && n.symbol != other.symbol && n.key == other.key {
		return "letter case"
	}
	if n.reordered(other) {
		return "word order"
	}
	if n.same(other) {
		return ""
	}
	for _, a := range n.words {
		for _, b := range other.words {
			if (!slices.Contains(other.words, a) || !slices.Contains(n.words, b)) && a != b && words().opposed(a, b) {
				return "polarity"
			}
		}
	}
	return ""
}

func (l *lexicon) opposed(a, b string) bool {
	if line, ok := l.opposites[a]; ok && line == l.opposites[b] {
		return true
	}
	for _, line := range l.prefixes {
		for i, restA := range rests(a, b, line) {
			for j, restB := range rests(b, a, line) {
				if i+j > 0 && min(len(restA), len(restB)) >= 4 && wordSimilarity(restA, restB) >= 0.7 {
					return true
				}
			}
		}
	}
	return false
}

// rests returns a word, and then what follows each of the prefixes that it has and its rival lacks.
func rests(word, rival string, prefixes []string) []string {
	found := []string{word}
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(word, prefix); ok && !strings.HasPrefix(rival, prefix) {
			found = append(found, rest)
		}
	}
	return found
}

// isPrefix reports whether a word is one only where a hyphen or a space parts it from the next.
func (l *lexicon) isPrefix(word string) bool {
	return len(word) > 2 && l.kinds[word] == "" && slices.ContainsFunc(l.prefixes, func(line []string) bool { return slices.Contains(line, word) })
}
