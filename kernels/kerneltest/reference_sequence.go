package kerneltest

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

// eachSequence visits the sequences that are not empty, with their rows.
func (r reference) eachSequence(s kernels.Sequences, visit func(sequence int, rows []int)) {
	for sequence := range s.Capacity() {
		var rows []int
		for i := r.integer(s.Starts, sequence); i < r.integer(s.Starts, sequence+1); i++ {
			rows = append(rows, i)
		}
		if rows != nil {
			visit(sequence, rows)
		}
	}
}

func (r reference) GatherRows(op kernels.GatherRows) {
	for i := range r.live(op.Out) {
		copy(r.row(op.Out, i), r.row(op.X, r.integer(op.Rows, i)))
	}
}

func (r reference) CopyColumns(op kernels.CopyColumns) {
	for i := range r.live(op.Out) {
		copy(r.row(op.Out, i)[op.To:], r.row(op.X, i)[op.From:][:op.Count])
	}
}

// eachTap visits the parts of the windows that lie within their sequences.
func (r reference) eachTap(op kernels.Unfold, visit func(part, x []float64)) {
	r.eachSequence(op.Sequences, func(_ int, rows []int) {
		for _, i := range rows {
			for k := range op.Size() {
				if j := i + k - op.Size()/2; slices.Contains(rows, j) {
					visit(r.row(op.Windows, i)[k*op.X.Cols:], r.row(op.X, j))
				}
			}
		}
	})
}

func (r reference) Unfold(op kernels.Unfold) {
	clear(r.liveValues(op.Windows))
	r.eachTap(op, func(part, x []float64) { copy(part, x) })
}

func (r reference) Fold(op kernels.Fold) {
	clear(r.liveValues(op.X))
	r.eachTap(op.Unfold, func(part, x []float64) { addTo(x, part, 1) })
}

// eachMaximum visits the first row that holds each maximum.
func (r reference) eachMaximum(op kernels.MaxPool, visit func(sequence, row, col int)) {
	r.eachSequence(op.Sequences, func(s int, rows []int) {
		for col := 0; col < op.X.Cols && s < r.live(op.Out); col++ {
			column := tabulate(len(rows), func(i int) float64 { return r.row(op.X, rows[i])[col] })
			visit(s, rows[slices.Index(column, slices.Max(column))], col)
		}
	})
}

func (r reference) MaxPool(op kernels.MaxPool) {
	clear(r.liveValues(op.Out))
	r.eachMaximum(op, func(s, row, col int) { r.row(op.Out, s)[col] = r.row(op.X, row)[col] })
}

func (r reference) MaxPoolBackward(op kernels.MaxPoolBackward) {
	clear(r.liveValues(op.DX))
	r.eachMaximum(op.Forward, func(s, row, col int) { r.row(op.DX, row)[col] = r.row(op.DOut, s)[col] })
}

// gruStep is the values within one step of a GRU.
type gruStep struct {
	row                       int
	before, u, r, z, n, after []float64
}

// eachRun visits the steps of each sequence in each direction, in the order in which they are taken.
func (r reference) eachRun(op kernels.GRU, visit func(direction int, steps []gruStep)) {
	hidden := op.Hidden()
	r.eachSequence(op.Sequences, func(_ int, rows []int) {
		for direction := range kernels.Directions {
			var steps []gruStep
			h, first := make([]float64, hidden), direction*3*hidden
			for _, row := range rows {
				s, x := gruStep{row: row, before: h}, r.row(op.Inputs, row)[first:]
				s.u = tabulate(3*hidden, func(j int) float64 { return dot(h, r.row(op.Weight, first+j)) + r.row(op.Bias, 0)[first+j] })
				gates := tabulate(2*hidden, func(j int) float64 { return 1 / (1 + math.Exp(-x[j]-s.u[j])) })
				s.r, s.z = gates[:hidden], gates[hidden:]
				s.n = tabulate(hidden, func(j int) float64 { return math.Tanh(x[2*hidden+j] + s.r[j]*s.u[2*hidden+j]) })
				s.after = tabulate(hidden, func(j int) float64 { return (1-s.z[j])*s.n[j] + s.z[j]*h[j] })
				steps, h = append(steps, s), s.after
			}
			visit(direction, steps)
			slices.Reverse(rows)
		}
	})
}

func (r reference) GRU(op kernels.GRU) {
	r.eachRun(op, func(direction int, steps []gruStep) {
		for _, s := range steps {
			if copy(r.row(op.Out, s.row)[direction*op.Hidden():], s.after); op.Saved.Present() {
				copy(r.row(op.Previous[direction], s.row), s.before)
			}
		}
	})
}

func (r reference) GRUBackward(op kernels.GRUBackward) {
	hidden := op.Forward.Hidden()
	r.eachRun(op.Forward, func(direction int, steps []gruStep) {
		dh, first := make([]float64, hidden), direction*3*hidden
		for _, s := range slices.Backward(steps) {
			addTo(dh, r.row(op.DOut, s.row)[direction*hidden:], 1)
			dx, du := r.row(op.DInputs, s.row)[first:], r.row(op.DRecurrent[direction], s.row)
			for j, d := range dh {
				dn := d * (1 - s.z[j]) * (1 - s.n[j]*s.n[j])
				dr, dz := dn*s.u[2*hidden+j]*s.r[j]*(1-s.r[j]), d*(s.before[j]-s.n[j])*s.z[j]*(1-s.z[j])
				dx[j], dx[hidden+j], dx[2*hidden+j] = dr, dz, dn
				du[j], du[hidden+j], du[2*hidden+j] = dr, dz, dn*s.r[j]
				dh[j] *= s.z[j]
			}
			for j, d := range du {
				addTo(dh, r.row(op.Forward.Weight, first+j), d)
			}
		}
	})
}
