package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
)

// contrast is one task's work on its worker's scratch.
type contrast struct {
	*stepper
	slotTask
	entities  []int32
	projected matrix    // for TransH and TransR, the task's rows as its relation sees them
	along     []float32 // for TransH, their parts along the normal
	aims      matrix    // for each slot, where its tail and then its head should be
	distances matrix    // for each slot: its own, and then its negatives'
	shares    []float32 // of one slot's loss, laid out as its distances
	four      []float32
}

func (c *contrast) carve(s *stepper, space *floorPlan) (size int) {
	c.projected, c.aims = space.matrix(s.taskRows, s.weights.cols), space.matrix(2*s.taskSlots, s.weights.cols)
	c.distances, c.along, c.shares = space.matrix(s.taskSlots, 1+s.negatives), space.floats(s.taskRows), space.floats(1+s.negatives)
	c.four = space.floats(4)
	return space.size
}

func rowsOf(m *matrix, rows span) matrix { return m.block(rows.from, 0, rows.count, m.cols) }

// score finds the losses of a task's slots, and the gradients of its rows.
func (s *stepper) score(w *worker, index int) {
	c := contrast{stepper: s, slotTask: s.tasks[index]}
	c.carve(s, &floorPlan{space: w.scratch})
	c.entities = s.targets[c.rows.from:c.rows.end()]
	copy(c.entities, s.ends[2*c.slots.from:2*c.slots.end()])
	for i, negative := range s.drawn[c.groups.from*s.negatives : c.groups.end()*s.negatives] {
		c.entities[2*c.slots.count+i] = negative >> 1
	}
	c.projectRows(w)
	c.measure()

	width, gradients := s.weights.cols, rowsOf(&s.gradients, span{c.rows.from, c.rows.count + 2})
	slopes, dMove, dNormal := gradients, gradients.row(c.rows.count), gradients.row(c.rows.count+1)
	if s.Projection == kernels.ByMatrix {
		slopes = rowsOf(&s.slopes, c.rows)
	}
	clear(slopes.data[:c.rows.count*width])
	clear(gradients.data[c.rows.count*width:][:2*width])
	for i := range c.slots.count {
		c.push(i, &slopes, dMove)
	}
	switch s.targets[c.rows.end()], s.targets[c.rows.end()+1] = int32(s.MoveRow(c.relation)), -1; s.Projection {
	case kernels.OntoPlane:
		row := s.ProjectionRow(c.relation)
		s.targets[c.rows.end()+1] = int32(row)
		for i, entity := range c.entities {
			g := gradients.row(i)
			s.simd.Axpy(dNormal, g, -c.along[i])
			s.simd.Axpy(dNormal, s.weights.row(int(entity)), -s.flatten(g, g, s.weights.row(row)))
		}
	case kernels.ByMatrix:
		w.multiplyAll(&product{c: rowsOf(&s.gradients, c.rows), a: slopes, b: s.matrix(&s.weights, c.relation), transposeB: true}, width)
	}
}

func (c *contrast) projectRows(w *worker) {
	first := c.ProjectionRow(c.relation)
	for i, entity := range c.entities {
		if c.Projection == kernels.Unprojected {
			c.simd.Prefetch(c.weights.row(int(entity)))
			continue
		}
		c.simd.Prefetch(c.weights.row(int(c.entities[min(i+rowsAhead, len(c.entities)-1)])))
		if c.Projection == kernels.OntoPlane {
			c.along[i] = c.flatten(c.projected.row(i), c.weights.row(int(entity)), c.weights.row(first))
		} else {
			copy(c.gathered.row(c.rows.from+i), c.weights.row(int(entity)))
		}
	}
	if c.Projection == kernels.ByMatrix {
		w.multiplyAll(&product{c: rowsOf(&c.projected, span{0, c.rows.count}), a: rowsOf(&c.gathered, c.rows), b: c.matrix(&c.weights, c.relation)}, c.weights.cols)
	}
}

// seen returns one of the task's rows as its relation sees it.
func (c *contrast) seen(row int) []float32 {
	if c.Projection == kernels.Unprojected {
		return c.weights.row(int(c.entities[row]))
	}
	return c.projected.row(row)
}

