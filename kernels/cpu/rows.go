package cpu

import (
	"sort"

	"github.com/medley/medley/kernels"
)

// bounds are the starts of packed sequences.
type bounds []int32

func boundsOf(s kernels.Sequences) bounds { return ints(s.Starts) }

func (b bounds) count() int { return len(b) - 1 }

// rows returns the rows of a sequence, which are none if there is no such sequence.
func (b bounds) rows(sequence int) span {
	if sequence >= b.count() {
		return span{}
	}
	return span{int(b[sequence]), int(b[sequence+1] - b[sequence])}
}

// holding returns the sequence of a live row.
func (b bounds) holding(row int) int {
	return sort.Search(b.count(), func(s int) bool { return int(b[s+1]) > row })
}

func (r *recorder) GatherRows(op kernels.GatherRows) {
	out, x, rows := matrixOf(op.Out), matrixOf(op.X), ints(op.Rows)
	r.eachRow(out, func(_ *worker, i int) { copy(out.row(i), x.row(int(rows[i]))) })
}

func (r *recorder) CopyColumns(op kernels.CopyColumns) {
	out, x := matrixOf(op.Out), matrixOf(op.X)
	r.eachRow(out, func(_ *worker, i int) { copy(out.row(i)[op.To:], x.row(i)[op.From:][:op.Count]) })
}

// eachWindow records body for each row, with the rows of its sequence that are within reach.
func (r *recorder) eachWindow(op kernels.Unfold, body func(i, from, to int)) {
	starts, reach := boundsOf(op.Sequences), op.Size()/2
	r.eachRow(matrixOf(op.Windows), func(_ *worker, i int) {
		rows := starts.rows(starts.holding(i))
		body(i, max(i-reach, rows.from), min(i+reach+1, rows.end()))
	})
}

func (r *recorder) Unfold(op kernels.Unfold) {
	windows, x, reach := matrixOf(op.Windows), matrixOf(op.X), op.Size()/2
	r.eachWindow(op, func(i, from, to int) {
		window, before := windows.row(i), (from-i+reach)*x.cols
		clear(window[:before])
		clear(window[before+copy(window[before:], x.data[from*x.cols:to*x.cols]):])
	})
}

func (r *recorder) Fold(op kernels.Fold) {
	windows, x, reach := matrixOf(op.Windows), matrixOf(op.X), op.Size()/2
	r.eachWindow(op.Unfold, func(i, from, to int) {
		sum := x.row(i)
		clear(sum)
		for j := from; j < to; j++ {
			r.simd.Add(sum, sum, windows.row(j)[(i-j+reach)*x.cols:])
		}
	})
}

func (r *recorder) MaxPool(op kernels.MaxPool) {
	out, x, starts := matrixOf(op.Out), matrixOf(op.X), boundsOf(op.Sequences)
	r.eachRow(out, func(_ *worker, s int) {
		rows, top := starts.rows(s), out.row(s)
		if rows.count == 0 {
			clear(top)
			return
		}
		copy(top, x.row(rows.from))
		for i := rows.from + 1; i < rows.end(); i++ {
			r.simd.Max(top, top, x.row(i))
		}
	})
}

func (r *recorder) MaxPoolBackward(op kernels.MaxPoolBackward) {
	dx, dOut, out, x := matrixOf(op.DX), matrixOf(op.DOut), matrixOf(op.Forward.Out), matrixOf(op.Forward.X)
	starts := boundsOf(op.Forward.Sequences)
	r.eachRow(dx, func(_ *worker, i int) { clear(dx.row(i)) })
	r.eachRow(dOut, func(_ *worker, s int) {
		rows, d := starts.rows(s), dOut.row(s)
		for j, top := range out.row(s) {
			for at := rows.from*x.cols + j; at < rows.end()*x.cols; at += x.cols {
				if x.data[at] == top {
					dx.data[at] = d[j]
					break
				}
			}
		}
	})
}
