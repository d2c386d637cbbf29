package relation

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/pubtator"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/progress"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var bracket = regexp.MustCompile(`\[([^|]+)\|(\w+)(?:=([^\]]+))?\]`)

// tagged makes a document of text with entities such as [aspirin|Drug] or [aspirin|Drug=concept], and of
// relations such as "treats T1 T2".
func tagged(marked string, relations ...string) (doc data.Document) {
	plain := bracket.Split(marked, -1)
	for i, match := range bracket.FindAllStringSubmatch(marked, -1) {
		doc.Text += plain[i]
		start := utf8.RuneCountInString(doc.Text)
		e := data.Entity{ID: data.EntityID(i), Label: match[2], Text: match[1], Spans: []data.Span{{start, start + utf8.RuneCountInString(match[1])}}}
		if match[3] != "" {
			e.Fields = data.WithField(nil, pubtator.ConceptField, match[3])
		}
		doc.Text, doc.Entities = doc.Text+match[1], append(doc.Entities, e)
	}
	doc.Text += plain[len(plain)-1]
	for _, relation := range relations {
		if parts := strings.Fields(relation); len(parts) == 3 {
			doc.Relations = append(doc.Relations, data.Relation{Label: parts[0], Head: parts[1], Tail: parts[2]})
		}
	}
	return doc
}

func fixture(name string) []data.Document {
	return must(corpus.Collect(corpus.Read([]input.File{{Path: "testdata/" + name}}, corpus.Auto)))
}

func open(t *testing.T, device *engine.Device, name string) *Model {
	m := must(Open(device, "testdata/"+name, ""))
	t.Cleanup(m.Close)
	return m
}

// base returns a small encoder with random weights and no dropout, or nil for the CNN.
func base(t *testing.T, arch string) *bert.Checkpoint {
	if arch == piecewiseArch {
		return nil
	}
	saved := must(bert.Open("testdata/encoder", ""))
	if err := saved.Close(); err != nil {
		t.Fatal(err)
	}
	saved.Config.Dropout, saved.Config.AttentionDropout = 0, 0
	return bert.Random(saved.Config, saved.Tokenizer)
}

// fitted trains a model that is scored on its training data.
func fitted(t *testing.T, device *engine.Device, arch string, docs []data.Document, o Options) *Model {
	t.Helper()
	m, err := Train(t.Context(), device, base(t, arch), docs, docs, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

func predict(t *testing.T, m *Model, c Choices, docs ...data.Document) []data.Document {
	return must(corpus.Collect(m.Predict(t.Context(), corpus.Of(docs...), c, progress.Reporter{})))
}

func located(doc data.Document) *passage { return must(readLabelled(doc, false)).passage }

func idsOf(pairs []*pair) (ids string) {
	for _, p := range pairs {
		ids += fmt.Sprint(p.first.ID, p.second.ID, " ")
	}
	return strings.TrimSpace(ids)
}
