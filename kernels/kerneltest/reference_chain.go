package kerneltest

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

func logSumExp(x []float64) float64 {
	top, sum := max(slices.Max(x), -math.MaxFloat64), 0.0
	for _, v := range x {
		sum += math.Exp(v - top)
	}
	return top + math.Log(sum)
}

// lattice is the textbook's forward and backward recursions over one sequence. Its steps are the
// start, the rows and the end, and its last tag stands for the start and the end alone.
type lattice struct {
	side              int
	move              func(from, to int) float64
	emit, alpha, beta [][]float64 // alpha has the step's own emission, and beta has not
	total             float64
}

func (r reference) lattice(c kernels.Chain, rows []int, combine func([]float64) float64) lattice {
	l := lattice{side: c.Tags() + 1}
	table := make([]float64, l.side*l.side)
	addTo(table, r.values[c.Moves.Buffer], 1)
	addTo(table, r.values[c.Allowed.Buffer], 1)
	l.move = func(from, to int) float64 { return table[from*l.side+to] }
	edge := append(slices.Repeat([]float64{math.Inf(-1)}, c.Tags()), 0)
	l.emit = [][]float64{edge}
	for _, row := range rows {
		l.emit = append(l.emit, append(slices.Clone(r.row(c.Emissions, row)), math.Inf(-1)))
	}
	l.emit = append(l.emit, edge)
	last := len(l.emit) - 1
	l.alpha, l.beta = slices.Clone(l.emit), slices.Clone(l.emit)
	for t := range last {
		l.alpha[t+1] = tabulate(l.side, func(j int) float64 { return combine(l.into(t+1, j)) + l.emit[t+1][j] })
		u := last - t
		l.beta[u-1] = tabulate(l.side, func(i int) float64 {
			return combine(tabulate(l.side, func(j int) float64 { return l.move(i, j) + l.emit[u][j] + l.beta[u][j] }))
		})
	}
	l.total = l.alpha[last][c.Tags()]
	return l
}

// into returns the scores with which each tag of the step before reaches tag j of step t.
func (l lattice) into(t, j int) []float64 {
	return tabulate(l.side, func(i int) float64 { return l.alpha[t-1][i] + l.move(i, j) })
}

func (l lattice) marginal(t, j int) float64 { return math.Exp(l.alpha[t][j] + l.beta[t][j] - l.total) }

func (l lattice) pair(t, i, j int) float64 {
	return math.Exp(l.alpha[t-1][i] + l.move(i, j) + l.emit[t][j] + l.beta[t][j] - l.total)
}

func (r reference) ChainLoss(op kernels.ChainLoss) {
	loss, scale, dMoves := 0.0, r.row(op.Scale, 0)[0], make([]float64, (op.Tags()+1)*(op.Tags()+1))
	r.eachSequence(op.Sequences, func(_ int, rows []int) {
		l, from := r.lattice(op.Chain, rows, logSumExp), op.Tags()
		loss += l.total
		for t := 1; t < len(l.emit); t++ {
			to := op.Tags()
			if t <= len(rows) {
				to = r.integer(op.Gold, rows[t-1])
				d := r.row(op.DEmissions, rows[t-1])
				copy(d, tabulate(len(d), func(j int) float64 { return scale * l.marginal(t, j) }))
				d[to] -= scale
			}
			addTo(dMoves, tabulate(len(dMoves), func(k int) float64 { return l.pair(t, k/l.side, k%l.side) }), scale)
			dMoves[from*l.side+to] -= scale
			loss, from = loss-l.move(from, to)-l.emit[t][to], to
		}
	})
	r.row(op.Loss, 0)[0] = scale * loss
	copy(r.values[op.DMoves.Buffer], dMoves)
}

func (r reference) ChainDecode(op kernels.ChainDecode) {
	r.eachSequence(op.Sequences, func(_ int, rows []int) {
		best, path := r.lattice(op.Chain, rows, slices.Max[[]float64]), slices.Repeat([]int{op.Tags()}, len(rows)+2)
		for t := len(rows); t > 0; t-- {
			scores := best.into(t+1, path[t+1])
			path[t] = slices.Index(scores, slices.Max(scores))
			r.row(op.Path, rows[t-1])[0] = float64(path[t])
		}
		if !op.Probabilities.Present() {
			return
		}
		l := r.lattice(op.Chain, rows, logSumExp)
		for t := 1; t <= len(rows); t++ {
			copy(r.row(op.Probabilities, rows[t-1]), []float64{l.marginal(t, path[t]), l.pair(t, path[t-1], path[t]) / l.marginal(t-1, path[t-1])})
		}
	})
}
