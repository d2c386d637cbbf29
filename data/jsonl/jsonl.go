// Package jsonl reads and writes documents as JSON Lines. It also reads them from one JSON list,
// and under the field names of CCKS and Yidu-S4K.
package jsonl

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
)

// groupField holds [data.Document.Group]. A plain "group" is too often a trial's arm or the like.
const groupField = "split_group"

var opening = regexp.MustCompile(`^\s*(\[\s*)?\{\s*("|$)`)

// Looks reports whether text starts as a JSON object does, or a list of them.
func Looks(head []byte) bool { return opening.Match(head) }

// IsReserved reports whether a name is that of a document's own field, which no other may have.
func IsReserved(name string) bool {
	return slices.Contains([]string{"id", "text", "entities", "relations", groupField}, name)
}

// Plain returns the content of a JSON string, "" for null, and any other value as it is written.
func Plain(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// object is what remains to be read of a JSON object.
type object map[string]json.RawMessage

// take moves the first of the named fields that is there into value. It reports false if that
// field does not fit.
func (o object) take(value any, names ...string) bool {
	for _, name := range names {
		if field, ok := o[name]; ok {
			if json.Unmarshal(field, value) != nil {
				return false
			}
			delete(o, name)
			break
		}
	}
	return true
}

// Parse reads one line. Its errors are written here, since those of encoding/json quote the input.
func Parse(line input.Line) (data.Document, error) { return ParseFrom(line, nil) }

// ParseFrom is Parse with the text from the first of textFields that the line has, if any.
func ParseFrom(line input.Line, textFields []string) (data.Document, error) {
	var fields object
	if err := json.Unmarshal([]byte(line.Text), &fields); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return data.Document{}, line.Errorf("not valid JSON at byte %d; JSON Lines has one whole object on each line", syntax.Offset)
		}
		return data.Document{}, line.Errorf("not a JSON object")
	}
	doc := data.Document{ID: line.String(), Source: line.Position, Fields: fields}
	text := fields.chosenText(textFields)
	if text == nil && (!fields.take(&text, "text", "originalText") || text == nil) {
		return data.Document{}, line.Errorf("no %q field that is a string", cmp.Or(cmp.Or(textFields...), "text"))
	}
	doc.Text = *text
	if !fields.take(&doc.ID, "id") {
		doc.ID = string(fields["id"])
	}
	var entities []object
	switch {
	case !fields.take(&entities, "entities"):
		return data.Document{}, line.Errorf(`"entities" is not a list of {"label": "...", "spans": [[start, end]]}`)
	case !fields.take(&doc.Relations, "relations"):
		return data.Document{}, line.Errorf(`"relations" is not a list of {"label": "...", "head": "...", "tail": "..."}`)
	case !fields.take(&doc.Group, groupField):
		return data.Document{}, line.Errorf("%q is not a string", groupField)
	}
	addEntities(&doc, entities)
	return doc, nil
}

// chosenText also takes a list, as [Listed] does. That stays among the fields.
func (o object) chosenText(names []string) (text *string) {
	for _, name := range names {
		if LooksLikeList(o[name]) {
			text = new(Listed(o[name]))
		} else if !o.take(&text, name) || text == nil {
			text = nil
			continue
		}
		delete(o, "text")
		break
	}
	return text
}

// Listed returns a line for each item of a list of strings, or of objects with a "label".
func Listed(list json.RawMessage) string {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items) // anything else has no items
	lines := make([]string, len(items))
	for i, item := range items {
		var labelled struct{ Label json.RawMessage }
		if json.Unmarshal(item, &labelled) == nil {
			item = labelled.Label
		}
		lines[i] = Plain(item)
	}
	return strings.Join(lines, "\n")
}

func addEntities(doc *data.Document, entities []object) {
	if entities == nil {
		return
	}
	text := data.NewText(doc.Text)
	for i, fields := range entities {
		entity, err := fields.entity(i)
		if err == nil {
			entity, err = text.Mend(entity)
		}
		if err != nil {
			doc.BadSpans = append(doc.BadSpans, doc.Source.Errorf("entity %d: %v", i+1, err))
			doc.Relations = slices.DeleteFunc(doc.Relations, func(r data.Relation) bool { return r.Head == entity.ID || r.Tail == entity.ID })
			continue
		}
		doc.Entities = append(doc.Entities, entity)
	}
}

// entity also takes the common form with a start and an end in place of spans.
func (o object) entity(index int) (e data.Entity, err error) {
	e.ID = cmp.Or(Plain(o["id"]), data.EntityID(index))
	delete(o, "id")
	var spans [][]float64 // pandas writes whole numbers with a point
	var start, end *float64
	for _, field := range []struct {
		value any
		names []string
	}{
		{&e.Label, []string{"label", "label_type"}}, {&e.Text, []string{"text"}}, {&e.Score, []string{"score"}},
		{&spans, []string{"spans"}}, {&start, []string{"start", "start_pos"}}, {&end, []string{"end", "end_pos"}},
		{&e.Assertion, []string{"assertion"}}, {&e.Cue, []string{"cue"}},
	} {
		if !o.take(field.value, field.names...) {
			return e, fmt.Errorf("its %s is of the wrong type", field.names[0])
		}
	}
	if spans == nil && start != nil && end != nil {
		spans = [][]float64{{*start, *end}}
	}
	for _, span := range spans {
		if len(span) != 2 || slices.ContainsFunc(span, func(x float64) bool { return x != float64(int32(x)) }) {
			return e, errors.New("a span must be [start, end], in whole numbers")
		}
		e.Spans = append(e.Spans, data.Span{int(span[0]), int(span[1])})
	}
	if len(o) > 0 {
		e.Fields = o
	}
	return e, nil
}
