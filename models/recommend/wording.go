package recommend

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/medley/medley/models/internal/spelling"
)

//go:embed synonyms.txt
var synonymsText string

var (
	// A code such as 250.13 is one word.
	wordPattern = regexp.MustCompile(`\p{Han}+|(?:[^\p{Han}\P{L}]|[\p{N}\p{M}])+(?:\.\p{N}+)*|\+`)
	denial      = regexp.MustCompile(`\b(no|non|not|without|denies|family|pre|risk|suspected|possible|rule out|ruled out|r/o|negative for|never|mother|father)\b|[非无未疑]|否认|家族|前期`)
	// A plural such as ARBs is too short to be told once it is folded.
	abbreviations = regexp.MustCompile(`\b([A-Z]{2,})s\b`)

	synonyms = sync.OnceValue(func() map[string][]string {
		meanings := map[string][]string{}
		for line := range strings.Lines(synonymsText) {
			if words, meaning, ok := strings.Cut(line, "="); ok && line[0] != '#' {
				for _, word := range strings.Fields(words) {
					meanings[spelling.Plain(word)] = strings.Fields(meaning)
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
	joined string // the words in their order, run together, unless it has digits
	denies bool   // it has a word such as "non" or "family"
}

func wordingOf(name string) wording {
	name = spelling.Fold(abbreviations.ReplaceAllString(name, "$1"))
	var spoken []string
	for _, word := range wordPattern.FindAllString(name, -1) {
		if meaning, ok := synonyms()[spelling.Plain(word)]; ok {
			spoken = append(spoken, meaning...)
		} else {
			spoken = append(spoken, word)
		}
	}
	var words []string
	for i, word := range spoken {
		switch letters := []rune(word); {
		case unicode.IsDigit(letters[0]) && i > 0:
			words = append(words, word, spelling.Plain(spoken[i-1])+" "+word) // "type 1, stage 2" does not hold "type 2"
		case unicode.Is(unicode.Han, letters[0]) && len(letters) > 1:
			for j := range letters[1:] {
				words = append(words, string(letters[j:j+2]))
			}
		default:
			words = append(words, spelling.Plain(word))
		}
	}
	if slices.Contains(words, spelling.Plain("diabetes")) && !slices.Contains(words, "insipidus") {
		words = append(words, "mellitus")
	}
	if words == nil {
		words = []string{name}
	}
	joined := strings.Join(words, "")
	if strings.ContainsFunc(joined, unicode.IsDigit) {
		joined = ""
	}
	slices.Sort(words)
	return wording{slices.Compact(words), joined, denial.MatchString(name)}
}

// same also takes "beta blocker" for "betablocker".
func (w wording) same(other wording) bool {
	return slices.Equal(w.words, other.words) || w.joined != "" && w.joined == other.joined
}

// keys lists what a wording is looked up by.
func (w wording) keys() []string {
	if w.joined == "" {
		return w.words
	}
	return append(slices.Clip(w.words), w.joined)
}

func (w wording) holds(part wording) bool {
	return !slices.ContainsFunc(part.words, func(word string) bool { _, ok := slices.BinarySearch(w.words, word); return !ok })
}

// isCode reports a name such as 250, which is no part of a longer name by meaning.
func (w wording) isCode() bool {
	return !slices.ContainsFunc(w.words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsLetter) })
}
