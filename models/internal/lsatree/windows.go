// Package lsatree is what search and drafting share: the windows that cut a text into sub-trees, the
// literal weights within those, the latent space, and the scan for a query's nearest rows there.
package lsatree

import (
	"iter"
	"strings"

	"github.com/medley/medley/data/terms"
)

// windowSize is twelve English words, or twice as many Chinese characters.
const windowSize = 24

var sizes = [...]int{terms.Content: 2, terms.Number: 2, terms.Character: 1, terms.Stop: 0, terms.Pair: 0}

// Cutter holds the working space for cutting texts. The zero value is ready.
type Cutter struct{ sentence []terms.Token }

// Windows yields a text's semantic windows, each valid until the next. A window is a sentence or, if
// that is too long, a half of one, cut at a comma near the middle where there is one.
func (c *Cutter) Windows(text string) iter.Seq[[]terms.Token] {
	return func(yield func([]terms.Token) bool) {
		c.sentence = c.sentence[:0]
		for token := range terms.Words(text) {
			if n := len(c.sentence); n > 0 && endsSentence(Gap(text, c.sentence[n-1], token)) {
				if !halve(text, c.sentence, yield) {
					return
				}
				c.sentence = c.sentence[:0]
			}
			c.sentence = append(c.sentence, token)
		}
		if len(c.sentence) > 0 {
			halve(text, c.sentence, yield)
		}
	}
}

// Gap returns the text between two tokens.
func Gap(text string, first, second terms.Token) string {
	return text[min(first.End, second.Start):second.Start]
}

// endsSentence does not look for a capital letter, since whole collections have none.
func endsSentence(gap string) bool {
	return len(gap) > 1 && (strings.ContainsAny(gap, ".!?;。！？；") || strings.Count(gap, "\n") > 1)
}

func halve(text string, tokens []terms.Token, yield func([]terms.Token) bool) bool {
	total := 0
	for _, token := range tokens {
		total += sizes[token.Kind]
	}
	if total <= windowSize {
		return yield(tokens)
	}
	cut, least, before := 0, 2*total, 0
	for i := 1; i < len(tokens); i++ {
		before += sizes[tokens[i-1].Kind]
		cost := max(2*before-total, total-2*before)
		if !strings.ContainsAny(Gap(text, tokens[i-1], tokens[i]), ",:()，：（）、") {
			cost += total / 2
		}
		if cost < least {
			cut, least = i, cost
		}
	}
	return halve(text, tokens[:cut], yield) && halve(text, tokens[cut:], yield)
}
