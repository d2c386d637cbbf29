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
	r.pool.reserve((s.taskSlots*s.places+3)*width + 3*s.places)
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

func (s *stepper) draw(_ *worker, piece int) {
	slots := span{0, len(s.losses)}.piece(piece*s.waveSlots, s.waveSlots)
	for slot := slots.from; slot < slots.end(); slot++ {
		triple := [3]int32(s.triples[3*kernels.TripleOfSlot(s.clock, slot, len(s.losses), len(s.triples)/3):])
		drawn := s.drawn[slot*s.places:][:s.places]
		drawn[0], s.relations[slot], drawn[1] = 2*triple[0], triple[1], 2*triple[2]
		for k := range drawn[2:] {
			entity, swapsHead := kernels.Corruption(s.clock, slot, k, s.Entities)
			head, tail, place := triple[0], entity, 2*entity
			if swapsHead {
				head, tail, place = entity, triple[2], place+1
			}
			if word, bits := kernels.KnownBits(head, triple[1], tail, len(s.known)); s.known[word]&bits == bits {
				place = -1
			}
			drawn[2+k] = place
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
	own := func(target int32) bool {
		return target >= 0 && int(uint64(uint32(target)*kernels.DrawStride)*uint64(s.parts)>>32) == part
	}
	for i, target := range s.targets {
		if ahead := s.targets[min(i+2*rowsAhead, len(s.targets)-1)]; own(ahead) {
			s.simd.Prefetch(s.sums.row(int(ahead)))
		}
		if own(target) {
			s.simd.Add(s.sums.row(int(target)), s.sums.row(int(target)), s.gradients.row(i))
		}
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
			for i := range s.ProjectionRows() {
				list(s.ProjectionRow(int(relation)) + i)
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
	factors := [8]float32{kernels.SparseBeta1, 1 - kernels.SparseBeta1, kernels.SparseBeta2, 1 - kernels.SparseBeta2, 1, 0, 1, kernels.SparseEpsilon}
	for i := piece * updateRows; i < min((piece+1)*updateRows, len(s.touched)); i++ {
		row, ahead := int(s.touched[i]), int(s.touched[min(i+2, len(s.touched)-1)])
		for _, table := range [...]*matrix{&s.weights, &s.sums, &s.mean, &s.variance} {
			s.simd.Prefetch(table.row(ahead))
		}
		weights, g, projects := s.weights.row(row), s.sums.row(row), row >= s.ProjectionRow(0)
		unit := row < s.Entities && s.UnitEntities || projects && s.Projection == kernels.OntoPlane
		if factors[5] = s.rate[0]; unit {
			s.flatten(g, g, weights)
		} else if projects {
			factors[5] *= s.MatrixRate
		}
		s.simd.Adam(weights, g, s.mean.row(row), s.variance.row(row), &factors)
		if clear(g); unit {
			s.simd.Affine(weights, weights, 0, 1/float32(math.Sqrt(float64(max(s.simd.Dot(weights, weights), 1e-30)))))
		}
	}
}
