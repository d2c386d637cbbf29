// Package view draws annotated documents, or part of a graph, as one HTML page that needs no network.
//
// The documents travel in the page as JSON, and its script shows a few at a time. The script sets
// only text, never markup, and the page's security policy allows nothing but that script and its style.
package view

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"unicode/utf8"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/score"
)

// What a page may hold, so that a browser stays quick. Gold documents have the same limits again.
const (
	MaxDocuments  = 20_000
	MaxCharacters = 20_000_000
	MaxEntities   = 500_000

	MaxDocumentCharacters = 500_000
	MaxDocumentEntities   = 20_000
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed draw.js
	drawing string
	//go:embed page.js
	controls string

	script       = drawing + controls
	pageTemplate = template.Must(template.New("page").Parse(markup))
)

// Policy returns the page's content security policy. The page carries it, and a server should also
// send it as a header.
func Policy() string {
	return lockedDown + "script-src " + hashSource(script) + "; style-src " + hashSource(style)
}

const lockedDown = "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Page is a page that is ready to be written.
type Page struct {
	title     string
	documents []document
	scores    *score.Entities // nil without gold
}

// New lays out the documents, against the gold ones if that stream is not nil. Each document must
// then have a gold one with the same text, and each gold one a document. Entities must be in the
// form that [data.Text.Mend] gives, as those of every reader and model are.
func New(title string, documents, gold corpus.Stream) (*Page, error) {
	docs, err := collect(documents)
	if err != nil {
		return nil, err
	}
	page := &Page{title: title, documents: make([]document, len(docs))}
	if gold == nil {
		for i, doc := range docs {
			page.documents[i] = describe(doc)
		}
		return page, nil
	}
	answers, err := collect(gold)
	if err == nil {
		answers, err = pairDocuments(docs, answers)
	}
	if err != nil {
		return nil, err
	}
	page.scores = score.NewEntities()
	judgeRelations := hasRelations(docs) && hasRelations(answers)
	for i, doc := range docs {
		page.scores.Add(answers[i].Entities, doc.Entities)
		page.documents[i] = compare(doc, answers[i], judgeRelations)
	}
	if page.scores.Gold == 0 {
		return nil, errors.New("the gold documents have no entities to compare with")
	}
	return page, nil
}

// collect stops reading as soon as a limit is passed.
func collect(stream corpus.Stream) ([]data.Document, error) {
	var docs []data.Document
	var characters, entities int
	for doc, err := range stream {
		if err != nil {
			return nil, err
		}
		length := utf8.RuneCountInString(doc.Text)
		docs, characters, entities = append(docs, doc), characters+length, entities+len(doc.Entities)
		for _, limit := range []struct {
			count, most int
			what        string
		}{
			{len(docs), MaxDocuments, "documents"}, {characters, MaxCharacters, "characters"}, {entities, MaxEntities, "entities"},
			{length, MaxDocumentCharacters, "characters in one document"}, {len(doc.Entities), MaxDocumentEntities, "entities in one document"},
			{len(doc.Relations), MaxDocumentEntities, "relations in one document"},
		} {
			if limit.count > limit.most {
				return nil, fmt.Errorf("%v: a page holds at most %d %s; view a part of the input", doc.Source, limit.most, limit.what)
			}
		}
	}
	return docs, nil
}

// Write writes the page's HTML.
func (p *Page) Write(w io.Writer) error {
	return pageTemplate.Execute(w, map[string]any{
		"Title": p.title, "Documents": p.documents, "Scores": p.scores,
		"Policy": Policy(), "Style": template.CSS(style), "Script": template.JS(script), //nolint:gosec // both are embedded files
	})
}
