package cpu

import (
	"math"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// A step goes through its batch in waves. Tasks first score a few slots each, and leave a row of
// gradient for each place: the head, the tail, a negative, the move and the normal. Each worker then
// adds up the rows that fall to its own part of the table, in order, so threads do not affect a sum.
const (
	waveFloats   = 128 << 10 // of gradients, which stay in the cache until they are added
	matrixWave   = 4         // times as many for TransR, whose tasks must repay the packing of a matrix
	waveTasks    = 16
	rowsAhead    = 4  // that are fetched while one is in use
	updateRows   = 64 // in one task
	matrixStripe = 32 // the fewest rows of a matrix's gradient that one worker takes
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

	places, waveSlots, taskSlots, parts int

	relations []int32 // of each slot
	drawn     []int32 // for each place: twice the entity, plus 1 if it replaces the head; -1 if known
	touched   []int32 // the rows to update
	marks     []int32 // where a row is in touched, if it is

	tasks            []slotTask
	gradients        matrix  // a row for each of the wave's places, and then two for each of its slots
	targets          []int32 // the row of sums that each of those goes to, or -1
	gathered, slopes matrix  // for TransR: the places' entities, and the gradients of their projections
}

// slotTask is a stretch of a wave's slots. For TransR, they have one relation.
type slotTask struct {
	span
	kept int // rows of gathered and slopes
}

func (r *recorder) TranslationStep(op kernels.TranslationStep) {
	s := &stepper{
		translation: r.translation(op.Translation), TranslationSettings: op.TranslationSettings,
		mean: matrixOf(op.Mean), variance: matrixOf(op.Variance), sums: matrixOf(op.Sums), losses: floats(op.Losses), rate: floats(op.Rate),
		triples: ints(op.Triples), known: raw.As[uint32](bytesOf(op.Known)), clock: (*[3]uint32)(raw.As[uint32](bytesOf(op.Clock))),
		places: 2 + op.Negatives, parts: len(r.pool.workers),
	}
	batch, width, wave := len(s.losses), s.weights.cols, waveFloats
	if op.Projection == kernels.ByMatrix {
		wave *= matrixWave
	}
	s.waveSlots = min(max(wave/(s.places*width), waveTasks), batch)
	s.taskSlots, s.tasks = ceilDiv(s.waveSlots, waveTasks), make([]slotTask, 0, s.waveSlots)
	r.partials.reserve(s.carve(nil))
	r.pool.reserve(max((s.taskSlots*s.places+3)*width+3*s.places, s.gradients.rows))
	draw, score, gather, update := s.draw, s.score, s.gather, s.update
	r.add(func() {
		s.carve(r.partials)
		r.pool.run(ceilDiv(batch, s.waveSlots), draw)
		for first := 0; first < batch; first += s.waveSlots {
			s.plan(span{0, batch}.piece(first, s.waveSlots))
			r.pool.run(len(s.tasks), score)
			r.pool.run(s.parts, gather)
		}
		s.listRows()
		r.pool.run(ceilDiv(len(s.touched), updateRows), update)
	})
}

// carve lays the working space out, since the many steps of a program share one. It returns the
// size, which is all that it finds without a space.
func (s *stepper) carve(space []float32) (size int) {
	next := func(count int) []float32 {
		if size += count; space == nil {
			return nil
		}
		return space[size-count : size]
	}
	rows := func(count int) matrix {
		return matrix{data: next(count * s.weights.cols), rows: count, cols: s.weights.cols, stride: s.weights.cols}
	}
	words := func(count int) []int32 { return raw.As[int32](raw.Bytes(next(count))) }
	if s.gradients = rows(s.waveSlots * (s.places + 2)); s.Projection == kernels.ByMatrix {
		s.gathered, s.slopes = rows(s.waveSlots*s.places), rows(s.waveSlots*s.places)
	}
	s.targets, s.relations, s.drawn = words(s.gradients.rows), words(len(s.losses)), words(len(s.losses)*s.places)
	s.touched, s.marks = words(s.Rows())[:0], words(s.Rows())
	return size
}

// draw looks things up in loops of their own, without branches, so that their cache misses overlap.
func (s *stepper) draw(_ *worker, piece int) {
	slots := span{0, len(s.losses)}.piece(piece*s.waveSlots, s.waveSlots)
	relations, drawn := s.relations[slots.from:slots.end()], s.drawn[slots.from*s.places:slots.end()*s.places]
	for i := range relations {
		relations[i] = int32(kernels.TripleOfSlot(s.clock, slots.from+i, len(s.losses), len(s.triples)/3))
	}
	for i, index := range relations {
		triple := s.triples[3*int(index):][:3]
		drawn[i*s.places], relations[i], drawn[i*s.places+1] = 2*triple[0], triple[1], 2*triple[2]
	}
	var waiting [64]struct {
		place, word int
		bits        uint32
	}
	count := 0
	for i, relation := range relations {
		key := kernels.CorruptionKey(s.clock, slots.from+i)
		for k := range s.places - 2 {
			entity, side := kernels.Corruption(key, k, s.Entities)
			ends, w := [2]int32{drawn[i*s.places] >> 1, drawn[i*s.places+1] >> 1}, &waiting[count]
			w.place, ends[1-side] = i*s.places+2+k, entity
			w.word, w.bits = kernels.KnownBits(ends[0], relation, ends[1], len(s.known))
			drawn[w.place] = 2*entity + side
			if count++; count < len(waiting) && w.place < len(drawn)-1 {
				continue
			}
			for _, w := range waiting[:count] {
				if s.known[w.word]&w.bits == w.bits {
					drawn[w.place] = -1
				}
			}
			count = 0
		}
	}
}

func (s *stepper) plan(wave span) {
	s.tasks = s.tasks[:0]
	for slot := wave.from; slot < wave.end(); {
		task := wave.piece(slot, s.taskSlots)
		for s.Projection == kernels.ByMatrix && s.relations[task.end()-1] != s.relations[slot] {
			task.count--
		}
		s.tasks, slot = append(s.tasks, slotTask{span: task}), task.end()
	}
	for i := range s.targets {
		s.targets[i] = -1
	}
}

// firstRow returns where a slot's places start among the wave's rows.
func (s *stepper) firstRow(slot int) int { return slot % s.waveSlots * s.places }

// entity returns the row of a place of the batch, and starts to fetch a later one.
func (s *stepper) entity(place int) []float32 {
	s.simd.Prefetch(s.weights.row(int(max(s.drawn[min(place+rowsAhead, len(s.drawn)-1)], 0) / 2)))
	return s.weights.row(int(max(s.drawn[place], 0) / 2))
}

func (s *stepper) score(w *worker, index int) {
	task, width := &s.tasks[index], s.weights.cols
	seen := denseMatrix(w.scratch, task.count*s.places, width)
	space := w.scratch[len(seen.data):]
	if s.Projection != kernels.ByMatrix {
		for slot := task.from; slot < task.end(); slot++ {
			s.contrast(slot, seen.data, space)
		}
		return
	}
	first, m := s.firstRow(task.from), s.matrix(&s.weights, int(s.relations[task.from]))
	for i := range seen.rows {
		copy(s.gathered.row(first+i), s.entity(task.from*s.places+i))
	}
	w.multiplyAll(&product{c: seen, a: s.gathered.block(first, 0, seen.rows, width), b: m}, width)
	for i := range task.count {
		s.contrast(task.from+i, seen.data[i*s.places*width:], space)
	}
	// Only the places that have a gradient take part in the two backward products.
	for i, target := range s.targets[first:][:seen.rows] {
		if s.targets[first+i] = -1; target >= 0 {
			move(s.gathered.row(first+task.kept), s.gathered.row(first+i))
			copy(s.slopes.row(first+task.kept), s.gradients.row(first+i))
			s.targets[first+task.kept] = target
			task.kept++
		}
	}
	if task.kept > 0 {
		w.multiplyAll(&product{c: s.gradients.block(first, 0, task.kept, width), a: s.slopes.block(first, 0, task.kept, width), b: m, transposeB: true}, width)
	}
}

// gather adds the wave's gradients to one part of the sums.
func (s *stepper) gather(w *worker, part int) {
	own, count := raw.As[int32](raw.Bytes(w.scratch)), 0
	for i, target := range s.targets {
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
	for _, task := range s.tasks {
		relation, first := int(s.relations[task.from]), s.firstRow(task.from)
		for stripe := 0; stripe < stripes && task.kept > 0; stripe++ {
			if (relation*stripes+stripe)%s.parts == part {
				w.multiply(&product{
					c: s.matrix(&s.sums, relation), a: s.gathered.block(first, 0, task.kept, width), b: s.slopes.block(first, 0, task.kept, width),
					transposeA: true, accumulate: true,
				}, span{stripe * width / stripes, (stripe+1)*width/stripes - stripe*width/stripes}, span{0, width}, task.kept)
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
	for _, place := range s.drawn {
		if place >= 0 {
			list(int(place / 2))
		}
	}
}

func (s *stepper) update(_ *worker, piece int) {
	firstProjection := s.ProjectionRow(0)
	for i := piece * updateRows; i < min((piece+1)*updateRows, len(s.touched)); i++ {
		row, ahead := int(s.touched[i]), int(s.touched[min(i+2, len(s.touched)-1)])
		weights, sums, rate, along := s.weights.row(row), s.sums.row(row), s.rate[0], float32(0)
		unit := row < s.Entities && s.UnitEntities || row >= firstProjection && s.Projection == kernels.OntoPlane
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
