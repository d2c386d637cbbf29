package sensor

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/medley/medley/data/score"
)

// classesOf returns the labels in order, each row's place among them, and each class's rows.
func classesOf(rows []Row) (labels []string, classOf []int, counts []float64) {
	places := map[string]int{}
	for _, row := range rows {
		places[row.Label] = 0
	}
	labels = slices.SortedFunc(maps.Keys(places), score.CompareLabels)
	for k, label := range labels {
		places[label] = k
	}
	counts = make([]float64, len(labels))
	for _, row := range rows {
		classOf = append(classOf, places[row.Label])
		counts[places[row.Label]]++
	}
	return labels, classOf, counts
}

// split gives each row one of the parts. A group stays whole, and goes where its classes are
// scarcest, so that every class is spread as evenly as the groups allow.
func split(rows []Row, random *rand.Rand) (partOf []int) {
	_, classOf, counts := classesOf(rows)
	var groups [][]int
	places := map[string]int{}
	for i, row := range rows {
		place, known := places[row.Group]
		if !known || row.Group == "" {
			place, groups = len(groups), append(groups, nil)
			places[row.Group] = place
		}
		groups[place] = append(groups[place], i)
	}
	random.Shuffle(len(groups), func(a, b int) { groups[a], groups[b] = groups[b], groups[a] })
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	partOf = make([]int, len(rows))
	held, sizes := make([][parts]float64, len(counts)), [parts]int{}
	for _, group := range groups {
		var crowding [parts]float64
		best := parts - 1 // part 0, which gives the scores, is the last to take a class's only rows
		for p := parts - 1; p >= 0; p-- {
			for _, i := range group {
				crowding[p] += held[classOf[i]][p] / (counts[classOf[i]] * counts[classOf[i]])
			}
			if cmp.Or(cmp.Compare(crowding[p], crowding[best]), cmp.Compare(sizes[p], sizes[best])) < 0 {
				best = p
			}
		}
		for _, i := range group {
			partOf[i] = best
			held[classOf[i]][best]++
		}
		sizes[best] += len(group)
	}
	return partOf
}

// thin returns at most about limit rows. It draws them from the largest classes, and keeps the others whole.
func thin(rows []Row, limit int, random *rand.Rand) (kept []Row) {
	if len(rows) <= limit {
		return rows
	}
	_, classOf, counts := classesOf(rows)
	quota, left := 0.0, float64(limit)
	for k, count := range slices.Sorted(slices.Values(counts)) {
		quota = left / float64(len(counts)-k)
		if left -= count; count > quota {
			break
		}
	}
	for i, row := range rows {
		if random.Float64()*counts[classOf[i]] < quota {
			kept = append(kept, row)
		}
	}
	return kept
}
