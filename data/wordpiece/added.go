package wordpiece

import "unicode"

// addedToken is matched whole, before the text is split into words.
type addedToken struct {
	ID         int32  `json:"-"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"` // not next to a letter or digit
	LeftStrip  bool   `json:"lstrip"`      // takes in the white space before it
	RightStrip bool   `json:"rstrip"`      // and after it
	Normalized bool   `json:"normalized"`  // sought in the normalised text
	Special    bool   `json:"special"`     // never produced from text
}

// matcher finds added tokens, leftmost and longest first. A nil matcher finds none.
type matcher struct {
	tokens   []addedToken
	patterns *trie
}

func newMatchers(added []addedToken, n normalizer) (raw, normalized *matcher) {
	rawPatterns, normalizedPatterns := make([]string, len(added)), make([]string, len(added))
	for i, token := range added {
		if !token.Normalized {
			rawPatterns[i] = token.Content
			continue
		}
		var pattern []rune
		for _, c := range n.normalize(nil, appendChars(nil, token.Content)) {
			pattern = append(pattern, c.r)
		}
		normalizedPatterns[i] = string(pattern)
	}
	return newMatcher(added, rawPatterns), newMatcher(added, normalizedPatterns)
}

// newMatcher takes a pattern for each token, empty to leave it out. Special tokens stay in
// because, in the reference, their text hides any added token that overlaps it.
func newMatcher(tokens []addedToken, patterns []string) *matcher {
	for i, token := range tokens {
		if patterns[i] != "" && !token.Special {
			return &matcher{tokens, newTrie(patterns)}
		}
	}
	return nil
}

// split appends the added tokens in text, and leaves what lies between them to appendPlain.
func (m *matcher) split(dst []Token, text []char, appendPlain func([]Token, []char) []Token) []Token {
	done := 0
	for next := 0; m != nil && next < len(text); {
		index, length := m.patterns.longest(root, text[next:])
		start, end := next, next+length
		next += max(length, 1)
		if length == 0 || end <= done {
			continue
		}
		token := &m.tokens[index]
		if token.Special || token.SingleWord && touchesWord(text, start, end) {
			continue
		}
		if token.LeftStrip {
			start = max(start, done)
		}
		for token.LeftStrip && start > done && unicode.IsSpace(text[start-1].r) {
			start--
		}
		for token.RightStrip && end < len(text) && unicode.IsSpace(text[end].r) {
			end++
		}
		// A token may start in white space that the one before has taken in.
		dst = appendPlain(dst, text[done:max(start, done)])
		dst = append(dst, tokenOver(text[start:end], token.ID, true))
		done = end
	}
	return appendPlain(dst, text[done:])
}

// wordCharacters is \w in a Unicode regular expression.
var wordCharacters = []*unicode.RangeTable{
	unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Other_Alphabetic, unicode.Join_Control,
}

func touchesWord(text []char, start, end int) bool {
	return start > 0 && unicode.In(text[start-1].r, wordCharacters...) ||
		end < len(text) && unicode.In(text[end].r, wordCharacters...)
}
