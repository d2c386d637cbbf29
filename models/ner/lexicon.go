package ner

import (
	"github.com/medley/medley/data"
	"github.com/medley/medley/models/internal/words"
)

const lexiconFile = "lexicon.json"

// lexicon is what a model without an encoder knows of a language.
type lexicon struct {
	// ByCharacter makes each character a word, as suits Chinese. Such words get their pairs with the
	// next one in place of a spelling.
	ByCharacter bool             `json:"by_character"`
	Words       words.Vocabulary `json:"words"`
	Pairs       words.Vocabulary `json:"pairs"`
	Characters  words.Vocabulary `json:"characters"`
	words.Vectors
}

func pairAt(folded []string, i int) string {
	if i+1 == len(folded) {
		return folded[i]
	}
	return folded[i] + folded[i+1]
}

func learnLexicon(docs []data.Document) *lexicon {
	l := &lexicon{ByCharacter: words.ByCharacter(docs)}
	singles, pairs, characters := map[string]int{}, map[string]int{}, map[string]int{}
	for _, doc := range docs {
		_, spellings := words.Split(doc.Text, l.ByCharacter)
		folded := words.FoldAll(spellings)
		for i, spelling := range spellings {
			if singles[folded[i]]++; l.ByCharacter {
				pairs[pairAt(folded, i)]++
				continue
			}
			for _, r := range spelling {
				characters[string(r)]++
			}
		}
	}
	l.Words, l.Pairs, l.Characters = words.NewVocabulary(singles, 1), words.NewVocabulary(pairs, 2), words.NewVocabulary(characters, 2)
	return l
}
