package wordpiece

import (
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// traits is what the reference knows about a code point. It takes categories from Unicode 8,
// decompositions from Unicode 9 and case from Unicode 17, so Go's tables need corrections.
type traits struct {
	decomposition *[]rune // canonical; nil if there is none
	lower         rune
	kind          kind
	combining     uint8 // canonical combining class
}

type kind uint8

const (
	ordinary kind = iota
	ideograph
	accent
	invisible
	// The kinds from here on end a word.
	space
	punctuation
)

const pageSize = 256

var (
	unicode8 = rangetable.Assigned("8.0.0")
	unicode9 = rangetable.Assigned("9.0.0")

	// Pages are filled on first use: all of Unicode would take longer than loading a model.
	pages     [(unicode.MaxRune + 1) / pageSize]atomic.Pointer[[pageSize]traits]
	firstPage = newPage(0)
)

func traitsOf(r rune) *traits {
	if r < pageSize {
		return &firstPage[uint8(r)]
	}
	return pagedTraits(r)
}

func pagedTraits(r rune) *traits {
	page := pages[r/pageSize].Load()
	if page == nil {
		page = newPage(r - r%pageSize)
		pages[r/pageSize].Store(page)
	}
	return &page[r%pageSize]
}

func newPage(first rune) *[pageSize]traits {
	page := new([pageSize]traits)
	for i := range page {
		r := first + rune(i)
		page[i] = traits{lower: lowerOf(r), kind: kindOf(r)}
		if !unicode.Is(unicode9, r) {
			continue
		}
		composed := string(r)
		page[i].combining = norm.NFD.PropertiesString(composed).CCC()
		if decomposed := norm.NFD.String(composed); decomposed != composed {
			page[i].decomposition = new([]rune(decomposed))
		}
	}
	return page
}

// ideographs is the reference's list. It starts CJK Extension E at U+2B920, not U+2B820.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

// recategorised holds the Unicode 8 kind of code points whose category has changed since.
var recategorised = map[rune]kind{
	0x166D: punctuation, 0x1734: accent, 0x1885: ordinary, 0x1886: ordinary,
	0xA9BD: ordinary, 0x111C9: punctuation, 0x1171E: accent,
}

func kindOf(r rune) kind {
	if old, changed := recategorised[r]; changed {
		return old
	}
	switch {
	case unicode.Is(ideographs, r):
		return ideograph
	case !unicode.Is(unicode8, r):
		return ordinary
	case r == '\t' || r == '\n' || r == '\r':
		return space
	case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
		return invisible
	case unicode.IsSpace(r):
		return space
	case unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r):
		return punctuation
	case unicode.Is(unicode.Mn, r):
		return accent
	}
	return ordinary
}

// recentCapitals holds the capitals of Unicode 16 and 17, with the small form of the first of each range.
var recentCapitals = []struct{ first, last, lower rune }{
	{0x1C89, 0x1C89, 0x1C8A}, {0xA7CB, 0xA7CB, 0x0264}, {0xA7CC, 0xA7CC, 0xA7CD}, {0xA7CE, 0xA7CE, 0xA7CF},
	{0xA7D2, 0xA7D2, 0xA7D3}, {0xA7D4, 0xA7D4, 0xA7D5}, {0xA7DA, 0xA7DA, 0xA7DB}, {0xA7DC, 0xA7DC, 0x019B},
	{0x10D50, 0x10D65, 0x10D70}, {0x16EA0, 0x16EB8, 0x16EBB},
}

func lowerOf(r rune) rune {
	for _, capitals := range recentCapitals {
		if capitals.first <= r && r <= capitals.last {
			return capitals.lower + r - capitals.first
		}
	}
	return unicode.ToLower(r)
}
