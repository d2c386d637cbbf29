package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/infer"
	"github.com/medley/medley/models/search"
	"github.com/medley/medley/nn/linalg"
	"github.com/medley/medley/progress"
)

const passageWords = 50

// topicalWords draws words by Zipf's law: half from one ranking, and half from the text's topic's own.
func topicalWords(random *rand.Rand, count, vocabulary int) []int32 {
	const topics = 1000
	ids, shift := make([]int32, count), random.IntN(topics)*(vocabulary/topics)
	for i := range ids {
		ids[i] = int32((int(math.Pow(float64(vocabulary), random.Float64())) + i%2*shift) % vocabulary)
	}
	return ids
}

func timeSearch(ctx context.Context, s *timer) error {
	if err := timeSVD(ctx, s); err != nil {
		return err
	}
	const queryWords = 8
	random, count := rand.New(rand.NewPCG(0, 0)), sized(s, 300, 1_000_000, 1_000_000)
	passage := func(i, words int) data.Document {
		var text []byte
		for n, id := range topicalWords(random, words, sized(s, 1000, 100_000, 100_000)) {
			if text = append(strconv.AppendInt(append(text, 'w'), int64(id), 36), ' '); n%10 == 9 {
				text = append(text, ". "...)
			}
		}
		return data.Document{ID: strconv.Itoa(i), Text: string(text)}
	}
	index, err := search.Build(ctx, s.device, func(yield func(data.Document, error) bool) {
		for i := 0; i < count && yield(passage(i, passageWords), nil); {
			i++
		}
	}, search.Options{})
	if err != nil {
		return err
	}
	defer index.Close()
	queries := make([]data.Document, sized(s, 2, 64, 1024))
	for i := range queries {
		queries[i] = passage(i, queryWords)
	}
	singly := queries[:min(len(queries), 20)]
	err = s.measure(ctx, fmt.Sprintf("search %d one by one", count), float64(len(singly)), "queries/s", func() error {
		for _, query := range singly {
			if _, err := index.Search(ctx, query.Text, 10); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.measure(ctx, fmt.Sprintf("search %d in a batch", count), float64(len(queries)), "queries/s", func() error {
		for _, err := range index.Predict(ctx, infer.Each(queries), 10, progress.Reporter{}) {
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// timeSVD starts and ends on the host, and makes a fixed number of passes, as the peer does.
func timeSVD(ctx context.Context, s *timer) error {
	random, rows, cols := rand.New(rand.NewPCG(0, 0)), sized(s, 100, 50_000, 1_000_000), sized(s, 1000, 20_000, 50_000)
	counts := &terms.Matrix{Cols: cols}
	for range rows {
		counts.AppendCounts(topicalWords(random, passageWords, cols))
	}
	return s.measure(ctx, fmt.Sprintf("svd %dx%d", rows, cols), float64(rows), "rows/s", func() error {
		_, err := linalg.TruncatedSVD(ctx, s.device, counts, linalg.SVDOptions{Rank: sized(s, 8, 128, 128), Iterations: 8, Tolerance: -1})
		return err
	})
}
