package corpus

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/jsonl"
)

// grouping takes a document's group from one of its fields.
type grouping struct {
	field string
	part  *regexp.Regexp // or nil for the whole value
}

func parseGrouping(spec string) (g grouping, err error) {
	field, pattern, partial := strings.Cut(spec, "=")
	if g.field = field; partial {
		if g.part, err = regexp.Compile(pattern); err != nil {
			return g, fmt.Errorf("the group's pattern: %w", err)
		}
	}
	return g, nil
}

func (g grouping) apply(doc *data.Document) error {
	if g.field == "" {
		return nil
	}
	if doc.Group = valueOf(*doc, g.field); g.part != nil {
		doc.Group = g.part.FindString(doc.Group)
	}
	if doc.Group == "" {
		return doc.Source.Errorf("the field %q gives no group: it is missing or empty, or does not match the pattern", g.field)
	}
	return nil
}

// Field finds a document's field in any letter case.
func Field(doc data.Document, field string) (value string, found bool) {
	if value, ok := doc.Fields[field]; ok {
		return strings.TrimSpace(jsonl.Plain(value)), true
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Fields)) {
		if strings.EqualFold(name, field) {
			return Field(doc, name)
		}
	}
	if strings.EqualFold(field, "id") {
		return doc.ID, true
	}
	return "", false
}

// valueOf returns "" for a field that is missing.
func valueOf(doc data.Document, field string) string {
	value, _ := Field(doc, field)
	return value
}

// identified takes the ids of JSON records from the field that the options name, if any.
func (o Options) identified(docs Stream) Stream {
	if o.Notes.ID == "" || o.Notes.ID == "id" {
		return docs
	}
	return func(yield func(data.Document, error) bool) {
		for doc, err := range docs {
			if err == nil {
				if doc.ID = valueOf(doc, o.Notes.ID); doc.ID == "" {
					err = doc.Source.Errorf("the field %q is missing or empty", o.Notes.ID)
				}
				delete(doc.Fields, "id")
			}
			if !yield(doc, err) {
				return
			}
		}
	}
}
