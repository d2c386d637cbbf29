// Package demo trains a CNN-GRU-CRF on a built-in corpus, and tags a note with it.
// It shows the engine at work with nothing to download; the model is of no use beyond that.
package demo

import (
	"context"
	_ "embed"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/assertion"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/ner"
	"github.com/medley/medley/progress"
)

//go:embed corpus.txt
var corpus string

// note has none of the corpus's sentences.
const note = `A 64 year old man with chronic kidney disease and atrial fibrillation
reports dizziness but denies chest pain. His mother has asthma. He takes
apixaban 5 mg twice daily. We will stop metformin and start insulin 10 units.`

var markup = regexp.MustCompile(`\[(.+?)\|(\w+)\]`)

// Run trains the model and returns the tagged note.
func Run(ctx context.Context, device *engine.Device, report progress.Reporter) (data.Document, error) {
	const copies, devEvery = 20, 9
	var lines, devLines []string
	for line := range strings.Lines(corpus) {
		if !strings.HasPrefix(line, "#") {
			if lines = append(lines, strings.TrimSpace(line)); len(lines)%devEvery == 0 {
				devLines = append(devLines, lines[len(lines)-1])
			}
		}
	}
	report.Notef("training a CNN-GRU-CRF on %d made-up sentences, written and labelled by a language model", len(lines))
	v := newVariations(lines)
	lines = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(devLines, line) })

	model, err := ner.Train(ctx, device, nil, v.documents(lines, copies), v.documents(devLines, copies), ner.Options{Epochs: 8, Report: report})
	if model != nil {
		defer model.Close()
	}
	if err != nil {
		return data.Document{}, err
	}
	entities, err := model.Tag(ctx, note)
	tagged := data.Document{Text: note, Entities: entities}
	assertion.Default().Apply(&tagged)
	return tagged, err
}

// variations stretches a small corpus, by swapping each entity for another with its label.
type variations struct {
	mentions map[string][]string
	random   *rand.Rand
}

func newVariations(lines []string) variations {
	v := variations{map[string][]string{}, rand.New(rand.NewPCG(1, 1))}
	for _, match := range markup.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		v.mentions[match[2]] = append(v.mentions[match[2]], match[1])
	}
	return v
}

// documents are each two sentences long, so that entities turn up in all positions.
// The corpus is ASCII, so bytes count code points.
func (v variations) documents(lines []string, copies int) (docs []data.Document) {
	for _, line := range slices.Repeat(lines, copies) {
		line += " " + lines[v.random.IntN(len(lines))]
		var doc data.Document
		end := 0
		for _, match := range markup.FindAllStringSubmatchIndex(line, -1) {
			label := line[match[4]:match[5]]
			mention := v.mentions[label][v.random.IntN(len(v.mentions[label]))]
			doc.Text += line[end:match[0]] + mention
			doc.Entities = append(doc.Entities, data.Entity{Label: label, Spans: []data.Span{{len(doc.Text) - len(mention), len(doc.Text)}}})
			end = match[1]
		}
		doc.Text += line[end:]
		docs = append(docs, doc)
	}
	return docs
}
