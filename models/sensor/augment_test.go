package sensor

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/medley/medley/data/table"
	"github.com/medley/medley/engine/enginetest"
)

func TestAnAugmenterSeesOnlyTrainingRowsAndItsRowsAreLearnt(t *testing.T) {
	// Class 1 also holds the middle of the rings, of which the real training rows show nothing.
	centre := plant(func(_ float64, random *rand.Rand) []float64 { return ring(-0.5, random) })
	rows, dev, extra := plant(ring).rows(1, 50), centre.rows(2, 20), centre.rows(3, 40)
	for _, part := range [][]Row{dev, extra} {
		for i := range part {
			part[i].Label = "1"
		}
	}
	var seen []int
	options := Options{Augment: func(_ context.Context, _ Source, _ table.Kind, given []Row) ([]Row, error) {
		seen = append(seen, len(given))
		return extra, nil
	}}
	train := func(dev []Row, options Options) *Scores {
		m, scores, err := Train(t.Context(), enginetest.CPU(t), sourceOf(rows), rows, dev, options)
		if err != nil || m.Priors[1] != 0.5 {
			t.Fatal(m, err)
		}
		m.Close()
		return scores
	}
	if with, without := train(dev, options).Accuracy, train(dev, Options{}).Accuracy; with < 0.9 || without > 0.5 {
		t.Errorf("the accuracy is %.2f with more rows, and %.2f without", with, without)
	}
	if scores := train(nil, options); scores.Rows != 10 || !slices.Equal(seen, []int{50, 50, 40}) {
		t.Errorf("%d rows were scored, and the augmenter saw %v", scores.Rows, seen)
	}
}
