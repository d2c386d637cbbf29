package cpu

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

// contrast finds a slot's loss and the gradients of its places. For TransR, projected holds the
// places' projections, and the gradients are along those; for TransH it is space for them.
func (s *stepper) contrast(slot int, projected, space []float32) {
	width, relation, first := s.weights.cols, int(s.relations[slot]), s.firstRow(slot)
	drawn, shift := s.drawn[slot*s.places:][:s.places], s.weights.row(s.MoveRow(relation))
	aims := [2][]float32{space[:width], space[width : 2*width]} // where the tail and the head should be
	space = space[2*width:]
	distances, weights, along := space[:s.places], space[s.places:2*s.places], space[2*s.places:3*s.places]
	entity := func(p int) []float32 { return s.weights.row(int(max(drawn[p], 0) / 2)) }
	seen := func(p int) []float32 {
		if s.Projection == kernels.Unprojected {
			return entity(p)
		}
		return projected[p*width:][:width]
	}
	var normal []float32
	if s.Projection == kernels.OntoPlane {
		normal = s.weights.row(s.ProjectionRow(relation))
	}
	for p, place := range drawn {
		if s.Projection != kernels.ByMatrix {
			if e := s.entity(slot*s.places + p); normal != nil {
				along[p] = s.flatten(seen(p), e, normal)
			}
		}
		switch {
		case p == 0:
			s.simd.Add(aims[0], seen(0), shift)
			continue
		case p == 1:
			copy(aims[1], seen(1))
			s.simd.Axpy(aims[1], shift, -1)
		case place < 0:
			distances[p] = float32(math.Inf(1))
			continue
		}
		distances[p] = s.distance(s.norm.Gaps(aims[place&1], seen(p)))
	}
	var total float32
	if s.losses[slot], total = s.weigh(weights[1:], distances[1:]); total == 0 {
		return
	}

	own := s.waveSlots*s.places + slot%s.waveSlots*2
	ends, dShift, dNormal := [2][]float32{s.gradients.row(first), s.gradients.row(first + 1)}, s.gradients.row(own), s.gradients.row(own+1)
	push := func(dst []float32, p int, weight float32) {
		if s.Euclidean {
			weight /= max(distances[p], 1e-30)
		}
		s.norm.Push(dst, ends[drawn[p]&1], aims[drawn[p]&1], seen(p), weight)
	}
	clear(s.gradients.data[first*width:][:2*width])
	for p := 2; p < s.places; p++ {
		if weights[p] != 0 {
			push(s.gradients.row(first+p), p, weights[p])
		}
	}
	pull := space[3*s.places:][:width]
	push(pull, 1, -total)
	copy(dShift, ends[0])
	s.simd.Axpy(dShift, ends[1], -1)
	s.simd.Add(ends[1], ends[1], pull)

	if s.targets[own] = int32(s.MoveRow(relation)); normal != nil {
		s.targets[own+1] = int32(s.ProjectionRow(relation))
		clear(dNormal)
	}
	for p, place := range drawn {
		if p >= 2 && weights[p] == 0 {
			continue
		}
		if s.targets[first+p] = place / 2; normal != nil {
			g := s.gradients.row(first + p)
			s.simd.Axpy(dNormal, g, -along[p])
			s.simd.Axpy(dNormal, entity(p), -s.flatten(g, g, normal))
		}
	}
}

// weigh takes the triple's distance and then its negatives'. It sets each negative's weight, the
// slope of the loss along its violation, and returns the loss and the sum of the weights.
func (s *stepper) weigh(weights, distances []float32) (loss, total float32) {
	bar, share := s.Margin+distances[0], 1/float32(len(weights)-1)
	weights[0] = 0
	for k := 1; k < len(weights); k++ {
		weights[k] = max(bar-distances[k], -1e30)
	}
	if s.Sharpness == 0 {
		for k, violation := range weights {
			if weights[k] = 0; violation > 0 {
				weights[k], loss, total = share, loss+share*violation, total+share
			}
		}
		return loss, total
	}
	top := slices.Max(weights)
	s.simd.Softmax(weights, s.Sharpness)
	loss = top - float32(math.Log(float64(slices.Max(weights))))/s.Sharpness
	for k := 1; k < len(weights); k++ {
		if weights[k] < kernels.NegligibleWeight {
			weights[k] = 0
		}
		total += weights[k]
	}
	return loss, total
}
