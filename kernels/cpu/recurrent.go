package cpu

import (
	"cmp"
	"slices"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// A task walks some sequences in one direction. It keeps one in each of its lanes, so that a time
// step is one product with packed weights, and gives a lane the next longest sequence as soon as it
// is free. A row of a product does not depend on the others, so neither lanes nor threads change a
// result.
const maxLanes = 8 * simd.TileRows

// lane is the current row of a sequence, and how many are left with it.
type lane struct{ row, left int }

// walk is one task's progress. Row i of state and of sums belongs to lane i.
type walk struct {
	direction   int
	lanes       []lane
	state, sums matrix    // hidden and 3 hidden wide; the state is zeros at a sequence's start
	spare       []float32 // hidden
	product     product
}

// eachStep records a call of step for each time step of each task. With back, the tasks go against
// their directions.
func (r *recorder) eachStep(op kernels.GRU, back bool, step func(w *worker, k *walk)) {
	starts, hidden, threads := boundsOf(op.Sequences), op.Hidden(), len(r.pool.workers)
	order, walks := make([]span, 0, starts.count()), make([]walk, kernels.Directions*threads)
	for i := range walks {
		walks[i] = walk{direction: i % kernels.Directions, lanes: make([]lane, 0, maxLanes)}
	}
	r.pool.reserve((4*maxLanes + 1) * hidden)
	var groups, width int
	r.parallel(func() int {
		order = order[:0]
		for s := range starts.count() {
			if rows := starts.rows(s); rows.count > 0 {
				order = append(order, rows)
			}
		}
		if len(order) == 0 {
			return 0
		}
		slices.SortFunc(order, func(a, b span) int { return cmp.Compare(b.count, a.count) })
		// More lanes than these would stand idle while the longest sequence finishes.
		tiles := ceilDiv(int(starts[starts.count()]), order[0].count*simd.TileRows)
		groups = min(tiles, threads/(2-threads%2))
		width = min(ceilDiv(tiles, groups)*simd.TileRows, maxLanes)
		return kernels.Directions * groups
	}, func(w *worker, task int) {
		k, next, stride := &walks[task], task/kernels.Directions, 1
		if back == (k.direction == 0) {
			stride = -1
		}
		k.state, k.sums = denseMatrix(w.scratch, maxLanes, hidden), denseMatrix(w.scratch[maxLanes*hidden:], maxLanes, 3*hidden)
		k.spare = w.scratch[4*maxLanes*hidden:][:hidden]
		for next < len(order) || len(k.lanes) > 0 {
			for ; next < len(order) && len(k.lanes) < width; next += groups {
				k.enter(order[next], stride)
			}
			k.state.rows, k.sums.rows = len(k.lanes), len(k.lanes)
			step(w, k)
			k.advance(stride)
		}
	})
}

func (k *walk) enter(rows span, stride int) {
	first := rows.from
	if stride < 0 {
		first = rows.end() - 1
	}
	clear(k.state.row(len(k.lanes)))
	k.lanes = append(k.lanes, lane{first, rows.count})
}

// advance moves each lane on, and the last lane into the place of one that has ended.
func (k *walk) advance(stride int) {
	for i, l := range slices.Backward(k.lanes) {
		k.lanes[i] = lane{l.row + stride, l.left - 1}
		if last := len(k.lanes) - 1; l.left == 1 {
			copy(k.state.row(i), k.state.row(last))
			k.lanes[i], k.lanes = k.lanes[last], k.lanes[:last]
		}
	}
}

// share returns the walk's half of a row of m.
func (k *walk) share(m *matrix, row int) []float32 {
	return m.row(row)[k.direction*m.cols/2:][:m.cols/2]
}

// packRecurrent returns each direction's weights, or their transposes, in panels.
func (r *recorder) packRecurrent(op kernels.GRU, transposed bool) (panels [kernels.Directions][]float32) {
	hidden := op.Hidden()
	depth, cols := 3*hidden, hidden
	if transposed {
		depth, cols = cols, depth
	}
	for direction := range panels {
		weight := op.Weight.View(direction*3*hidden*hidden, 3*hidden, hidden)
		panels[direction] = r.packConstant(kernels.MatMul{Out: kernels.Tensor{Cols: cols}, A: kernels.Tensor{Cols: depth}, B: weight, TransposeB: transposed})
	}
	return panels
}

func matricesOf(tensors []kernels.Tensor) (list []matrix) {
	for _, t := range tensors {
		list = append(list, matrixOf(t))
	}
	return list
}

// The notes are the slopes of the new state along u0, u1, u2, x2 and the old state.
const (
	resetSlope = iota
	updateSlope
	recurrentSlope
	inputSlope
	stateSlope
)

func (r *recorder) GRU(op kernels.GRU) {
	out, inputs, saved, previous := matrixOf(op.Out), matrixOf(op.Inputs), matrixOf(op.Saved), matricesOf(op.Previous)
	panels, bias, hidden := r.packRecurrent(op, true), matrixOf(op.Bias), op.Hidden()
	part := func(x []float32, index int) []float32 { return x[index*hidden:][:hidden] }
	r.eachStep(op, false, func(w *worker, k *walk) {
		k.product = product{c: k.sums, a: k.state, packed: panels[k.direction], bias: k.share(&bias, 0)}
		w.multiplyAll(&k.product, hidden)
		for i, l := range k.lanes {
			x, u, h, n := k.share(&inputs, l.row), k.sums.row(i), k.state.row(i), k.spare
			r.simd.Logistic(u[:2*hidden], u, x)
			reset, update := part(u, 0), part(u, 1)
			r.simd.Candidate(n, part(x, 2), reset, part(u, 2))
			if saved.present() {
				notes := k.share(&saved, l.row)
				r.simd.GateSlopes(part(notes, resetSlope), part(notes, updateSlope), part(notes, inputSlope), part(notes, recurrentSlope),
					reset, update, n, part(u, 2), h)
				copy(part(notes, stateSlope), update)
				copy(previous[k.direction].row(l.row), h)
			}
			r.simd.Blend(h, k.share(&out, l.row), update, n)
		}
	})
}

func (r *recorder) GRUBackward(op kernels.GRUBackward) {
	dInputs, dRecurrent, dOut, saved := matrixOf(op.DInputs), matricesOf(op.DRecurrent), matrixOf(op.DOut), matrixOf(op.Forward.Saved)
	panels, hidden := r.packRecurrent(op.Forward, false), op.Forward.Hidden()
	r.eachStep(op.Forward, true, func(w *worker, k *walk) {
		for i, l := range k.lanes {
			dh, du, dx, notes := k.state.row(i), k.sums.row(i), k.share(&dInputs, l.row), k.share(&saved, l.row)
			r.simd.Add(dh, dh, k.share(&dOut, l.row))
			for first := 0; first < len(du); first += hidden {
				r.simd.Mul(du[first:][:hidden], dh, notes[first:])
			}
			copy(dRecurrent[k.direction].row(l.row), du)
			copy(dx, du[:2*hidden])
			r.simd.Mul(dx[2*hidden:], dh, notes[inputSlope*hidden:])
			r.simd.Mul(dh, dh, notes[stateSlope*hidden:])
		}
		k.product = product{c: k.state, a: k.sums, packed: panels[k.direction], accumulate: true}
		w.multiplyAll(&k.product, 3*hidden)
	})
}
