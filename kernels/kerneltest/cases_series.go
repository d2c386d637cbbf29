package kerneltest

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

func seriesCases() []Case {
	cases := []Case{
		summaryCase(1, 1, 1), summaryCase(11, 37, 7), summaryCase(3, 206, 5),
		filterCase(1, 1, 1, 1), filterCase(9, 1, 96, 5), filterCase(2, 3, 53, 4), filterCase(2, 7, 7, 3),
	}
	for _, m := range []float32{1, 2, 1.5} {
		cases = append(cases, clusterCase(1, 1, 1, m, true), clusterCase(801, 5, 3, m, false), clusterCase(45, 37, 70, m, true))
	}
	return cases
}

func summaryCase(rows, length, bands int) Case {
	return Case{fmt.Sprintf("Summarize %d x %d in %d bands", rows, length, bands), func(t *trial) {
		t.float32Only = true
		forward(t, kernels.Recorder.Summarize, kernels.Summarize{
			X:          t.add("X", input, kernels.F32, all(rows), length, t.normal(1, 2)),
			Centred:    t.output("Centred", kernels.F32, all(rows), length),
			Statistics: t.output("Statistics", kernels.F32, all(rows), kernels.SeriesStatistics),
			Bands:      t.output("Bands", kernels.F32, all(rows), bands),
			Scratch:    t.add("Scratch", private, kernels.F32, all(rows), 2*length, nil),
		})
	}}
}

// filterCase has whole numbers, so that rounding cannot move a response across zero.
func filterCase(rows, channels, length, groups int) Case {
	return Case{fmt.Sprintf("FilterShares %d x %d x %d in %d groups", rows, channels, length, groups), func(t *trial) {
		t.float32Only = true
		whole := func(int) float64 { return float64(t.random.IntN(9) - 4) }
		width := min(channels, kernels.MaxGroupChannels)
		var table []int
		for g := range groups {
			from := g % 2 * t.random.IntN(length)
			table = append(table, min(1+g*g*g, length), from, length-g%2*t.random.IntN(length-from))
			table = append(table, t.random.Perm(channels)[:width]...)
		}
		forward(t, kernels.Recorder.FilterShares, kernels.FilterShares{
			Out:    t.output("Out", kernels.F32, all(rows), groups*kernels.GroupFilters),
			X:      t.add("X", input, kernels.F32, all(rows), channels*length, whole),
			Groups: t.add("Groups", input, kernels.I32, all(groups), kernels.GroupChannels+width, func(i int) float64 { return float64(table[i]) }),
			Taps:   t.add("Taps", input, kernels.F32, all(groups*width*kernels.FilterTaps), kernels.GroupFilters, whole),
			Bias:   t.add("Bias", input, kernels.F32, all(groups), kernels.GroupFilters, whole),
			Length: length,
		})
	}}
}

// clusterCase has whole numbers too, which gives ties, and its first row lies on the first centre.
func clusterCase(rows, cols, clusters int, fuzziness float32, memberships bool) Case {
	return Case{fmt.Sprintf("ClusterPass %d x %d to %d, fuzziness %v", rows, cols, clusters, fuzziness), func(t *trial) {
		t.float32Only = true
		x := tabulate(rows*cols, func(int) float64 { return float64(t.random.IntN(7) - 3) })
		centres := tabulate(clusters*cols, func(int) float64 { return float64(t.random.IntN(5) - 2) })
		copy(x, centres[:cols])
		op := kernels.ClusterPass{
			X:         t.add("X", input, kernels.F32, all(rows), cols, func(i int) float64 { return x[i] }),
			Centres:   t.add("Centres", input, kernels.F32, all(clusters), cols, func(i int) float64 { return centres[i] }),
			Norms:     t.add("Norms", input, kernels.F32, all(1), clusters, func(j int) float64 { return dot(centres[j*cols:][:cols], centres[j*cols:]) }),
			Sums:      t.output("Sums", kernels.F32, all(clusters), cols),
			Masses:    t.output("Masses", kernels.F32, all(1), clusters),
			Objective: t.output("Objective", kernels.F32, all(1), 1),
			Nearest:   t.output("Nearest", kernels.I32, all(rows), 1),
			Distances: t.output("Distances", kernels.F32, all(rows), 1),
			Scratch:   t.add("Scratch", private, kernels.F32, all(rows), clusters, nil),
			Fuzziness: fuzziness,
		}
		if memberships {
			op.Memberships = t.output("Memberships", kernels.F32, all(rows), clusters)
		}
		forward(t, kernels.Recorder.ClusterPass, op)
	}}
}
