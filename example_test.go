package medley_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/medley/medley"
)

// Train a tagger from files, and score it. A real base would be a name such as
// "google-bert/bert-base-cased", and would need no learning rate.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	out := filepath.Join(dir, "model")

	err := medley.Train(ctx, medley.TrainOptions{
		Task: "ner", Data: []string{"models/ner/testdata/train.tsv"}, Out: out,
		Tagger: medley.TaggerOptions{Base: "models/ner/testdata/ernie3", Epochs: 8, LearningRate: 0.02},
	})
	if err != nil {
		log.Panic(err)
	}
	model, err := medley.Load(ctx, out, medley.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer model.Close() //nolint:errcheck // nothing is left to write

	scores, err := model.Evaluate(ctx, medley.EvaluateOptions{Gold: []string{"models/ner/testdata/test.tsv"}})
	if err != nil {
		log.Panic(err)
	}
	_ = scores.WriteTable(os.Stdout)
	// Output:
	// label    precision  recall  strict F1  gold  predicted
	// Disease  1.0000     1.0000  1.0000     46    46
	// Drug     1.0000     1.0000  1.0000     59    59
	// (micro)  1.0000     1.0000  1.0000     105   105
	// (macro)                     1.0000
}

func ExampleModel_Tagger() {
	ctx := context.Background()
	model, err := medley.Load(ctx, "models/ner/testdata/trained", medley.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer model.Close() //nolint:errcheck // nothing is left to write

	entities, err := model.Tagger().Tag(ctx, "Start empagliflozin for chronic kidney disease.")
	if err != nil {
		log.Panic(err)
	}
	for _, e := range entities {
		fmt.Println(e.Label, e.Spans, e.Text)
	}
	// Output:
	// Drug [[6 19]] empagliflozin
	// Disease [[24 46]] chronic kidney disease
}
