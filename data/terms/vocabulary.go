package terms

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/medley/medley/data/manifest"
)

// File is a vocabulary's name in a model's folder.
const File = "terms.json"

// Options say which words count, beside content words and Chinese characters and pairs.
type Options struct {
	StopWords bool `json:"stop_words,omitempty"`
	Numbers   bool `json:"numbers,omitempty"`
}

// Vocabulary numbers terms from 0. The zero value is an empty one. It is safe for concurrent use
// while nothing calls Learn, Add, Count or Prune.
type Vocabulary struct {
	Options
	Terms       []string `json:"terms"`
	Words       []string `json:"words"`       // for showing a term: the shortest word that had it
	Frequencies []int32  `json:"frequencies"` // how many documents have each term
	Documents   int      `json:"documents"`

	ids    map[string]int32 // by term
	byWord map[string]int32 // the words that Add has met
	stems  stemCache
	last   []int // for each term, the last document that Count saw it in
}

// Len returns the number of terms.
func (v *Vocabulary) Len() int { return len(v.Terms) }

// Keeps reports whether the options let a token count.
func (o Options) Keeps(t Token) bool {
	return (t.Kind != Stop || o.StopWords) && (t.Kind != Number || o.Numbers)
}

// Learn counts a document in, and appends the ids of its terms to ids, in the order of the text.
func (v *Vocabulary) Learn(ids []int32, text string) []int32 {
	start := len(ids)
	for token := range Words(text) {
		if v.Keeps(token) {
			ids = append(ids, v.Add(token))
		}
	}
	v.Count(ids[start:])
	return ids
}

// Add returns the id of a token's term, which it makes if need be.
func (v *Vocabulary) Add(token Token) int32 {
	id, met := v.byWord[token.Word]
	if met {
		return id
	}
	if v.byWord == nil {
		v.byWord = map[string]int32{}
		v.index()
	}
	token.Word = strings.Clone(token.Word) // or it would keep its whole text alive
	term := token.Term()
	if id, met = v.ids[term]; !met {
		id = int32(len(v.Terms))
		v.ids[term], v.Terms, v.Words, v.Frequencies = id, append(v.Terms, term), append(v.Words, token.Word), append(v.Frequencies, 0)
	} else if len(token.Word) < len(v.Words[id]) {
		v.Words[id] = token.Word
	}
	v.byWord[token.Word] = id
	return id
}

// Count adds one document, which has these terms, to the frequencies.
func (v *Vocabulary) Count(ids []int32) {
	v.Documents++
	v.last = append(v.last, make([]int, v.Len()-len(v.last))...)
	for _, id := range ids {
		if v.last[id] != v.Documents {
			v.last[id] = v.Documents
			v.Frequencies[id]++
		}
	}
}

func (v *Vocabulary) index() {
	v.ids = make(map[string]int32, v.Len())
	for id, term := range v.Terms {
		v.ids[term] = int32(id)
	}
}

// Find returns the id of a token's term, if it has one.
func (v *Vocabulary) Find(token Token) (id int32, ok bool) {
	if id, ok = v.byWord[token.Word]; !ok {
		id, ok = v.ids[v.stems.term(token)]
	}
	return id, ok
}

// Known yields the words of a text that count and are in the vocabulary, with their ids.
func (v *Vocabulary) Known(text string) iter.Seq2[int32, Token] {
	return func(yield func(int32, Token) bool) {
		for token := range Words(text) {
			if !v.Keeps(token) {
				continue
			}
			if id, ok := v.Find(token); ok && !yield(id, token) {
				return
			}
		}
	}
}

// Encode appends the ids of a text's known terms to ids, in the order of the text.
func (v *Vocabulary) Encode(ids []int32, text string) []int32 {
	for id := range v.Known(text) {
		ids = append(ids, id)
	}
	return ids
}

// IDF returns ln((documents + 1) / (frequency + 0.5)), which is positive even for a term in every document.
func (v *Vocabulary) IDF(id int32) float32 {
	return float32(math.Log(float64(v.Documents+1) / (float64(v.Frequencies[id]) + 0.5)))
}

// IDFs returns every term's IDF.
func (v *Vocabulary) IDFs() []float32 {
	all := make([]float32, v.Len())
	for id := range all {
		all[id] = v.IDF(int32(id))
	}
	return all
}

// Commonest renumbers the terms that are in at least so many documents, keeping at most the limit of
// them, in their order. It returns each term's new id, or -1, and how many are kept.
func (v *Vocabulary) Commonest(documents, limit int) (renumbered []int32, kept int) {
	var ids []int32
	for id, frequency := range v.Frequencies {
		if int(frequency) >= documents {
			ids = append(ids, int32(id))
		}
	}
	slices.SortStableFunc(ids, func(a, b int32) int { return cmp.Compare(v.Frequencies[b], v.Frequencies[a]) })
	ids = ids[:min(len(ids), limit)]
	slices.Sort(ids)
	renumbered = slices.Repeat([]int32{-1}, v.Len())
	for to, from := range ids {
		renumbered[from] = int32(to)
	}
	return renumbered, len(ids)
}

// Prune drops the terms that [Vocabulary.Commonest] does not keep, and returns its numbering.
func (v *Vocabulary) Prune(documents, limit int) (renumbered []int32) {
	renumbered, kept := v.Commonest(documents, limit)
	for from, to := range renumbered {
		if to >= 0 {
			v.Terms[to], v.Words[to], v.Frequencies[to] = v.Terms[from], v.Words[from], v.Frequencies[from]
		}
	}
	v.Terms, v.Words, v.Frequencies, v.byWord, v.last = v.Terms[:kept], v.Words[:kept], v.Frequencies[:kept], nil, nil
	v.index()
	return renumbered
}

// Save writes the vocabulary into a model's folder.
func (v *Vocabulary) Save(dir string) error { return manifest.WriteJSON(filepath.Join(dir, File), v) }

// Open reads the vocabulary in a model's folder.
func Open(dir string) (*Vocabulary, error) {
	v, path := &Vocabulary{}, filepath.Join(dir, File)
	if err := manifest.ReadJSON(path, v); err != nil {
		return nil, err
	}
	v.index()
	outside := func(frequency int32) bool { return frequency < 0 || int(frequency) > v.Documents }
	if len(v.ids) != v.Len() || len(v.Words) != v.Len() || len(v.Frequencies) != v.Len() || slices.ContainsFunc(v.Frequencies, outside) {
		return nil, fmt.Errorf("%s: the terms, words and frequencies do not fit together", path)
	}
	return v, nil
}

// stemCache remembers stems, which take some microseconds each.
type stemCache struct {
	lock  sync.RWMutex
	terms map[string]string
}

func (c *stemCache) term(token Token) string {
	const limit = 1 << 17
	if token.Kind != Content {
		return token.Word
	}
	c.lock.RLock()
	term, ok := c.terms[token.Word]
	c.lock.RUnlock()
	if ok {
		return term
	}
	token.Word = strings.Clone(token.Word)
	term = token.Term()
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.terms == nil || len(c.terms) >= limit {
		c.terms = map[string]string{}
	}
	c.terms[token.Word] = term
	return term
}