// negativesOf returns the negatives of the task's group g, and the row of the first of them.
func (c *contrast) negativesOf(g int) (drawn []int32, firstRow int) {
	return c.drawn[(c.groups.from+g)*c.negatives:][:c.negatives], 2*c.slots.count + g*c.negatives
}

func (c *contrast) measure() {
	shift, four := c.weights.row(c.MoveRow(c.relation)), (*[4]float32)(c.four)
	for i := range c.slots.count {
		c.simd.Add(c.aims.row(2*i), c.seen(2*i), shift)
		copy(c.aims.row(2*i+1), c.seen(2*i+1))
		c.simd.Axpy(c.aims.row(2*i+1), shift, -1)
		c.distances.row(i)[0] = c.distance(c.norm.Gaps(c.aims.row(2*i), c.seen(2*i+1)))
	}
	for g := range c.groups.count {
		start := (c.groups.from+g)*c.groupSlots - c.slots.from
		from, to := max(start, 0), min(start+c.groupSlots, c.slots.count)
		drawn, firstRow := c.negativesOf(g)
		for i := from; i < to; {
			count := len(four)
			if to-i < count {
				count = 1
			}
			var aims [2][len(four)][]float32
			for n := range 2 * count {
				aims[n%2][n/2] = c.aims.row(2*i + n)
			}
			for k, negative := range drawn {
				if own, e := &aims[negative&1], c.seen(firstRow+k); count == 1 {
					four[0] = c.norm.Gaps(own[0], e)
				} else {
					c.norm.FourGaps(e, own[0], own[1], own[2], own[3], four)
				}
				for n, sum := range four[:count] {
					c.distances.data[(i+n)*c.distances.stride+1+k] = c.distance(sum)
				}
			}
			i += count
		}
	}
}

// push finds the loss of the task's slot i, and adds its gradients along the rows as they are seen.
func (c *contrast) push(i int, slopes *matrix, dMove []float32) {
	slot, distances := c.slots.from+i, c.distances.row(i)
	for k, known := range c.isKnown[slot*c.negatives:][:c.negatives] {
		if known == 1 {
			distances[1+k] = 1e30 // out of reach, and yet finite
		}
	}
	var total float32
	if c.losses[slot], total = c.weigh(c.shares, distances); total == 0 {
		return
	}
	c.shares[0] = -total
	for k := 0; k < len(distances) && c.Euclidean; k++ {
		c.shares[k] /= max(distances[k], 1e-30)
	}
	ends, aims := [2][]float32{slopes.row(2 * i), slopes.row(2*i + 1)}, [2][]float32{c.aims.row(2 * i), c.aims.row(2*i + 1)}
	drawn, firstRow := c.negativesOf(slot/c.groupSlots - c.groups.from)
	for k, share := range c.shares[1:] {
		if side := drawn[k] & 1; share != 0 {
			c.norm.Push(slopes.row(firstRow+k), ends[side], aims[side], c.seen(firstRow+k), share)
		}
	}
	c.simd.Axpy(dMove, ends[1], -1)
	c.norm.Push(ends[1], ends[0], aims[0], c.seen(2*i+1), c.shares[0])
	c.simd.Add(dMove, dMove, ends[0])
}

// weigh takes the triple's distance and then its negatives'. It sets each negative's weight, the
// slope of the loss along its violation, and returns the loss and the sum of the weights.
func (s *stepper) weigh(weights, distances []float32) (loss, total float32) {
	bar, share := s.Margin+distances[0], 1/float32(len(weights)-1)
	weights[0] = 0
	for k := 1; k < len(weights); k++ {
		weights[k] = bar - distances[k]
	}
	if s.Sharpness == 0 {
		for k, violation := range weights {
			if weights[k] = 0; violation > 0 {
				weights[k], loss, total = share, loss+share*violation, total+share
			}
		}
		return loss, total
	}
	top := largest(weights)
	s.simd.Softmax(weights, s.Sharpness)
	loss = top - float32(math.Log(float64(largest(weights))))/s.Sharpness
	for k := 1; k < len(weights); k++ {
		if weights[k] < kernels.NegligibleWeight {
			weights[k] = 0
		}
		total += weights[k]
	}
	return loss, total
}
