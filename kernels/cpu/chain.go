package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// chainTasks is fixed, so that the order of the sums over sequences does not depend on the threads.
const chainTasks = 32

// chain is a [kernels.Chain] as slices. The forward pass saves two things for each row and tag: the
// log weight of the paths that arrive there, and that of the paths that leave, which has the
// emission added and the row's largest taken off. The backward pass hands each tag's probability to
// the tags before it, in proportion to their shares of what arrived. It needs no second recursion
// over logarithms, and is the loss's gradient too.
type chain struct {
	simd             *simd.Set
	tags             int
	emissions, saved matrix
	moves, turned    matrix // Moves + Allowed, and its transpose
}

// eachChain records body for the sequences that are not empty. Each task has its own sums, which
// start as zeros: a table like turned and then one more. The result returns them by task.
func (r *recorder) eachChain(op kernels.Chain, body func(c *chain, w *worker, rows span, sums []float32)) (sumsOf func(task int) []float32) {
	side, starts, moves, allowed := op.Tags()+1, boundsOf(op.Sequences), floats(op.Moves), floats(op.Allowed)
	c := &chain{simd: r.simd, tags: op.Tags(), emissions: matrixOf(op.Emissions), saved: matrixOf(op.Saved)}
	size := (side*side + 32) &^ 15 // tasks do not share a cache line
	r.partials.reserve((chainTasks + 2) * size)
	r.pool.reserve(2 * side)
	sumsOf = func(task int) []float32 { return r.partials[task*size:][:side*side+1] }
	r.parallel(func() int {
		c.moves, c.turned = denseMatrix(sumsOf(chainTasks), side, side), denseMatrix(sumsOf(chainTasks+1), side, side)
		clear(c.moves.data[copy(c.moves.data, moves):])
		r.simd.Add(c.moves.data[:len(allowed)], c.moves.data, allowed)
		r.simd.Transpose(c.turned.data, side, c.moves.data, side, side, side)
		return chainTasks
	}, func(w *worker, task int) {
		clear(sumsOf(task))
		for s := task; s < starts.count(); s += chainTasks {
			if rows := starts.rows(s); rows.count > 0 {
				body(c, w, rows, sumsOf(task))
			}
		}
	})
	return sumsOf
}

func (c *chain) arriving(row int) []float32 { return c.saved.row(row)[:c.tags] }
func (c *chain) leaving(row int) []float32  { return c.saved.row(row)[c.tags:] }

// largest passes over NaN, and is faster than slices.Max for it.
func largest(x []float32) float32 {
	top := x[0]
	for _, v := range x {
		if v > top {
			top = v
		}
	}
	return top
}

// emit turns what arrives at a row into what leaves it, and returns the two amounts taken off.
func (c *chain) emit(row int) (emission, rest float32) {
	x, leaving := c.emissions.row(row), c.leaving(row)
	emission = largest(x)
	c.simd.Affine(leaving, x, -emission, 1)
	c.simd.Add(leaving, leaving, c.arriving(row))
	rest = largest(leaving)
	c.simd.Affine(leaving, leaving, -rest, 1)
	return emission, rest
}

// arrive sets dst to the log weights of the paths from a row to the tags from first on.
func (c *chain) arrive(w *worker, dst []float32, row, first int) {
	sums := w.scratch[:len(dst)]
	c.simd.MaxPlus(dst, c.leaving(row), c.moves.data[first:], c.moves.stride)
	c.simd.SumExp(sums, dst, c.leaving(row), c.moves.data[first:], c.moves.stride)
	for j, sum := range sums {
		dst[j] += float32(math.Log(float64(sum)))
	}
}

// forward returns the log weight of all paths, and the part of it that arrives at the end.
func (c *chain) forward(w *worker, rows span) (total float64, end float32) {
	copy(c.arriving(rows.from), c.moves.row(c.tags))
	for row := rows.from; row < rows.end(); row++ {
		if row > rows.from {
			c.arrive(w, c.arriving(row), row-1, 0)
		}
		emission, rest := c.emit(row)
		total += float64(emission) + float64(rest)
	}
	last := w.scratch[1:2]
	c.arrive(w, last, rows.end()-1, c.tags)
	end = last[0]
	for _, x := range c.emissions.data[rows.from*c.tags : rows.end()*c.tags] {
		if poison := x * 0; poison != 0 { // NaN, unless x is finite
			end = poison
		}
	}
	return total + float64(end), end
}

