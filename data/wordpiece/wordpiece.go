// Package wordpiece is BERT's tokenizer. Its ids and offsets are those of Hugging Face tokenizers
// (BertNormalizer, BertPreTokenizer and WordPiece), except that text never yields a special token:
// a literal "[SEP]" is spelt like any other characters.
package wordpiece

import (
	"cmp"
	"fmt"
	"slices"
)

// Token is one piece of a text.
type Token struct {
	ID int32
	// Start and End count code points in the untouched text, end exclusive. A byte that is not
	// UTF-8 counts as one. Tokens overlap where one character gives several, as in Hangul.
	Start, End int32
	First      bool // the first piece of its word
}

// Special holds the ids of the tokens with a fixed role. Mask and Pad are -1 if absent.
type Special struct{ CLS, SEP, Unknown, Mask, Pad int32 }

// Tokenizer splits text into the pieces of one vocabulary. It is safe for concurrent use.
type Tokenizer struct {
	vocabulary []string // by id; empty where an id has no piece
	added      []addedToken
	config     config
	special    Special
	notes      []string

	normalizer       normalizer
	pieces           *trie
	continuation     node     // where the pieces that continue a word start in the trie
	rawTokens        *matcher // added tokens that are sought in the untouched text
	normalizedTokens *matcher // and those that are sought after normalising
}

const (
	continuationPrefix = "##"
	longestWord        = 100 // in normalised characters; a longer word is unknown
	absent             = -1  // in place of an id or a node
)

// New returns a tokenizer whose ids are the indices of vocabulary, which must hold [CLS], [SEP]
// and [UNK]. A piece that is listed twice has the later id.
func New(vocabulary []string, casing Casing) (*Tokenizer, error) {
	if err := casing.check(); err != nil {
		return nil, err
	}
	return build(description{vocabulary: slices.Clone(vocabulary), config: defaultConfig()}, casing)
}

// description is a tokenizer as its files state it.
type description struct {
	vocabulary []string
	added      []addedToken
	listed     map[string]bool // the contents of added
	config     config
	notes      []string
}

func build(d description, casing Casing) (*Tokenizer, error) {
	t := &Tokenizer{vocabulary: d.vocabulary, added: d.added, config: d.config, notes: d.notes}
	t.settleCasing(casing)
	t.normalizer = t.config.normalizer()

	t.pieces = newTrie(t.vocabulary)
	t.continuation = t.pieces.find(continuationPrefix)
	if err := t.findSpecial(); err != nil {
		return nil, err
	}
	slices.SortFunc(t.added, func(a, b addedToken) int { return cmp.Compare(a.ID, b.ID) })
	t.rawTokens, t.normalizedTokens = newMatchers(t.added, t.normalizer)
	return t, nil
}

// findSpecial looks up the named tokens and, as the reference does, lists them as added tokens.
func (t *Tokenizer) findSpecial() error {
	for _, role := range []struct {
		name     *tokenName
		id       *int32
		required bool
	}{
		{&t.config.CLS, &t.special.CLS, true},
		{&t.config.SEP, &t.special.SEP, true},
		{&t.config.Unknown, &t.special.Unknown, true},
		{&t.config.Mask, &t.special.Mask, false},
		{&t.config.Pad, &t.special.Pad, false},
	} {
		name := string(*role.name)
		*role.id = t.pieces.value(t.pieces.find(name))
		listed := slices.IndexFunc(t.added, func(token addedToken) bool { return token.Content == name })
		switch {
		case listed >= 0:
			*role.id, t.added[listed].Special = t.added[listed].ID, true
		case *role.id != absent:
			t.added = append(t.added, addedToken{ID: *role.id, Content: name, Special: true})
		case role.required:
			return fmt.Errorf("the vocabulary lacks the special token %q", name)
		default:
			*role.name = ""
		}
	}
	return nil
}

// Notes returns one-line remarks for the user about choices made in loading.
func (t *Tokenizer) Notes() []string { return slices.Clone(t.notes) }

// Size returns the largest id plus one.
func (t *Tokenizer) Size() int {
	return max(len(t.vocabulary), int(t.added[len(t.added)-1].ID)+1)
}

// Piece returns the spelling of an id below Size, with "##" before one that continues a word.
func (t *Tokenizer) Piece(id int32) string {
	if int(id) >= len(t.vocabulary) { // an added token
		return ""
	}
	return t.vocabulary[id]
}

// Special returns the ids of the tokens with a fixed role.
func (t *Tokenizer) Special() Special { return t.special }
