package jsonl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/medley/medley/data"
)

// Writer writes documents, a line each.
type Writer struct {
	out     io.Writer
	line    bytes.Buffer
	encoder *json.Encoder
	err     error // the line's first
}

// NewWriter returns a writer that makes one call to out for each document.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	w.encoder = json.NewEncoder(&w.line)
	w.encoder.SetEscapeHTML(false)
	return w
}

// Write writes the id, the text, the entities, any relations and group, and then other fields by name.
func (w *Writer) Write(doc data.Document) error {
	var id any = doc.ID
	if raw, ok := doc.Fields["id"]; ok {
		id = raw
	}
	w.line.Reset()
	w.err = nil
	w.append(`{"id":`, id)
	w.append(`,"text":`, doc.Text)
	w.line.WriteString(`,"entities":[`)
	for i := range doc.Entities {
		if i > 0 {
			w.line.WriteByte(',')
		}
		w.append("", &doc.Entities[i])
		w.line.Truncate(w.line.Len() - len("}"))
		w.closeWith(doc.Entities[i].Fields)
	}
	w.line.WriteByte(']')
	if len(doc.Relations) > 0 {
		w.append(`,"relations":`, doc.Relations)
	}
	if doc.Group != "" {
		w.append(`,"`+groupField+`":`, doc.Group)
	}
	if w.closeWith(doc.Fields); w.err != nil {
		return fmt.Errorf("document %s cannot be written as JSON", doc.ID)
	}
	w.line.WriteByte('\n')
	_, err := w.out.Write(w.line.Bytes())
	return err
}

// closeWith ends an object with the fields that pass through.
func (w *Writer) closeWith(fields map[string]json.RawMessage) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "id" {
			w.append(",", name)
			w.append(":", fields[name])
		}
	}
	w.line.WriteByte('}')
}

// append writes the prefix and then the value, without the encoder's line end.
func (w *Writer) append(prefix string, value any) {
	w.line.WriteString(prefix)
	if w.err = cmp.Or(w.err, w.encoder.Encode(value)); w.err == nil {
		w.line.Truncate(w.line.Len() - len("\n"))
	}
}
