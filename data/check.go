package data

import (
	"fmt"
	"slices"
)

// CheckEntities reports the first entity that does not fit its text. It guards against documents
// that came from a program, and not through a reader.
func CheckEntities(docs []Document) error {
	for i, doc := range docs {
		text := NewText(doc.Text)
		for j, e := range doc.Entities {
			if _, err := text.Mend(e); err != nil {
				return fmt.Errorf("document %d, entity %d: %w", i+1, j+1, err)
			}
			if !slices.IsSortedFunc(e.Spans, func(a, b Span) int { return a.Start() - b.Start() }) {
				return fmt.Errorf("document %d, entity %d: its spans are out of order", i+1, j+1)
			}
		}
	}
	return nil
}
