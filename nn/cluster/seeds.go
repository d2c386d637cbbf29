package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// seedingWork sizes the sample from which the first centres come, in multiplications for one candidate each.
const seedingWork = 8 << 20

// spreadCentres is greedy k-means++ on a sample of the rows: each centre is the best of a few
// candidates, drawn in proportion to their squared distance from the centres so far.
func spreadCentres(x []float32, cols, clusters int, seed uint64) []float32 {
	random, rows := rand.New(rand.NewPCG(seed, 0)), len(x)/cols
	sample := make([][]float32, min(rows, max(16*clusters, seedingWork/(cols*clusters))))
	for i := range sample { // one from each of equal stretches, so that no row is drawn twice
		from, to := i*rows/len(sample), (i+1)*rows/len(sample)
		sample[i] = x[(from+random.IntN(to-from))*cols:][:cols]
	}
	centres := slices.Clone(sample[random.IntN(len(sample))])
	n := len(sample)
	least, trial, kept, running := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	for i, row := range sample {
		least[i] = squaredDistance(row, centres)
	}
	for range clusters - 1 {
		floats.CumSum(running, least)
		var best []float32
		var bestSum float64
		for range 2 + int(math.Log(float64(clusters))) {
			drawn, _ := slices.BinarySearch(running, (1-random.Float64())*running[n-1])
			candidate := sample[min(drawn, n-1)]
			for i, row := range sample {
				trial[i] = min(least[i], squaredDistance(row, candidate))
			}
			if sum := floats.Sum(trial); best == nil || sum < bestSum {
				best, bestSum, trial, kept = candidate, sum, kept, trial
			}
		}
		centres, least, kept = append(centres, best...), kept, least
	}
	return centres
}

func squaredDistance(a, b []float32) (sum float64) {
	b = b[:len(a)]
	for i, v := range a {
		gap := float64(v - b[i])
		sum += gap * gap
	}
	return sum
}
