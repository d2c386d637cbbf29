package wordpiece

import (
	"math"
	"slices"
	"unicode/utf8"
)

// char is a code point, with the index of the one in the untouched text that it came from.
type char struct {
	r      rune
	source int32
}

func appendChars(dst []char, text string) []char {
	source := int32(0)
	for _, r := range text {
		dst = append(dst, char{r, source})
		source++
	}
	return dst
}

// normalizer drops invisible characters and turns white space into spaces, then applies its options.
type normalizer struct{ splitChinese, stripAccents, lowercase bool }

// normalize overwrites buffer with the normalised text.
func (n normalizer) normalize(buffer, text []char) []char {
	dst, mayHaveMarks := buffer[:0], false
	for _, c := range text {
		if ' ' <= c.r && c.r < utf8.RuneSelf-1 {
			if n.lowercase {
				c.r = firstPage[c.r].lower
			}
			dst = append(dst, c)
			continue
		}
		switch traits := traitsOf(c.r); traits.kind {
		case invisible:
		case space:
			dst = append(dst, char{' ', c.source})
		case ideograph:
			if n.splitChinese {
				dst = append(dst, char{' ', c.source})
			}
			dst = n.appendFolded(dst, c, traits)
			if n.splitChinese {
				dst = append(dst, char{' ', c.source})
			}
		default:
			dst = n.appendFolded(dst, c, traits)
			mayHaveMarks = mayHaveMarks || traits.decomposition != nil || traits.kind == accent || traits.combining != 0
		}
	}
	if n.stripAccents && mayHaveMarks {
		dst = slices.DeleteFunc(orderMarks(dst), func(c char) bool { return traitsOf(c.r).kind == accent })
	}
	return dst
}

// appendFolded decomposes and lower-cases one character, as far as the options ask.
func (n normalizer) appendFolded(dst []char, c char, traits *traits) []char {
	switch {
	case n.stripAccents && traits.decomposition != nil:
		for _, r := range *traits.decomposition {
			dst = n.appendFolded(dst, char{r, c.source}, traitsOf(r))
		}
		return dst
	case !n.lowercase:
		return append(dst, c)
	case c.r == 'İ': // the one capital whose small form is two code points
		return append(dst, char{'i', c.source}, char{'\u0307', c.source})
	}
	return append(dst, char{traits.lower, c.source})
}

// orderMarks puts each run of combining marks in canonical order. That shows in the few marks
// that are not accents, and so are kept.
func orderMarks(text []char) []char {
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && traitsOf(text[end].r).combining != 0 {
			end++
		}
		if end-start > 1 {
			text = orderRun(text, start, end)
		}
		start = end
	}
	return text
}

// orderRun sorts text[start:end] by combining class in the spare capacity of text, a class a
// pass. As in the reference, sources stay in text order and do not follow their marks: a mark
// that began a source character takes the next source, and any other repeats the last one.
func orderRun(text []char, start, end int) []char {
	beginsSource := func(i int) bool { return i == 0 || text[i].source != text[i-1].source }
	length, unused, source := len(text), start, text[max(start-1, 0)].source
	for class := 0; class <= math.MaxUint8; {
		nextClass := math.MaxInt
		for i := start; i < end; i++ {
			combining := int(traitsOf(text[i].r).combining)
			if combining > class {
				nextClass = min(nextClass, combining)
			}
			if combining != class {
				continue
			}
			if beginsSource(i) {
				for !beginsSource(unused) {
					unused++
				}
				source = text[unused].source
				unused++
			}
			text = append(text, char{text[i].r, source})
		}
		class = nextClass
	}
	copy(text[start:end], text[length:])
	return text[:length]
}
