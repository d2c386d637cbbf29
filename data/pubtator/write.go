package pubtator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/medley/medley/data"
)

// Each character gives one, so that offsets hold.
var (
	oneLine   = strings.NewReplacer("\n", " ", "\r", " ")
	oneColumn = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")
)

// Write writes a document, with its first line as the title.
func Write(out io.Writer, doc data.Document, lost data.Losses) error {
	id := strings.Map(func(r rune) rune {
		if r == '|' || unicode.IsSpace(r) {
			return '_'
		}
		return r
	}, cmp.Or(doc.ID, "_"))
	lost.Count("ids of documents, which were changed to fit", id != doc.ID)
	lost.Count("groups", doc.Group != "")
	for range doc.Relations {
		lost.Count("relations between entities", true)
	}
	var b strings.Builder
	title, abstract, _ := strings.Cut(doc.Text, "\n")
	lost.Count("line ends of texts, which became spaces", strings.ContainsAny(title+abstract, "\r\n") || strings.HasSuffix(doc.Text, "\n"))
	fmt.Fprintf(&b, "%s|t|%s\n%[1]s|a|%[3]s\n", id, oneLine.Replace(title), oneLine.Replace(abstract))
	row := func(columns ...string) {
		b.WriteString(id)
		for _, column := range columns {
			b.WriteString("\t" + oneColumn.Replace(column))
		}
		b.WriteByte('\n')
	}
	for _, e := range doc.Entities {
		if lost.Count("discontinuous entities", len(e.Spans) > 1); len(e.Spans) == 1 {
			row(entityColumns(e, lost)...)
		}
	}
	var relations []ConceptRelation
	held := []string{"id"}
	if json.Unmarshal(doc.Fields[RelationsField], &relations) == nil {
		held = append(held, RelationsField)
		for _, r := range relations {
			row(append([]string{r.Label, r.Head, r.Tail}, r.More...)...)
		}
	}
	lost.CountFields("fields of documents", doc.Fields, held...)
	_, err := io.WriteString(out, b.String()+"\n")
	return err
}

func entityColumns(e data.Entity, lost data.Losses) []string {
	var held []string
	values := make([]string, len(entityFields))
	for i, name := range entityFields {
		if json.Unmarshal(e.Fields[name], &values[i]) == nil {
			held = append(held, name)
		}
	}
	if values[1] == "" {
		values = values[:1]
	}
	lost.Count("assertions", e.Assertion != "")
	lost.CountDetails(e, held...)
	return append([]string{fmt.Sprint(e.Spans[0].Start()), fmt.Sprint(e.Spans[0].End()), e.Text, e.Label}, values...)
}
