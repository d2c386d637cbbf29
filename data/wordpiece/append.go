package wordpiece

import "sync"

type scratch struct{ raw, normalized []char }

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// Append appends the tokens of text to dst, without [CLS] or [SEP]. White space, invisible
// characters and bytes that are not UTF-8 give no token. It takes time linear in the length of
// text, and in a steady state allocates only to grow dst.
func (t *Tokenizer) Append(dst []Token, text string) []Token {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	s.raw = appendChars(s.raw[:0], text)
	return t.rawTokens.split(dst, s.raw, func(dst []Token, plain []char) []Token {
		s.normalized = t.normalizer.normalize(s.normalized, plain)
		return t.normalizedTokens.split(dst, s.normalized, t.appendWords)
	})
}

// appendWords splits normalised text at spaces. Each punctuation mark is a word of its own.
func (t *Tokenizer) appendWords(dst []Token, text []char) []Token {
	start := 0
	for i, c := range text {
		kind := traitsOf(c.r).kind
		if kind < space {
			continue
		}
		if start < i {
			dst = t.appendPieces(dst, text[start:i])
		}
		if kind == punctuation {
			dst = t.appendPieces(dst, text[i:i+1])
		}
		start = i + 1
	}
	return t.appendPieces(dst, text[start:])
}

// appendPieces spells a word greedily, longest piece first. If that fails, the whole word is unknown.
func (t *Tokenizer) appendPieces(dst []Token, word []char) []Token {
	before, from := len(dst), root
	for rest := word; len(rest) > 0; from = t.continuation {
		id, length := t.pieces.longest(from, rest)
		if length == 0 || len(word) > longestWord {
			return append(dst[:before], tokenOver(word, t.special.Unknown, true))
		}
		dst = append(dst, tokenOver(rest[:length], id, len(dst) == before))
		rest = rest[length:]
	}
	return dst
}

func tokenOver(text []char, id int32, first bool) Token {
	return Token{ID: id, Start: text[0].source, End: text[len(text)-1].source + 1, First: first}
}
