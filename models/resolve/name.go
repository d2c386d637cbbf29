package resolve

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/medley/medley/data/graph"
)

// maxNameBytes bounds the work on one pair. A longer name matches only its own spellings.
const maxNameBytes = 400

// name is a node's or a term's name, made ready for comparison.
type name struct {
	words   []string // in their order, each in its plain spelling
	sorted  []string // the same, after sorting those that may change places
	ordered string   // the words run together
	key     string   // the sorted words run together
	marks   [len(markKinds)]string
	symbol  string // a short name as it is written, if it has a capital: Mg is not MG
	grams   []gram // sorted
}

var markKinds = [...]string{"number", "side", "polarity"}

var (
	possessive = regexp.MustCompile(`(\pL\pL)['’]s\b`)
	// A hyphen is a sign at the end of a word, as in "HER2-" or "(-)", or before a number that starts one.
	minus = regexp.MustCompile(`([^\s-]|\()[-−–](\s|$|[)/,;])|(^|[\s(])[-−–](\.?\d)`)
	token = regexp.MustCompile(`\p{Han}|w/o\b|\d+(?:st|nd|rd|th)\b|\d*\.?\d+|(?:[^\PL\p{Han}]|\pM)+|[+<>≤≥±%⊖↑↓]`)
	// British spellings, and letters that sound alike.
	respeller = strings.NewReplacer("ae", "e", "oe", "e", "ph", "f", "our", "or", "isation", "ization")
)

func newName(text string) name {
	var n name
	l, marks := words(), 0
	for _, word := range split(text) {
		if plain, ok := l.readAs[word]; ok {
			word = plain
		}
		kind := l.kinds[word]
		if first, size := utf8.DecodeRuneInString(word); kind == "" && (!unicode.IsLetter(first) || size == len(word) && !isHan(word)) {
			kind = markKinds[0]
		}
		if i := slices.Index(markKinds[:], kind); i >= 0 {
			n.marks[i], marks = n.marks[i]+word+" ", marks+1
		} else if _, listed := l.opposites[word]; kind == "" && !listed && !l.joints[word] {
			word = plainSpelling(word, text)
		}
		if kind != "filler" {
			n.words = append(n.words, word)
		}
	}
	// With several marks, the order says which belongs to what.
	sorted := slices.Clone(n.words)
	for from, to := 0, 0; to <= len(sorted) && marks < 2; to++ {
		if to == len(sorted) || l.joints[sorted[to]] || isHan(sorted[to]) {
			slices.Sort(sorted[from:to])
			from = to + 1
		}
	}
	n.sorted, n.ordered, n.key = sorted, strings.Join(n.words, ""), strings.Join(sorted, "")
	if text = strings.TrimSpace(text); len(text) <= 3 && strings.ToLower(text) != text {
		n.symbol = text
	}
	if len(n.key) <= maxNameBytes {
		n.grams = gramsOf(n.words)
	}
	return n
}

func split(text string) []string {
	text = strings.Map(func(r rune) rune {
		if r >= 0x300 && r < 0x370 { // an accent
			return -1
		}
		return r
	}, norm.NFD.String(graph.Fold(text)))
	text = minus.ReplaceAllString(possessive.ReplaceAllString(norm.NFC.String(text), "$1"), "$1$3⊖$2$4")
	var tokens []string
	for _, word := range token.FindAllString(text, -1) {
		switch last := len(tokens) - 1; {
		case word == "⊖":
			tokens = append(tokens, "-")
		case word[0] >= '0' && word[0] <= '9':
			tokens = append(tokens, strings.TrimRight(word, "stndrh")) // of an ordinal
		case strings.HasPrefix(word, "non") && len(word) > 6:
			tokens = append(tokens, word[:3], word[3:])
		case last >= 0 && len(word) > 3 && words().kinds[word] == "" && words().isPrefix(tokens[last]):
			tokens[last] += word
		default:
			tokens = append(tokens, word)
		}
	}
	return tokens
}

func isHan(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.Is(unicode.Han, first)
}

// plainSpelling gives a word in the singular and in one spelling. Short words are left alone, and so
// are those that the text has in capitals, since they may be abbreviations.
func plainSpelling(word, text string) string {
	if len(word) < 5 || len(word) < 7 && strings.Contains(text, strings.ToUpper(word)) && strings.ToUpper(text) != text {
		return word
	}
	switch {
	case strings.HasSuffix(word, "ies"):
		word = word[:len(word)-3] + "y"
	case strings.HasSuffix(word, "sses"), strings.HasSuffix(word, "shes"), strings.HasSuffix(word, "xes"):
		word = word[:len(word)-2]
	case strings.HasSuffix(word, "s") && !strings.ContainsAny(word[len(word)-2:len(word)-1], "siu"):
		word = word[:len(word)-1]
	}
	return respeller.Replace(word)
}

// same reports whether two names differ only in spelling, punctuation, plurals and word order.
func (n *name) same(other *name) bool {
	return n.key != "" && n.marks == other.marks && (n.key == other.key || n.ordered == other.ordered)
}
