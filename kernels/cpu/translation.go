package cpu

import (
	"math"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// A step goes through its batch in waves. Tasks first score a few slots of one relation each, and leave
// a row of gradient for each entity that they drew, and for the move and the normal. Each worker then
// adds up the rows that fall to its own part of the table, in order, so threads do not affect a sum.
const (
	leastTaskSlots = 32
	workerTasks    = 6  // in a wave, whose gradients stay in the cache until they are added
	drawTasks      = 8  // whose slots are drawn at once
	rowsAhead      = 4  // that are fetched while one is in use
	updateRows     = 64 // in one task
	matrixStripe   = 32 // the fewest rows of a matrix's gradient that one worker takes
)

// translation is a [kernels.Translation] with its weights at hand.
type translation struct {
	kernels.Translation
	simd    *simd.Set
	norm    simd.Norm
	weights matrix
}

func (r *recorder) translation(m kernels.Translation) translation {
	if m.Euclidean {
		return translation{m, r.simd, r.simd.L2, matrixOf(m.Weights)}
	}
	return translation{m, r.simd, r.simd.L1, matrixOf(m.Weights)}
}

func (m *translation) distance(gaps float32) float32 {
	if m.Euclidean {
		return float32(math.Sqrt(float64(gaps)))
	}
	return gaps
}

func (m *translation) matrix(of *matrix, relation int) matrix {
	return of.block(m.ProjectionRow(relation), 0, of.cols, of.cols)
}

// flatten sets dst to x without its part along a unit row, and returns that part.
func (m *translation) flatten(dst, x, unit []float32) float32 {
	along := m.simd.Dot(x, unit)
	move(dst, x)
	m.simd.Axpy(dst, unit, -along)
	return along
}

// stepper runs a [kernels.TranslationStep].
type stepper struct {
	translation
	kernels.TranslationSettings
	mean, variance, sums matrix
	triples              []int32
	known                []uint32
	clock                *[3]uint32
	losses, rate         []float32

	negatives, groupSlots, taskSlots, taskRows, parts int

	relations []int32 // of each slot
	ends      []int32 // each slot's head and tail
	drawn     []int32 // each group's negatives: twice the entity, plus 1 if it replaces the head
	isKnown   []uint8 // for each slot, 1 for each of its negatives that is true
	touched   []int32 // the rows to update
	marks     []int32 // where a row is in touched, if it is

	tasks            []slotTask // of the wave
	gradients        matrix
	targets          []int32 // the row of sums that each gradient goes to, or -1
	gathered, slopes matrix  // for TransR: the entities, and the gradients along their projections
}

// slotTask is a stretch of slots with one relation. Its rows are each slot's head and tail, each
// group's negatives, and then the move and the normal.
type slotTask struct {
	slots, groups span
	rows          span // within the wave, without those last two
	relation      int
}

func (r *recorder) TranslationStep(op kernels.TranslationStep) {
	s := &stepper{
		translation: r.translation(op.Translation), TranslationSettings: op.TranslationSettings,
		mean: matrixOf(op.Mean), variance: matrixOf(op.Variance), sums: matrixOf(op.Sums), losses: floats(op.Losses), rate: floats(op.Rate),
		triples: ints(op.Triples), known: raw.As[uint32](bytesOf(op.Known)), clock: (*[3]uint32)(raw.As[uint32](bytesOf(op.Clock))),
		negatives: op.Negatives, groupSlots: kernels.GroupSlots(op.Negatives), parts: len(r.pool.workers),
	}
	groups := ceilDiv(leastTaskSlots, s.groupSlots)
	s.taskSlots, s.taskRows = groups*s.groupSlots, groups*(2*s.groupSlots+s.negatives)+2
	r.partials.reserve(s.carve(&floorPlan{}))
	r.pool.reserve(max(new(contrast).carve(s, &floorPlan{}), s.gradients.rows))
	s.tasks = make([]slotTask, 0, s.gradients.rows)
	draw, score, gather, update := s.draw, s.score, s.gather, s.update
	r.add(func() {
		s.carve(&floorPlan{space: r.partials})
		r.pool.run(ceilDiv(len(s.losses), drawTasks*s.taskSlots), draw)
		for slot := 0; slot < len(s.losses); {
			slot = s.plan(slot)
			r.pool.run(len(s.tasks), score)
			r.pool.run(s.parts, gather)
		}
		s.listRows()
		r.pool.run(ceilDiv(len(s.touched), updateRows), update)
	})
}

// floorPlan cuts working space into pieces. Without a space, it only adds up their sizes.
type floorPlan struct {
	space []float32
	size  int
}

func (c *floorPlan) floats(count int) []float32 {
	if c.size += count; c.space == nil {
		return nil
	}
	return c.space[c.size-count : c.size]
}

func (c *floorPlan) ints(count int) []int32 { return raw.As[int32](raw.Bytes(c.floats(count))) }

func (c *floorPlan) matrix(rows, cols int) matrix {
	return matrix{data: c.floats(rows * cols), rows: rows, cols: cols, stride: cols}
}

// carve runs at each step, since the steps of a program share their space.
func (s *stepper) carve(c *floorPlan) (size int) {
	batch, rows := len(s.losses), workerTasks*s.parts*s.taskRows
	if s.gradients = c.matrix(rows, s.weights.cols); s.Projection == kernels.ByMatrix {
		s.gathered, s.slopes = c.matrix(rows, s.weights.cols), c.matrix(rows, s.weights.cols)
	}
	s.targets, s.relations, s.ends = c.ints(rows), c.ints(batch), c.ints(2*batch)
	s.drawn, s.isKnown = c.ints(ceilDiv(batch, s.groupSlots)*s.negatives), raw.Bytes(c.floats(ceilDiv(batch*s.negatives, 4)))
	s.touched, s.marks = c.ints(s.Rows())[:0], c.ints(s.Rows())
	return c.size
}

// draw looks things up in loops of their own, so that their cache misses overlap.
func (s *stepper) draw(_ *worker, piece int) {
	slots := span{0, len(s.losses)}.piece(piece*drawTasks*s.taskSlots, drawTasks*s.taskSlots)
	for slot := slots.from; slot < slots.end(); slot++ {
		s.relations[slot] = int32(kernels.TripleOfSlot(s.clock, slot, len(s.losses), len(s.triples)/3))
	}
	for slot := slots.from; slot < slots.end(); slot++ {
		triple := s.triples[3*int(s.relations[slot]):][:3]
		s.ends[2*slot], s.relations[slot], s.ends[2*slot+1] = triple[0], triple[1], triple[2]
	}
	for group := slots.from / s.groupSlots; group*s.groupSlots < slots.end(); group++ {
		key, drawn := kernels.CorruptionKey(s.clock, group), s.drawn[group*s.negatives:][:s.negatives]
		for k := range drawn {
			entity, side := kernels.Corruption(key, k, s.Entities)
			drawn[k] = 2*entity + side
		}
	}
	for slot := slots.from; slot < slots.end(); slot++ {
		known := s.isKnown[slot*s.negatives:][:s.negatives]
		for k, negative := range s.drawn[slot/s.groupSlots*s.negatives:][:s.negatives] {
			head, tail := s.ends[2*slot], negative>>1
			if negative&1 == 1 {
				head, tail = tail, s.ends[2*slot+1]
			}
			word, bits := kernels.KnownBits(head, s.relations[slot], tail, len(s.known))
			known[k] = uint8((uint64(bits&^s.known[word]) - 1) >> 63)
		}
	}
}

// plan makes the wave that starts at a slot, and returns the slot after it.
func (s *stepper) plan(slot int) int {
	s.tasks = s.tasks[:0]
	for row := 0; slot < len(s.losses) && row+s.taskRows <= s.gradients.rows; {
		t := slotTask{slots: span{0, len(s.losses)}.piece(slot, s.taskSlots-slot%s.taskSlots), relation: int(s.relations[slot])}
		for s.relations[t.slots.end()-1] != s.relations[slot] {
			t.slots.count--
		}
		t.groups = span{slot / s.groupSlots, ceilDiv(t.slots.end(), s.groupSlots) - slot/s.groupSlots}
		t.rows = span{row, 2*t.slots.count + t.groups.count*s.negatives}
		s.tasks, slot, row = append(s.tasks, t), t.slots.end(), t.rows.end()+2
	}
	return slot
}

// gather adds the wave's gradients to one part of the sums.
func (s *stepper) gather(w *worker, part int) {
	own, count := raw.As[int32](raw.Bytes(w.scratch)), 0
	for i, target := range s.targets[:s.tasks[len(s.tasks)-1].rows.end()+2] {
		owner := int(uint64(uint32(target)*kernels.DrawStride)*uint64(s.parts)>>32) | int(target>>31)
		if own[count] = int32(i); owner == part {
			count++
		}
	}
	for n, i := range own[:count] {
		sums := s.sums.row(int(s.targets[i]))
		s.simd.Prefetch(s.sums.row(int(s.targets[own[min(n+rowsAhead, count-1)]])))
		s.simd.Add(sums, sums, s.gradients.row(int(i)))
	}
	width := s.weights.cols
	stripes := min(s.parts, ceilDiv(width, matrixStripe))
	for _, t := range s.tasks {
		for stripe := 0; stripe < stripes && s.Projection == kernels.ByMatrix; stripe++ {
			if (t.relation*stripes+stripe)%s.parts == part {
				w.multiply(&product{
					c: s.matrix(&s.sums, t.relation), a: rowsOf(&s.gathered, t.rows), b: rowsOf(&s.slopes, t.rows),
					transposeA: true, accumulate: true,
				}, span{stripe * width / stripes, (stripe+1)*width/stripes - stripe*width/stripes}, span{0, width}, t.rows.count)
			}
		}
	}
}

func (s *stepper) listRows() {
	list := func(row int) {
		if at := uint32(s.marks[row]); int(at) >= len(s.touched) || int(s.touched[at]) != row {
			s.marks[row], s.touched = int32(len(s.touched)), append(s.touched, int32(row))
		}
	}
	for slot, relation := range s.relations {
		if slot == 0 || relation != s.relations[slot-1] {
			list(s.MoveRow(int(relation)))
			for row, end := s.ProjectionRow(int(relation)), s.ProjectionRow(int(relation)+1); row < end; row++ {
				list(row)
			}
		}
	}
	for _, entity := range s.ends {
		list(int(entity))
	}
	for i, negative := range s.drawn {
		slots := span{0, len(s.losses)}.piece(i/s.negatives*s.groupSlots, s.groupSlots)
		for slot := slots.from; slot < slots.end(); slot++ {
			if s.isKnown[slot*s.negatives+i%s.negatives] == 0 {
				list(int(negative >> 1))
				break
			}
		}
	}
}

func (s *stepper) update(_ *worker, piece int) {
	firstProjection := s.ProjectionRow(0)
	for i := piece * updateRows; i < min((piece+1)*updateRows, len(s.touched)); i++ {
		row, ahead := int(s.touched[i]), int(s.touched[min(i+2, len(s.touched)-1)])
		weights, sums, rate, along := s.weights.row(row), s.sums.row(row), s.rate[0], float32(0)
		unit := row < s.Entities || row >= firstProjection && s.Projection == kernels.OntoPlane
		if unit {
			along = s.simd.Dot(sums, weights)
		} else if row >= firstProjection {
			rate *= s.MatrixRate
		}
		squares := s.simd.SparseAdam(weights, sums, s.mean.row(row), s.variance.row(row), rate, along, (ahead-row)*len(weights))
		if unit {
			s.simd.Affine(weights, weights, 0, 1/float32(math.Sqrt(float64(max(squares, 1e-30)))))
		}
	}
}
