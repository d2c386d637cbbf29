package bench

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/models/lda"
)

// timeLDA starts from counts on the host and ends with a model, and learns alpha as the peer does.
// The documents are the lines of the text file, already cut into words, or made-up ones.
func timeLDA(ctx context.Context, s *timer) error {
	const topics = 100
	copies, sweeps := sized(s, 1, 50, 50), sized(s, 2, 200, 200)
	documents, err := s.topicDocuments()
	if err != nil {
		return err
	}
	counts, tokens := &terms.Matrix{}, 0
	for range copies {
		for _, ids := range documents[:sized(s, min(len(documents), 20), len(documents), len(documents))] {
			counts.AppendCounts(ids)
			tokens += len(ids)
		}
	}
	fit := func() error {
		model, err := lda.Fit(ctx, s.device, counts, lda.Options{Settings: lda.Settings{Topics: topics, Sweeps: sweeps}})
		if err == nil {
			model.Close()
		}
		return err
	}
	const name, unit = "lda 100 topics", "tokens/s"
	if sized(s, true, false, true) {
		return s.measure(ctx, name, float64(tokens*sweeps), unit, fit)
	}
	start := time.Now() // one run is long enough on a CPU
	if err = fit(); err == nil {
		s.emit(Result{name, float64(tokens*sweeps) / time.Since(start).Seconds(), unit})
	}
	return err
}

func (s *timer) topicDocuments() (documents [][]int32, err error) {
	if s.Text == "" {
		return madeUpAbstracts(), nil
	}
	text, err := os.ReadFile(s.Text)
	ids := map[string]int32{}
	for line := range strings.Lines(string(text)) {
		var document []int32
		for word := range strings.FieldsSeq(line) {
			if _, met := ids[word]; !met {
				ids[word] = int32(len(ids))
			}
			document = append(document, ids[word])
		}
		documents = append(documents, document)
	}
	return documents, err
}

// madeUpAbstracts has the shape of BC5CDR, as in scripts/peers/lda.py. A word's rank follows Zipf's
// law, in the order of the whole language or of one of the document's three subjects.
func madeUpAbstracts() [][]int32 {
	const count, words, subjects, meanLength = 1500, 12000, 100, 115
	random, documents := rand.New(rand.NewPCG(0, 0)), make([][]int32, count)
	for d := range documents {
		own := [4]int{0, 1 + random.IntN(subjects), 1 + random.IntN(subjects), 1 + random.IntN(subjects)}
		for range max(int(meanLength+45*random.NormFloat64()), 10) {
			rank := int(math.Pow(words, random.Float64())) - 1
			documents[d] = append(documents[d], int32((rank+own[random.IntN(len(own))]*(words/(subjects+1)))%words))
		}
	}
	return documents
}
