// Command dump prints what scripts/parity.py compares, as a JSON line for each input document:
//
//	dump tokens|logits FOLDER CASING < documents.jsonl
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/medley/medley"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/engine"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, folder, casing := context.Background(), os.Args[2], os.Args[3]
	tokenizer := must(wordpiece.Load(folder, wordpiece.Casing(casing)))
	describe := func(text string) any {
		tokens := [][3]int32{}
		for _, t := range tokenizer.Append(nil, text) {
			tokens = append(tokens, [3]int32{t.ID, t.Start, t.End})
		}
		return tokens
	}
	if os.Args[1] == "logits" {
		model := must(medley.Load(ctx, folder, medley.Options{Casing: casing, Engine: engine.Options{Precision: "fp32"}}))
		describe = func(text string) any { return must(model.Tagger().WordLogits(ctx, text)) }
	}
	for doc, err := range corpus.Read([]input.File{{Path: input.Stdin}}, corpus.JSONL) {
		must(0, json.NewEncoder(os.Stdout).Encode(describe(must(doc, err).Text)))
	}
}
