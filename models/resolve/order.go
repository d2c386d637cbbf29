package resolve

import (
	"slices"
	"strings"
)

// uninverted returns the words of an index entry such as "Leukemia, Myeloid, Acute" as they are spoken, or nil.
func uninverted(text string) []string {
	parts := strings.Split(text, ", ")
	if len(parts) < 2 {
		return nil
	}
	slices.Reverse(parts)
	spoken, _ := wordsOf(strings.ReplaceAll(strings.Join(parts, " "), ",", " "))
	return spoken
}

// reordered reports two names whose words are the same, in an order that may mean something else. One run of
// words may move, as in "cancer of the lung". Words that trade places across others often trade roles, as in
// "high fat low protein diet", and so do those of a ratio.
func (n *name) reordered(other *name) bool {
	alike := func(a, b []string) bool { return slices.EqualFunc(a, b, isVariant) }
	a, b := n.words, other.words
	if n.grams == nil || !alike(n.sorted, other.sorted) || alike(a, b) || alike(n.spoken, b) || alike(a, other.spoken) {
		return false
	}
	for isVariant(a[0], b[0]) {
		a, b = a[1:], b[1:]
	}
	for isVariant(a[len(a)-1], b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	for cut := 1; cut < len(a); cut++ {
		if alike(a[cut:], b[:len(b)-cut]) && alike(a[:cut], b[len(b)-cut:]) {
			return slices.Contains(n.words, "ratio") && !slices.Contains(a, "ratio")
		}
	}
	return true
}