// backward visits each row, the last first, with its tags' probabilities. It adds the expected number
// of each move, but for those from the start, to counts, which is laid out like turned.
func (c *chain) backward(w *worker, rows span, end float32, counts []float32, visit func(row int, p []float32)) {
	side := c.tags + 1
	p, later := w.scratch[:c.tags], w.scratch[side:][:c.tags]
	// After the last row comes one certain tag, the end.
	arrived, first := w.scratch[c.tags:side], c.tags*side
	later[0], arrived[0] = 1, end
	for row := rows.end() - 1; row >= rows.from; row-- {
		c.simd.Spread(p, c.leaving(row), counts[first:], arrived, later[:len(arrived)], c.turned.data[first:], side)
		c.simd.Affine(p, p, 0, 1/c.simd.Sum(p)) // or rounding would build up along the sequence
		for j := range p {
			if p[j] < kernels.Negligible { // keeps subnormal numbers out of later products
				p[j] = 0
			}
		}
		visit(row, p)
		p, later, arrived, first = later, p, c.arriving(row), 0
	}
}

func (r *recorder) ChainLoss(op kernels.ChainLoss) {
	loss, dEmissions, dMoves, gold, scale := floats(op.Loss), matrixOf(op.DEmissions), floats(op.DMoves), ints(op.Gold), floats(op.Scale)
	side := op.Tags() + 1
	sumsOf := r.eachChain(op.Chain, func(c *chain, w *worker, rows span, sums []float32) {
		surprise, end := c.forward(w, rows)
		later := c.tags
		take := func(tag int) {
			surprise -= float64(c.turned.row(later)[tag])
			sums[later*side+tag]--
			later = tag
		}
		c.backward(w, rows, end, sums, func(row int, p []float32) {
			tag, d := int(gold[row]), dEmissions.row(row)
			take(tag)
			surprise -= float64(c.emissions.row(row)[tag])
			r.simd.Affine(d, p, 0, scale[0])
			d[tag] = (p[tag] - 1) * scale[0]
			for j := 0; row == rows.from && j < c.tags; j++ {
				sums[j*side+c.tags] += p[j]
			}
		})
		take(c.tags)
		sums[side*side] += float32(max(surprise, 0))
	})
	r.add(func() {
		total := sumsOf(0)
		for task := 1; task < chainTasks; task++ {
			r.simd.Add(total, total, sumsOf(task))
		}
		r.simd.Affine(total, total, 0, scale[0])
		if loss[0] = total[side*side]; dMoves != nil {
			r.simd.Transpose(dMoves, side, total, side, side, side)
		}
	})
}

// viterbi keeps no pointers back: finding the one that the path takes again is K times less work.
func (c *chain) viterbi(rows span, path []int32) {
	copy(c.arriving(rows.from), c.moves.row(c.tags))
	for row := rows.from; row < rows.end(); row++ {
		if row > rows.from {
			c.simd.MaxPlus(c.arriving(row), c.leaving(row-1), c.moves.data, c.moves.stride)
		}
		c.emit(row)
	}
	for row, tag := rows.end()-1, c.tags; row >= rows.from; row-- {
		moves, best := c.turned.row(tag), float32(math.Inf(-1))
		tag = 0
		for i, x := range c.leaving(row) {
			if score := x + moves[i]; score > best {
				best, tag = score, i
			}
		}
		path[row] = int32(tag)
	}
}

func (r *recorder) ChainDecode(op kernels.ChainDecode) {
	path, probabilities := ints(op.Path), matrixOf(op.Probabilities)
	r.eachChain(op.Chain, func(c *chain, w *worker, rows span, unused []float32) {
		if c.viterbi(rows, path); !probabilities.present() {
			return
		}
		_, end := c.forward(w, rows)
		c.backward(w, rows, end, unused, func(row int, p []float32) {
			tag := path[row]
			marginal, out := min(p[tag], 1), probabilities.row(row)
			out[0], out[1] = marginal, marginal
			if row+1 < rows.end() {
				next, given := path[row+1], probabilities.row(row+1)
				share := math.Exp(float64(c.leaving(row)[tag] + c.moves.row(int(tag))[next] - c.arriving(row + 1)[next]))
				if given[1] = min(given[0]*float32(share)/marginal, 1); marginal == 0 {
					given[1] = 0
				}
			}
		})
	})
}
