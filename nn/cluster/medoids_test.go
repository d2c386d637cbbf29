package cluster

import (
	"slices"
	"testing"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
)

func TestMedoidsAgreeWithBruteForce(t *testing.T) {
	x, _ := blobs(3, [][2]float32{{0, 0}, {4, 0}, {0, 4}}, 40, 25, 30)
	row := func(i int) []float32 { return x[2*i:][:2] }
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		r, medoids, err := Medoids(t.Context(), device, x, 2, Options{Clusters: 3})
		if err != nil {
			t.Fatal(err)
		}
		cost := func(i int) (sum float64) {
			for k, cluster := range r.Nearest {
				if cluster == r.Nearest[i] {
					sum += squaredDistance(row(i), row(k))
				}
			}
			return sum
		}
		for i, own := range r.Nearest {
			if cost(i) < cost(medoids[own]) || !slices.Equal(r.Centres[2*own:][:2], row(medoids[own])) {
				t.Errorf("row %d is not the medoid of row %d's cluster", medoids[own], i)
			}
			for _, medoid := range medoids {
				if squaredDistance(row(i), row(medoid)) < squaredDistance(row(i), row(medoids[own])) {
					t.Errorf("row %d is nearer to %d than to its own medoid", i, medoid)
				}
			}
		}
	})
}

func TestMedoidsOfEqualRows(t *testing.T) {
	r, _, err := Medoids(t.Context(), enginetest.CPU(t), slices.Repeat([]float32{1, 2}, 5), 2, Options{Clusters: 3})
	if err != nil || slices.Max(r.Distances) != 0 {
		t.Errorf("got %+v, %v", r, err)
	}
}
