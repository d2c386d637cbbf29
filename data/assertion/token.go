package assertion

import (
	"unicode"
	"unicode/utf8"
)

type class uint8

const (
	word class = iota // a run of letters or digits
	han               // one Chinese character
	mark              // any other character that is not white space
)

// token is the unit that phrases are made of.
type token struct {
	start, end        int32 // in code points
	offset, endOffset int32 // in bytes
	id                int32 // in the rules' vocabulary; 0 if they do not have it
	initial           rune  // folded, but in its own letter case
	class             class
	lineEnds          uint8 // before it, counted up to 2
	spaced            bool  // white space comes before it

	// The rest is filled in by a passage.
	opensEntity bool
	boundary    boundary // before it
	entityEnd   int32    // the token after the entities that cover this one; 0 if none does
	match       int32    // the phrase that covers it, counted from 1
	// forward and backward are the cues that reach it from each side, counted from 1.
	forward, backward [aspects]int32
}

// fold maps full-width and typographic characters to their plain forms.
func fold(r rune) rune {
	switch {
	case r < 0x2010:
		return r
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case r == '’':
		return '\''
	case r <= '—' || r == '−':
		return '-'
	}
	return r
}

func classOf(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		if lower := r | 0x20; lower >= 'a' && lower <= 'z' || r >= '0' && r <= '9' {
			return word
		}
	case r >= 0x4E00 && r <= 0x9FFF || unicode.Is(unicode.Han, r):
		return han
	case unicode.IsLetter(r) || unicode.IsMark(r):
		return word
	}
	return mark
}

func peek(text string) (r rune, size int) {
	r, size = utf8.DecodeRuneInString(text)
	return fold(r), size
}

// split appends the text's tokens, with the ids that identify gives their lower-case forms.
// A hyphen between two words counts as a space, so that one phrase matches both spellings.
func split(text string, tokens []token, identify func(folded []byte) int32) []token {
	var next token
	var index int32
	folded := make([]byte, 0, 64)
	for at := 0; at < len(text); {
		r, size := peek(text[at:])
		next.start, next.offset, next.initial, next.class = index, int32(at), r, classOf(r)
		at, index = at+size, index+1
		if next.class == mark {
			following, _ := peek(text[at:])
			if r == '\n' || r == '\r' && following != '\n' {
				next.lineEnds = min(next.lineEnds+1, 2)
			}
			afterWord := !next.spaced && len(tokens) > 0 && tokens[len(tokens)-1].class == word
			if unicode.IsSpace(r) || r == '-' && afterWord && classOf(following) == word {
				next.spaced = true
				continue
			}
		}
		if next.class == word {
			r = unicode.ToLower(r)
		}
		folded = utf8.AppendRune(folded[:0], r)
		for next.class == word {
			for ; at < len(text) && text[at] >= 'a' && text[at] <= 'z'; at, index = at+1, index+1 {
				folded = append(folded, text[at])
			}
			if r, size = peek(text[at:]); classOf(r) != word {
				break
			}
			folded = utf8.AppendRune(folded, unicode.ToLower(r))
			at, index = at+size, index+1
		}
		next.end, next.endOffset, next.id = index, int32(at), identify(folded)
		tokens = append(tokens, next)
		next.lineEnds, next.spaced = 0, false
	}
	return tokens
}
