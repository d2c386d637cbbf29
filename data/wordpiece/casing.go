package wordpiece

import (
	"fmt"
	"strings"
)

// Casing says whether text is lower-cased. Lower-casing also strips accents, unless the model's
// configuration says otherwise.
type Casing string

// The empty Casing means Auto.
const (
	Auto  Casing = "auto" // as the configuration says, checked against the vocabulary
	Keep  Casing = "keep"
	Lower Casing = "lower"
)

func (c Casing) check() error {
	if c != "" && c != Auto && c != Keep && c != Lower {
		return fmt.Errorf("unknown casing %q: use auto, keep or lower", string(c))
	}
	return nil
}

func (t *Tokenizer) settleCasing(casing Casing) {
	stated := t.config.Lowercase
	lower, note := true, ""
	switch {
	case casing == Keep || casing == Lower:
		lower = casing == Lower
	case stated == nil && spellsCapitals(t.vocabulary):
		lower, note = false, "keeping case: the tokenizer does not state its casing, and its vocabulary has capitals"
	case stated == nil:
		note = "lower-casing text: the tokenizer does not state its casing, and its vocabulary cannot spell capitals"
	case *stated || t.config.CasingSettled || spellsCapitals(t.vocabulary):
		lower = *stated
	default:
		note = "lower-casing text: the tokenizer says to keep case, but its vocabulary cannot spell capitals"
	}
	t.config.Lowercase, t.config.CasingSettled = &lower, true
	if note != "" {
		t.notes = append(t.notes, note)
	}
}

// spellsCapitals reports whether capitals are more than strays in the vocabulary: an alphabet's
// worth of pieces hold one, or 1% of the pieces with Latin letters do.
func spellsCapitals(vocabulary []string) bool {
	const alphabet = 26
	isCapital := func(r rune) bool { return 'A' <= r && r <= 'Z' }
	isSmall := func(r rune) bool { return 'a' <= r && r <= 'z' }
	capitalised, small := 0, 0
	for _, piece := range vocabulary {
		switch {
		case strings.HasPrefix(piece, "[") || strings.HasPrefix(piece, "<"): // a marker, such as [CLS] or <S>
		case strings.ContainsFunc(piece, isCapital):
			if capitalised++; capitalised == alphabet {
				return true
			}
		case strings.ContainsFunc(piece, isSmall):
			small++
		}
	}
	return 100*capitalised > small
}
