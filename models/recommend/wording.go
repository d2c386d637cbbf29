package recommend

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/medley/medley/data/graph"
)

//go:embed synonyms.txt
var synonymsText string

var (
	// A code such as 250.13 is one word.
	wordPattern = regexp.MustCompile(`\p{Han}+|(?:[^\p{Han}\P{L}]|[\p{N}\p{M}])+(?:\.\p{N}+)*|\+`)
	denial      = regexp.MustCompile(`\b(no|non|not|without|denies|family|pre|risk|suspected|possible)\b|[非无未疑]|否认|家族|前期`)
	possessive  = regexp.MustCompile(`['’]s\b`)
	american    = strings.NewReplacer("ae", "e", "oe", "e", "sulph", "sulf")

	synonyms = sync.OnceValue(func() map[string][]string {
		meanings := map[string][]string{}
		for line := range strings.Lines(synonymsText) {
			if words, meaning, ok := strings.Cut(line, "="); ok && line[0] != '#' {
				for _, word := range strings.Fields(words) {
					meanings[stem(word)] = strings.Fields(meaning)
				}
			}
		}
		return meanings
	})
)

// wording is a name as a sorted set of words, so that "Renal failure, acute" is "acute kidney failure",
// and holds "kidney failure". Chinese counts by pairs of characters.
type wording struct {
	words  []string
	denies bool // it has a word such as "non" or "family"
}

func wordingOf(name string) wording {
	name = graph.Fold(name)
	var spoken []string
	for _, word := range wordPattern.FindAllString(possessive.ReplaceAllString(name, ""), -1) {
		if meaning, ok := synonyms()[stem(word)]; ok {
			spoken = append(spoken, meaning...)
		} else {
			spoken = append(spoken, word)
		}
	}
	var words []string
	for i, word := range spoken {
		switch letters := []rune(word); {
		case unicode.IsDigit(letters[0]) && i > 0:
			words = append(words, word, stem(spoken[i-1])+" "+word) // "type 1, stage 2" does not hold "type 2"
		case unicode.Is(unicode.Han, letters[0]) && len(letters) > 1:
			for j := range letters[1:] {
				words = append(words, string(letters[j:j+2]))
			}
		default:
			words = append(words, stem(word))
		}
	}
	if slices.Contains(words, stem("diabetes")) && !slices.Contains(words, "insipidus") {
		words = append(words, "mellitus")
	}
	if words == nil {
		words = []string{name}
	}
	slices.Sort(words)
	return wording{slices.Compact(words), denial.MatchString(name)}
}

// stem drops British spellings and a plural's s.
func stem(word string) string {
	if word = american.Replace(word); len(word) > 4 && !strings.HasSuffix(word, "us") && !strings.HasSuffix(word, "ss") {
		return strings.TrimSuffix(word, "s")
	}
	return word
}

func (w wording) holds(part wording) bool {
	return !slices.ContainsFunc(part.words, func(word string) bool { _, ok := slices.BinarySearch(w.words, word); return !ok })
}

// isCode reports a name such as 250, which is no part of a longer name by meaning.
func (w wording) isCode() bool {
	return !slices.ContainsFunc(w.words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsLetter) })
}
