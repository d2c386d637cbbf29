package ner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/vectors"
	"github.com/medley/medley/data/wordpiece"
)

const lexiconFile = "lexicon.json"

// lexicon is what a model without an encoder knows of a language.
type lexicon struct {
	// ByCharacter makes each character a word, as suits Chinese. Such words get their pairs with the
	// next one in place of a spelling.
	ByCharacter bool       `json:"by_character"`
	Words       vocabulary `json:"words"`
	Pairs       vocabulary `json:"pairs"`
	Characters  vocabulary `json:"characters"`
	Pretrained  vocabulary `json:"pretrained"` // the words that have a given vector
	VectorWidth int        `json:"vector_width"`
}

// vocabulary numbers strings from 1, and gives all others 0.
type vocabulary struct {
	ids    map[string]int32
	counts []int // by id, in the training data
}

func newVocabulary(counts map[string]int, least int) vocabulary {
	v := vocabulary{ids: map[string]int32{}, counts: []int{0}}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if counts[key] >= least {
			v.ids[key], v.counts = int32(len(v.counts)), append(v.counts, counts[key])
		}
	}
	return v
}

func (v vocabulary) size() int { return 1 + len(v.ids) }

func (v vocabulary) MarshalJSON() ([]byte, error) {
	return json.Marshal(slices.SortedFunc(maps.Keys(v.ids), func(a, b string) int { return cmp.Compare(v.ids[a], v.ids[b]) }))
}

func (v *vocabulary) UnmarshalJSON(text []byte) error {
	var keys []string
	err := json.Unmarshal(text, &keys)
	v.ids = make(map[string]int32, len(keys))
	for _, key := range keys {
		v.add(key)
	}
	return err
}

// add reports whether the key is new.
func (v vocabulary) add(key string) bool {
	_, known := v.ids[key]
	if !known {
		v.ids[key] = int32(v.size())
	}
	return !known
}

// The kinds of character. A word is a run of letters or of digits, or any one other visible character.
const (
	blank = iota
	single
	letter
	digit
)

func kindOf(r rune) int {
	switch {
	case r < 0x80 && unicode.IsLetter(r):
		return letter
	case unicode.IsDigit(r):
		return digit
	case unicode.IsSpace(r) || !unicode.IsGraphic(r):
		return blank
	case unicode.IsLetter(r) && !unicode.Is(unicode.Han, r):
		return letter
	}
	return single
}

// split returns the words of a text, without ids, and their spellings.
func (l *lexicon) split(text string) (tokens []wordpiece.Token, spellings []string) {
	index, previous, from := int32(0), blank, 0
	for at, r := range text {
		kind := kindOf(r)
		if previous != blank && (unicode.IsMark(r) || kind == previous && kind != single && !l.ByCharacter) {
			kind = previous
			tokens[len(tokens)-1].End++
		} else {
			if previous != blank {
				spellings = append(spellings, text[from:at])
			}
			if from = at; kind != blank {
				tokens = append(tokens, wordpiece.Token{Start: index, End: index + 1, First: true})
			}
		}
		index, previous = index+1, kind
	}
	if previous != blank {
		spellings = append(spellings, text[from:])
	}
	return tokens, spellings
}

// fold is the form under which a word is looked up: lower case, with every digit a zero.
func fold(spelling string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return '0'
		}
		return unicode.ToLower(r)
	}, spelling)
}

func pairAt(folded []string, i int) string {
	if i+1 == len(folded) {
		return folded[i]
	}
	return folded[i] + folded[i+1]
}

func foldAll(spellings []string) []string {
	folded := make([]string, len(spellings))
	for i, spelling := range spellings {
		folded[i] = fold(spelling)
	}
	return folded
}

// learnLexicon goes by character if at least a fifth of the words are Chinese ones.
func learnLexicon(docs []data.Document) *lexicon {
	l, han, all := &lexicon{}, 0, 0
	for _, doc := range docs {
		_, spellings := l.split(doc.Text)
		for _, spelling := range spellings {
			if all++; unicode.Is(unicode.Han, []rune(spelling)[0]) {
				han++
			}
		}
	}
	l.ByCharacter = 5*han > all
	words, pairs, characters := map[string]int{}, map[string]int{}, map[string]int{}
	for _, doc := range docs {
		_, spellings := l.split(doc.Text)
		folded := foldAll(spellings)
		for i, spelling := range spellings {
			if words[folded[i]]++; l.ByCharacter {
				pairs[pairAt(folded, i)]++
				continue
			}
			for _, r := range spelling {
				characters[string(r)]++
			}
		}
	}
	l.Words, l.Pairs, l.Characters = newVocabulary(words, 1), newVocabulary(pairs, 2), newVocabulary(characters, 2)
	return l
}

// readVectors keeps the first vector of each word that the training data has, and of the file's
// commonest words, which come first. It returns them by id, scaled to a mean length of one.
func (l *lexicon) readVectors(path string) (table []float32, covered int, err error) {
	const commonest = 200_000
	l.Pretrained.ids = map[string]int32{}
	var squares float64
	err = vectors.Read(path, func(word string, vector []float32) {
		if table == nil {
			l.VectorWidth, table = len(vector), make([]float32, len(vector))
		}
		tokens, _ := l.split(word)
		word = fold(word)
		if seen := l.Words.ids[word] > 0; len(tokens) == 1 && (seen || l.Pretrained.size() <= commonest) && l.Pretrained.add(word) {
			if table = append(table, vector...); seen {
				covered++
			}
			for _, x := range vector {
				squares += float64(x) * float64(x)
			}
		}
	})
	if err == nil && (covered == 0 || squares == 0) {
		err = fmt.Errorf("%s has no vector for any word of the training data", path)
	}
	scale := float32(math.Sqrt(float64(len(l.Pretrained.ids)) / squares))
	for i := range table {
		table[i] *= scale
	}
	return table, covered, err
}
