package cpu

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

// linkEntities is how many entities a task projects, and then holds in the cache while every query passes.
const linkEntities = 96

func (r *recorder) RankLinks(op kernels.RankLinks) {
	m, relation, live := r.translation(op.Translation), ints(op.Relation), matrixOf(op.Queries)
	seen, distances, width := m.weights, matrixOf(op.Scratch), op.Weights.Cols
	query := func(q int) []int32 { return ints(op.Queries)[q*kernels.LinkColumns:] }
	entities := func(task int) span { return span{0, m.Entities}.piece(task*linkEntities, linkEntities) }
	tasks := func() int { return ceilDiv(m.Entities, linkEntities) }
	if m.Projection != kernels.Unprojected {
		seen = matrixOf(op.Projected)
		r.parallel(tasks, func(w *worker, task int) { m.project(w, &seen, int(relation[0]), entities(task)) })
	}
	r.partials.reserve(live.rows * width)
	aim := func(q int) []float32 { return r.partials[min(q, live.liveRows()-1)*width:][:width] }
	r.add(func() {
		for q := range live.liveRows() {
			copy(aim(q), seen.row(int(query(q)[kernels.LinkAnchor])))
			r.simd.Axpy(aim(q), m.weights.row(m.MoveRow(int(relation[0]))), float32(1-2*query(q)[kernels.LinkWantsHead]))
		}
	})
	r.pool.reserve(4)
	r.parallel(tasks, func(w *worker, task int) {
		own, sums := entities(task), (*[4]float32)(w.scratch)
		for q := 0; q < live.liveRows(); q += len(sums) {
			a, b, c, d, found := aim(q), aim(q+1), aim(q+2), aim(q+3), sums[:min(len(sums), live.liveRows()-q)]
			for e := own.from; e < own.end(); e++ {
				m.norm.FourGaps(seen.row(e), a, b, c, d, sums)
				for i, sum := range found {
					distances.data[(q+i)*distances.stride+e] = m.distance(sum)
				}
			}
		}
	})
	known, counts, best, nearest, top := ints(op.Known), ints(op.Counts), ints(op.Best), floats(op.Distances), op.Best.Cols
	r.parallel(live.liveRows, func(_ *worker, q int) {
		row, answer := distances.row(q), int(query(q)[kernels.LinkAnswer])
		own := row[answer]
		for _, e := range known[query(q)[kernels.LinkKnownFrom]:query(q)[kernels.LinkKnownTo]] {
			row[e] = float32(math.Inf(1))
		}
		if counts != nil {
			counts[2*q], counts[2*q+1] = countNearer(row, answer, own)
		}
		if best != nil {
			pickNearest(best[q*top:][:top], nearest[q*top:][:top], row)
		}
	})
}

func (m *translation) project(w *worker, seen *matrix, relation int, entities span) {
	if m.Projection == kernels.ByMatrix {
		w.multiply(&product{c: *seen, a: m.weights, b: m.matrix(&m.weights, relation)}, entities, span{0, seen.cols}, seen.cols)
		return
	}
	for e := entities.from; e < entities.end(); e++ {
		m.flatten(seen.row(e), m.weights.row(e), m.weights.row(m.ProjectionRow(relation)))
	}
}

func countNearer(distances []float32, answer int, own float32) (nearer, tied int32) {
	for e, d := range distances {
		if d < own {
			nearer++
		} else if d == own && e != answer {
			tied++
		}
	}
	return nearer, tied
}

func pickNearest(best []int32, nearest, distances []float32) {
	for i := range best {
		best[i], nearest[i] = -1, float32(math.Inf(1))
	}
	for e, d := range distances {
		if d < nearest[len(best)-1] {
			at, _ := slices.BinarySearch(nearest, math.Nextafter32(d, math.MaxFloat32))
			copy(best[at+1:], best[at:])
			copy(nearest[at+1:], nearest[at:])
			best[at], nearest[at] = int32(e), d
		}
	}
	if end := slices.Index(best, -1); end >= 0 {
		clear(nearest[end:])
	}
}
