package kerneltest

import (
	"math"

	"github.com/medley/medley/kernels"
)

func (r reference) normalize(norm kernels.LayerNorm, i int, sum []float64) []float64 {
	centre := mean(sum)
	centred := tabulate(len(sum), func(j int) float64 { return sum[j] - centre })
	invStd := 1 / math.Sqrt(dot(centred, centred)/float64(len(sum))+float64(norm.Epsilon))
	normed := tabulate(len(sum), func(j int) float64 { return centred[j] * invStd })
	copy(r.row(norm.Normed, i), normed)
	copy(r.row(norm.InvStd, i), []float64{invStd})
	scale, shift := r.row(norm.Scale, 0), r.row(norm.Shift, 0)
	return tabulate(len(sum), func(j int) float64 { return normed[j]*scale[j] + shift[j] })
}

func (r reference) Embed(op kernels.Embed) {
	for i := range r.live(op.Out) {
		sum := make([]float64, op.Out.Cols)
		for _, lookup := range op.Lookups {
			entry := 0
			if lookup.IDs.Present() {
				entry = r.integer(lookup.IDs, i)
			}
			addTo(sum, r.row(lookup.Table, entry), 1)
		}
		copy(r.row(op.Out, i), r.dropped(op.Dropout, i, r.normalize(op.Norm, i, sum)))
	}
}

func (r reference) AddNorm(op kernels.AddNorm) {
	for i := range r.live(op.Out) {
		sum := r.dropped(op.Dropout, i, r.row(op.X, i))
		addTo(sum, r.row(op.Residual, i), 1)
		copy(r.row(op.Out, i), r.normalize(op.Norm, i, sum))
	}
}

func (r reference) NormBackward(op kernels.NormBackward) {
	dScale, dShift, dBias := r.row(op.DScale, 0), r.row(op.DShift, 0), r.row(op.DBias, 0)
	clear(dScale)
	clear(dShift)
	clear(dBias)
	width, scale := op.DOut.Cols, r.row(op.Norm.Scale, 0)
	for i := range r.live(op.DOut) {
		d, normed, invStd := r.dropped(op.After, i, r.row(op.DOut, i)), r.row(op.Norm.Normed, i), r.row(op.Norm.InvStd, i)[0]
		g := tabulate(width, func(j int) float64 { return d[j] * scale[j] })
		centre, along := mean(g), dot(g, normed)/float64(width)
		dSum := tabulate(width, func(j int) float64 { return invStd * (g[j] - centre - normed[j]*along) })
		dx := r.dropped(op.Before, i, dSum)
		copy(r.row(op.DSum, i), dSum)
		copy(r.row(op.DX, i), dx)
		addTo(dScale, tabulate(width, func(j int) float64 { return d[j] * normed[j] }), 1)
		addTo(dShift, d, 1)
		addTo(dBias, dx, 1)
	}
}

func (r reference) ScatterRows(op kernels.ScatterRows) {
	clear(r.values[op.DTable.Buffer])
	for i := range r.live(op.DRows) {
		addTo(r.row(op.DTable, r.integer(op.IDs, i)), r.row(op.DRows, i), 1)
	}
}

// query is one row and head of attention.
type query struct {
	row, first int // in the tensors: of the query, and of its sequence
	head       int
	p          []float64
}

// part returns a head's columns of a row, within the given third of the row if it has Q, K and V.
func (r reference) part(op kernels.Attention, t kernels.Tensor, row, third, head int) []float64 {
	return r.row(t, row)[(third*op.Heads+head)*op.HeadWidth():][:op.HeadWidth()]
}

func (r reference) eachQuery(op kernels.Attention, visit func(q query)) {
	for s := range op.Sequences.Capacity() {
		first, end := r.integer(op.Sequences.Starts, s), r.integer(op.Sequences.Starts, s+1)
		for row := first; row < end; row++ {
			for head := range op.Heads {
				visit(query{row, first, head, softmax(tabulate(end-first, func(j int) float64 {
					return dot(r.part(op, op.QKV, row, 0, head), r.part(op, op.QKV, first+j, 1, head)) * float64(op.Scale())
				}))})
			}
		}
	}
}

func (r reference) Attention(op kernels.Attention) {
	clear(r.liveValues(op.Out))
	r.eachQuery(op, func(q query) {
		for j, p := range r.dropped(op.Dropout, q.row*op.Heads+q.head, q.p) {
			addTo(r.part(op, op.Out, q.row, 0, q.head), r.part(op, op.QKV, q.first+j, 2, q.head), p)
		}
	})
}

func (r reference) AttentionBackward(op kernels.AttentionBackward) {
	f := op.Forward
	clear(r.liveValues(op.DQKV))
	r.eachQuery(f, func(q query) {
		x := func(row, third int) []float64 { return r.part(f, f.QKV, row, third, q.head) }
		dx := func(row, third int) []float64 { return r.part(f, op.DQKV, row, third, q.head) }
		dOut, dropoutRow := r.part(f, op.DOut, q.row, 0, q.head), q.row*f.Heads+q.head
		dp := r.dropped(f.Dropout, dropoutRow, tabulate(len(q.p), func(j int) float64 { return dot(dOut, x(q.first+j, 2)) }))
		expected := dot(dp, q.p)
		for j, kept := range r.dropped(f.Dropout, dropoutRow, q.p) {
			dScore := q.p[j] * (dp[j] - expected) * float64(f.Scale())
			addTo(dx(q.row, 0), x(q.first+j, 1), dScore)
			addTo(dx(q.first+j, 1), x(q.row, 0), dScore)
			addTo(dx(q.first+j, 2), dOut, kept)
		}
	})
}
