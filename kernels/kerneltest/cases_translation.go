package kerneltest

import (
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

// translationShape is a model's kind and sizes.
type translationShape struct {
	projection                 kernels.Projection
	euclidean                  bool
	entities, relations, width int
}

func translationCases() (cases []Case) {
	hinge := kernels.TranslationSettings{Margin: 0.5, MatrixRate: 1}
	soft := kernels.TranslationSettings{Margin: 0.25, Sharpness: 3, MatrixRate: 0.5}
	for _, p := range []kernels.Projection{kernels.Unprojected, kernels.OntoPlane, kernels.ByMatrix} {
		narrow, wide := translationShape{p, false, 300, 6, 7}, translationShape{p, true, 70, 2, 67}
		cases = append(cases, translationStepCase(narrow, 41, 35, soft), translationStepCase(wide, 9, 1, hinge),
			linksCase(narrow, 66, 70, 5), linksCase(wide, 3, 4, 72))
	}
	// The last batch takes the CPU more than one wave.
	return append(cases, translationStepCase(translationShape{kernels.Unprojected, false, 50, 1, 5}, 9, kernels.MaxNegatives, hinge),
		translationStepCase(translationShape{kernels.OntoPlane, false, 300, 6, 7}, 900, 1, soft))
}

func (t *trial) translation(s translationShape, r role, values func(m kernels.Translation) []float64) kernels.Translation {
	m := kernels.Translation{Weights: kernels.Tensor{Cols: s.width}, Entities: s.entities, Relations: s.relations, Projection: s.projection, Euclidean: s.euclidean}
	weights := values(m)
	m.Weights, t.float32Only = t.add("Weights", r, kernels.F32, all(m.Rows()), s.width, func(i int) float64 { return weights[i] }), true
	return m
}

// translationStepCase leaves out every third relation, and its filter takes a fifth of the negatives for known.
func translationStepCase(s translationShape, batch, negatives int, settings kernels.TranslationSettings) Case {
	return Case{fmt.Sprintf("TranslationStep %v, %d x %d, %v", s, batch, negatives, settings), func(t *trial) {
		m := t.translation(s, result, func(m kernels.Translation) (weights []float64) {
			for range m.Rows() {
				row := tabulate(s.width, t.normal(0, 1))
				weights = append(weights, tabulate(s.width, func(j int) float64 { return row[j] / math.Sqrt(dot(row, row)) })...)
			}
			return weights
		})
		relations := tabulate(batch*5/2, func(int) float64 {
			relation := t.random.IntN(s.relations)
			return float64(relation - relation%3/2)
		})
		slices.Sort(relations)
		rows, clock := all(m.Rows()), []float64{float64(t.random.Int32()), 3, 1}
		op := kernels.TranslationStep{
			Translation: m, Negatives: negatives, TranslationSettings: settings,
			Mean:     t.add("Mean", result, kernels.F32, rows, s.width, t.normal(0, 1)),
			Variance: t.add("Variance", result, kernels.F32, rows, s.width, t.normal(1, 0.1)),
			Sums:     t.add("Sums", input, kernels.F32, rows, s.width, t.normal(0, 0)),
			Losses:   t.output("Losses", kernels.F32, all(batch), 1),
			Triples: t.add("Triples", input, kernels.I32, all(len(relations)), 3, func(i int) float64 {
				return [...]float64{float64(t.random.IntN(s.entities)), relations[i/3]}[i%3%2]
			}),
			Known: t.add("Known", input, kernels.I32, all(1), 16, func(int) float64 { return float64(int32(t.random.Uint32() | 0xf0)) }),
			Clock: t.add("Clock", input, kernels.I32, all(1), 3, func(i int) float64 { return clock[i] }),
			Rate:  t.add("Rate", input, kernels.F32, all(1), 1, t.normal(0.1, 0)),
		}
		op.Drawn = t.add("Drawn", private, kernels.I32, all(1), op.DrawnWords(), nil)
		op.Projected = t.add("Projected", private, kernels.F32, all(batch*(2+negatives)), s.width, nil)
		forward(t, kernels.Recorder.TranslationStep, op)
	}}
}

// linksCase has small whole numbers, which give ties and exact sums.
func linksCase(s translationShape, live, capacity, top int) Case {
	return Case{fmt.Sprintf("RankLinks %v, %d of %d, top %d", s, live, capacity, top), func(t *trial) {
		const known = 40
		m := t.translation(s, input, func(m kernels.Translation) []float64 {
			return tabulate(m.Rows()*s.width, func(int) float64 { return float64(t.random.IntN(3) - 1) })
		})
		queries, limits := t.some(live, capacity), [kernels.LinkColumns]int{s.entities, 2, s.entities, known / 2, known / 2}
		forward(t, kernels.Recorder.RankLinks, kernels.RankLinks{
			Translation: m, Relation: t.ints("Relation", []int{s.relations - 1}), Known: t.ids("Known", all(known), s.entities),
			Queries: t.add("Queries", input, kernels.I32, queries, kernels.LinkColumns, func(i int) float64 {
				column := i % kernels.LinkColumns
				return float64(t.random.IntN(limits[column]) + column/kernels.LinkKnownTo*known/2)
			}),
			Counts: t.output("Counts", kernels.I32, queries, 2), Best: t.output("Best", kernels.I32, queries, top),
			Distances: t.output("Distances", kernels.F32, queries, top),
			Projected: t.add("Projected", private, kernels.F32, all(s.entities), s.width, nil),
			Scratch:   t.add("Scratch", private, kernels.F32, all(capacity), s.entities, nil),
		})
	}}
}
