package ner

import (
	"math"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/tags"
)

// viterbi returns the likeliest tags in which every I continues an entity of its own label.
// Tag 0 is O, and the rest come in pairs: B, then I. Those are the only constraints, so an O or a B
// always follows the best path so far, and time is linear in the number of tags.
func viterbi(rows [][]float32) []int {
	if len(rows) == 0 {
		return nil
	}
	count := len(rows[0])
	isInside := func(tag int) bool { return tag > 0 && tag%2 == 0 }
	best, came := make([]float64, count), make([]int32, len(rows)*count)
	for tag := 1; tag < count; tag++ {
		best[tag] = math.Inf(-1)
	}
	for i, row := range rows {
		leader := argmax(best)
		leading := best[leader]
		for tag := count - 1; tag >= 0; tag-- { // backwards, so that an I reads the old score of its B
			from, score := leader, leading
			if isInside(tag) {
				from = tag - 1 + argmax(best[tag-1:tag+1])
				score = best[from]
			}
			best[tag], came[i*count+tag] = score+float64(row[tag]), int32(from)
		}
	}
	path := make([]int, len(rows))
	for i, tag := len(rows)-1, argmax(best); i >= 0; i-- {
		path[i], tag = tag, int(came[i*count+tag])
	}
	return path
}

func argmax[T float32 | float64](x []T) int {
	top := 0
	for i, v := range x {
		if v > x[top] {
			top = i
		}
	}
	return top
}

func probability(logits []float32, tag int) float64 {
	var sum float64
	for _, x := range logits {
		sum += math.Exp(float64(x - logits[tag]))
	}
	return 1 / sum
}

// bestTags decodes medley's own models under their constraints. Another model's scheme is unknown,
// and may well open entities with I, so each of its words takes its likeliest tag.
func (m *Model) bestTags(rows [][]float32) []int {
	if m.manifest.Task == Task {
		return viterbi(rows)
	}
	path := make([]int, len(rows))
	for i, row := range rows {
		path[i] = argmax(row)
	}
	return path
}

// entities decodes all of a document's words at once, so an entity can span two windows.
// It reports false if a logit is not finite.
func (m *Model) entities(text string, windows []*window) ([]data.Entity, bool) {
	var words []word
	var rows [][]float32
	for _, w := range windows {
		if slices.ContainsFunc(w.logits, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
			return nil, false
		}
		words, rows = append(words, w.words...), slices.AppendSeq(slices.Grow(rows, len(w.words)), slices.Chunk(w.logits, len(m.tags)))
	}
	path, sequence := m.bestTags(rows), make([]tags.Tag, len(rows))
	for i, tag := range path {
		sequence[i] = m.tags[tag]
	}
	chunks, _ := tags.Lenient.Decode(sequence)
	if chunks == nil {
		return nil, true
	}
	entities, source := make([]data.Entity, len(chunks)), data.NewText(text)
	for n, c := range chunks {
		var mean float64
		for i := c.Start; i < c.End; i++ {
			mean += probability(rows[i], path[i]) / float64(c.End-c.Start)
		}
		span := data.Span{int(words[c.Start].start), int(words[c.End-1].end)}
		entities[n] = data.Entity{
			ID: data.EntityID(n), Label: c.Label, Spans: []data.Span{span}, Text: source.Slice(span.Start(), span.End()),
			Score: float32(max(math.Round(mean*1e4), 1) / 1e4),
		}
	}
	return entities, true
}
