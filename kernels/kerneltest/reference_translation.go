package kerneltest

import (
	"cmp"
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

func (r reference) tripleDistance(m kernels.Translation, triple [3]int) (sum float64) {
	seen := func(entity int) []float64 {
		e, first := r.row(m.Weights, entity), m.ProjectionRow(triple[1])
		return tabulate(len(e), func(j int) (x float64) {
			switch m.Projection {
			case kernels.OntoPlane:
				return e[j] - dot(e, r.row(m.Weights, first))*r.row(m.Weights, first)[j]
			case kernels.ByMatrix:
				for k := range e {
					x += e[k] * r.values[m.Weights.Buffer][(first+k)*len(e)+j]
				}
				return x
			}
			return e[j]
		})
	}
	head, tail, power := seen(triple[0]), seen(triple[2]), map[bool]float64{false: 1, true: 2}[m.Euclidean]
	for j, move := range r.row(m.Weights, m.MoveRow(triple[1])) {
		sum += math.Pow(math.Abs(head[j]+move-tail[j]), power)
	}
	return math.Pow(sum, 1/power)
}

// addDistanceSlopes adds weight times the gradient of a triple's distance to g, laid out as the weights.
func (r reference) addDistanceSlopes(g []float64, m kernels.Translation, triple [3]int, weight float64) {
	width, first := m.Weights.Cols, m.ProjectionRow(triple[1])
	apart := tabulate(width, func(j int) float64 { return r.row(m.Weights, triple[0])[j] - r.row(m.Weights, triple[2])[j] })
	// Every projection is a matrix.
	matrix := tabulate(width*width, func(i int) float64 {
		identity := float64(1 - min(i%(width+1), 1))
		switch m.Projection {
		case kernels.OntoPlane:
			return identity - r.row(m.Weights, first)[i/width]*r.row(m.Weights, first)[i%width]
		case kernels.ByMatrix:
			return r.row(m.Weights, first+i/width)[i%width]
		}
		return identity
	})
	distance := r.tripleDistance(m, triple)
	for j, gap := range r.row(m.Weights, m.MoveRow(triple[1])) {
		for k := range width {
			gap += apart[k] * matrix[k*width+j]
		}
		slope := weight * float64(cmp.Compare(gap, 0))
		if m.Euclidean {
			slope = weight * gap / distance
		}
		g[m.MoveRow(triple[1])*width+j] += slope
		for k := range width {
			g[triple[0]*width+k] += slope * matrix[k*width+j]
			g[triple[2]*width+k] -= slope * matrix[k*width+j]
			switch m.Projection {
			case kernels.OntoPlane:
				g[first*width+k] -= slope * apart[k] * r.row(m.Weights, first)[j]
				g[first*width+j] -= slope * apart[k] * r.row(m.Weights, first)[k]
			case kernels.ByMatrix:
				g[(first+k)*width+j] += slope * apart[k]
			}
		}
	}
}

// drawnTriples returns a slot's triple, and then the negatives that are not known.
func (r reference) drawnTriples(op kernels.TranslationStep, slot int) [][3]int {
	clock := &[3]uint32{uint32(r.integer(op.Clock, 0)), uint32(r.integer(op.Clock, 1)), uint32(r.integer(op.Clock, 2))}
	at := 3 * kernels.TripleOfSlot(clock, slot, op.Losses.Rows, op.Triples.Rows)
	triples := [][3]int{{r.integer(op.Triples, at), r.integer(op.Triples, at+1), r.integer(op.Triples, at+2)}}
	for k := range op.Negatives {
		entity, side := kernels.Corruption(kernels.CorruptionKey(clock, slot/kernels.GroupSlots(op.Negatives)), k, op.Entities)
		t := triples[0]
		t[2-2*side] = int(entity)
		if word, bits := kernels.KnownBits(int32(t[0]), int32(t[1]), int32(t[2]), op.Known.Cols); uint32(r.integer(op.Known, word))&bits != bits {
			triples = append(triples, t)
		}
	}
	return triples
}

func (r reference) TranslationStep(op kernels.TranslationStep) {
	g, touched, sharpness := make([]float64, op.Weights.Len()), map[int]bool{}, float64(op.Sharpness)
	for slot := range op.Losses.Rows {
		triples, loss, partition := r.drawnTriples(op, slot), 0.0, 1.0
		violations := tabulate(len(triples)-1, func(k int) float64 {
			return float64(op.Margin) + r.tripleDistance(op.Translation, triples[0]) - r.tripleDistance(op.Translation, triples[1+k])
		})
		for _, v := range violations {
			loss, partition = loss+max(v, 0)/float64(op.Negatives), partition+math.Exp(sharpness*v)
		}
		for k, v := range violations {
			weight := float64(max(cmp.Compare(v, 0), 0)) / float64(op.Negatives)
			if sharpness > 0 {
				weight, loss = math.Exp(sharpness*v)/partition, math.Log(partition)/sharpness
			}
			if weight >= kernels.NegligibleWeight {
				r.addDistanceSlopes(g, op.Translation, triples[0], weight)
				r.addDistanceSlopes(g, op.Translation, triples[1+k], -weight)
			}
		}
		r.row(op.Losses, slot)[0] = loss
		for _, t := range triples {
			touched[t[0]], touched[t[2]], touched[op.MoveRow(t[1])] = true, true, true
			for i := range op.ProjectionRows() {
				touched[op.ProjectionRow(t[1])+i] = true
			}
		}
	}
	for row := range touched {
		r.sparseAdam(op, row, g[row*op.Weights.Cols:][:op.Weights.Cols])
	}
}

func (r reference) sparseAdam(op kernels.TranslationStep, row int, g []float64) {
	w, mean, variance, rate := r.row(op.Weights, row), r.row(op.Mean, row), r.row(op.Variance, row), r.row(op.Rate, 0)[0]
	projects, along := row >= op.ProjectionRow(0), 0.0
	unit := row < op.Entities || projects && op.Projection == kernels.OntoPlane
	if unit {
		along = dot(g, w)
	} else if projects {
		rate *= float64(op.MatrixRate)
	}
	for j := range w {
		slope := g[j] - along*w[j]
		mean[j] = kernels.SparseBeta1*mean[j] + (1-kernels.SparseBeta1)*slope
		variance[j] = kernels.SparseBeta2*variance[j] + (1-kernels.SparseBeta2)*slope*slope
		w[j] -= rate * mean[j] / (math.Sqrt(variance[j]) + kernels.SparseEpsilon)
	}
	if length := math.Sqrt(dot(w, w)); unit {
		copy(w, tabulate(len(w), func(j int) float64 { return w[j] / length }))
	}
}

func (r reference) RankLinks(op kernels.RankLinks) {
	for q := range r.live(op.Queries) {
		query := r.row(op.Queries, q)
		distances := tabulate(op.Entities, func(e int) float64 {
			triple := [3]int{int(query[kernels.LinkAnchor]), r.integer(op.Relation, 0), e}
			if query[kernels.LinkWantsHead] == 1 {
				triple[0], triple[2] = triple[2], triple[0]
			}
			return r.tripleDistance(op.Translation, triple)
		})
		var candidates []int
		counts, answer := make([]float64, 3), int(query[kernels.LinkAnswer])
		for e, d := range distances {
			if !slices.Contains(r.values[op.Known.Buffer][int(query[kernels.LinkKnownFrom]):int(query[kernels.LinkKnownTo])], float64(e)) {
				if candidates = append(candidates, e); e != answer {
					counts[1+cmp.Compare(d, distances[answer])]++
				}
			}
		}
		copy(r.row(op.Counts, q), counts)
		slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
		for i := range op.Best.Cols {
			if r.row(op.Best, q)[i], r.row(op.Distances, q)[i] = -1, 0; i < len(candidates) {
				r.row(op.Best, q)[i], r.row(op.Distances, q)[i] = float64(candidates[i]), distances[candidates[i]]
			}
		}
	}
}
