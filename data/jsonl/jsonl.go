// Package jsonl reads and writes documents as JSON Lines.
package jsonl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
)

var opening = regexp.MustCompile(`^\s*(\[\s*)?\{\s*("|$)`)

// Looks reports whether text starts as a JSON object does, or a list of them.
func Looks(head []byte) bool { return opening.Match(head) }

// entity also takes the common form with a start and an end in place of spans.
type entity struct {
	ID         any
	Label      string
	Spans      [][]float64 // pandas writes whole numbers with a point
	Start, End *float64
	Text       string
	Score      float32
}

// Parse reads one line. Its errors are written here, since those of encoding/json quote the input.
func Parse(line input.Line) (data.Document, error) {
	doc := data.Document{ID: line.String(), Source: line.Position}
	if err := json.Unmarshal([]byte(line.Text), &doc.Fields); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && !strings.HasPrefix(line.Text, "[") {
			return data.Document{}, line.Errorf("not valid JSON at byte %d; JSON Lines has one whole object on each line", syntax.Offset)
		}
		return data.Document{}, line.Errorf("not a JSON object; JSON Lines has one on each line, with no list around them")
	}
	var text *string
	if !take(doc.Fields, "text", &text) || text == nil {
		return data.Document{}, line.Errorf(`no "text" field that is a string`)
	}
	doc.Text = *text
	if !take(doc.Fields, "id", &doc.ID) {
		doc.ID = string(doc.Fields["id"])
	}
	var entities []entity
	if !take(doc.Fields, "entities", &entities) {
		return data.Document{}, line.Errorf(`"entities" is not a list of {"label": "...", "spans": [[start, end]]}`)
	}
	if !take(doc.Fields, "relations", &doc.Relations) {
		return data.Document{}, line.Errorf(`"relations" is not a list of {"label": "...", "head": "...", "tail": "..."}`)
	}
	addEntities(&doc, entities)
	return doc, nil
}

// take moves a field, if there is one, into value. It reports false if the field does not fit.
func take(fields map[string]json.RawMessage, name string, value any) bool {
	if field, ok := fields[name]; ok && json.Unmarshal(field, value) != nil {
		return false
	}
	delete(fields, name)
	return true
}

func addEntities(doc *data.Document, entities []entity) {
	if entities == nil {
		return
	}
	text := data.NewText(doc.Text)
	for i, e := range entities {
		if e.Spans == nil && e.Start != nil && e.End != nil {
			e.Spans = [][]float64{{*e.Start, *e.End}}
		}
		found := data.Entity{ID: data.EntityID(i), Label: e.Label, Text: e.Text, Score: e.Score}
		if e.ID != nil {
			found.ID = fmt.Sprint(e.ID)
		}
		var err error
		for _, span := range e.Spans {
			if len(span) != 2 || slices.ContainsFunc(span, func(x float64) bool { return x != float64(int32(x)) }) {
				err = errors.New("a span must be [start, end], in whole numbers")
				break
			}
			found.Spans = append(found.Spans, data.Span{int(span[0]), int(span[1])})
		}
		if err == nil {
			found, err = text.Mend(found)
		}
		if err != nil {
			doc.BadSpans = append(doc.BadSpans, doc.Source.Errorf("entity %d: %v", i+1, err))
			continue
		}
		doc.Entities = append(doc.Entities, found)
	}
}

// Writer writes documents, a line each.
type Writer struct {
	out     io.Writer
	line    bytes.Buffer
	encoder *json.Encoder
}

// NewWriter returns a writer that makes one call to out for each document.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	w.encoder = json.NewEncoder(&w.line)
	w.encoder.SetEscapeHTML(false)
	return w
}

// Write writes the id, the text, the entities, any relations, and then other fields by name.
func (w *Writer) Write(doc data.Document) error {
	record := struct {
		ID        any             `json:"id"`
		Text      string          `json:"text"`
		Entities  []data.Entity   `json:"entities"`
		Relations []data.Relation `json:"relations,omitempty"`
	}{doc.ID, doc.Text, doc.Entities, doc.Relations}
	if id, ok := doc.Fields["id"]; ok {
		record.ID = id
	}
	if record.Entities == nil {
		record.Entities = []data.Entity{}
	}
	w.line.Reset()
	err := w.append(record, "")
	w.line.Truncate(max(w.line.Len()-len("}"), 0))
	for _, name := range slices.Sorted(maps.Keys(doc.Fields)) {
		if name != "id" {
			w.line.WriteByte(',')
			err = cmp.Or(err, w.append(name, ":"), w.append(doc.Fields[name], ""))
		}
	}
	if err != nil {
		return fmt.Errorf("document %s cannot be written as JSON", doc.ID)
	}
	w.line.WriteString("}\n")
	_, err = w.out.Write(w.line.Bytes())
	return err
}

// append encodes a value, and follows it with after in place of the encoder's line end.
func (w *Writer) append(value any, after string) error {
	if err := w.encoder.Encode(value); err != nil {
		return err
	}
	w.line.Truncate(w.line.Len() - len("\n"))
	w.line.WriteString(after)
	return nil
}
