package table

import (
	"math"
	"strings"
)

// Category returns a cell as the name of a category, spelled as a label would be: 1 and 1.0 are the
// same, and a missing one is empty.
func Category(cell string) string { return standardLabel(cell) }

// IsWord reports that a row's value stands for text, and not for a number or a gap.
func (r Row) IsWord(i int) bool {
	return r.Cells != nil && math.IsNaN(r.Values[i]) && !isMissing(strings.TrimSpace(r.Cells[i]))
}
