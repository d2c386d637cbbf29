package cluster

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	smallShare = 0.25 // of the size that could be expected, below which a cluster is suspect
	farFactor  = 3    // times the median squared distance, beyond which a row is suspect
	leastScore = 0.01
)

// Reliability returns a weight for each row, given its class, a number from 0. The result must have
// memberships. A weight is the product of three factors between 0 and 1, of which the first and last
// are averaged over the row's memberships:
//
//	size      (rows in the cluster / (E / 4))^2, where E is the mean size of a cluster or, if that is less, the size of the row's class
//	distance  3 D / the row's squared distance to its centre, where D is the median of those in its class, or in all if that is more
//	label     (p / the greatest p)^(1 - H), where p is the share of the row's class in the cluster, counting classes
//	          as equally large, and H is the entropy of those shares over its greatest possible value
//
// So a row counts for less if it is isolated, far out, or at odds with an otherwise pure cluster.
// Weights are then scaled to a mean of 1 in each class: they rank a class's rows, and never the classes.
func (r *Result) Reliability(classOf []int) []float64 {
	classes := slices.Max(classOf) + 1
	distances, all := make([][]float32, classes), slices.Clone(r.Distances)
	for i, class := range classOf {
		distances[class] = append(distances[class], r.Distances[i])
	}
	typical, overall := make([]float64, classes), median(all)
	for class, own := range distances {
		typical[class] = max(median(own), overall)
	}
	trust := r.trust(classOf, classes)
	weights, sums := make([]float64, len(classOf)), make([]float64, classes)
	for i, class := range classOf {
		for j, u := range r.Memberships[i*r.Clusters:][:r.Clusters] {
			weights[i] += float64(u) * trust[j][class]
		}
		if d, far := float64(r.Distances[i]), farFactor*typical[class]; d > far && far > 0 {
			weights[i] *= far / d
		}
		weights[i] = max(weights[i], leastScore)
		sums[class] += weights[i]
	}
	for i, class := range classOf {
		weights[i] *= float64(len(distances[class])) / sums[class]
	}
	return weights
}

// trust returns the size factor times the label factor, for each cluster and class.
func (r *Result) trust(classOf []int, classes int) [][]float64 {
	counts, trust := make([]float64, classes), make([][]float64, r.Clusters)
	for _, class := range classOf {
		counts[class]++
	}
	for j := range trust {
		shares, size := make([]float64, classes), 0.0
		for i, class := range classOf {
			u := float64(r.Memberships[i*r.Clusters+j])
			shares[class], size = shares[class]+u/counts[class], size+u
		}
		if trust[j] = shares; size == 0 {
			continue
		}
		floats.Scale(1/floats.Sum(shares), shares)
		purity, top := max(1-stat.Entropy(shares)/math.Log(float64(max(classes, 2))), 0), slices.Max(shares)
		for class, share := range shares {
			fill := min(size/(smallShare*min(float64(len(classOf))/float64(r.Clusters), counts[class])), 1)
			trust[j][class] = fill * fill * math.Pow(share/top, purity)
		}
	}
	return trust
}

// median sorts its argument.
func median(values []float32) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return float64(values[len(values)/2])
}
