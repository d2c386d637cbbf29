package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
)

// normalizer returns a function that writes the layer norm of sum, row i of its input, to out.
func (r *recorder) normalizer(norm kernels.LayerNorm) func(out, sum []float32, i int) {
	scale, shift, saved, invStds := floats(norm.Scale), floats(norm.Shift), matrixOf(norm.Normed), floats(norm.InvStd)
	return func(out, sum []float32, i int) {
		width := float32(len(out))
		r.simd.Affine(out, sum, -r.simd.Sum(sum)/width, 1)
		invStd := float32(1 / math.Sqrt(float64(r.simd.Dot(out, out)/width+norm.Epsilon)))
		normed := out
		if saved.present() {
			normed, invStds[i] = saved.row(i), invStd
		}
		r.simd.Affine(normed, out, 0, invStd)
		r.simd.MulAdd(out, normed, scale, shift)
	}
}

func (r *recorder) Embed(op kernels.Embed) {
	out, normalize, drop := matrixOf(op.Out), r.normalizer(op.Norm), r.dropout(op.Dropout)
	var tables []matrix
	var ids [][]int32
	for _, lookup := range op.Lookups {
		tables, ids = append(tables, matrixOf(lookup.Table)), append(ids, ints(lookup.IDs))
	}
	r.eachRow(out, func(_ *worker, i int) {
		row := out.row(i)
		clear(row)
		for k := range tables {
			entry := 0
			if ids[k] != nil {
				entry = int(ids[k][i])
			}
			r.simd.Add(row, row, tables[k].row(entry))
		}
		normalize(row, row, i)
		drop(row, row, i)
	})
}

func (r *recorder) AddNorm(op kernels.AddNorm) {
	out, x, residual := matrixOf(op.Out), matrixOf(op.X), matrixOf(op.Residual)
	normalize, drop := r.normalizer(op.Norm), r.dropout(op.Dropout)
	r.eachRow(out, func(_ *worker, i int) {
		row := out.row(i)
		sum := drop(row, x.row(i), i)
		if residual.present() {
			r.simd.Add(row, sum, residual.row(i))
			sum = row
		}
		normalize(row, sum, i)
	})
}

func (r *recorder) NormBackward(op kernels.NormBackward) {
	dSums, dx, dOut, normeds := matrixOf(op.DSum), matrixOf(op.DX), matrixOf(op.DOut), matrixOf(op.Norm.Normed)
	scale, invStds := floats(op.Norm.Scale), floats(op.Norm.InvStd)
	before, after, width := r.dropout(op.Before), r.dropout(op.After), dOut.cols
	r.pool.reserve(width)
	r.sumRows(dOut, []kernels.Tensor{op.DScale, op.DShift, op.DBias}, func(w *worker, i int, sums []float32) {
		dScale, dShift, dBias := sums[:width], sums[width:2*width], sums[2*width:]
		normed, dSum := normeds.row(i), dSums.row(i)
		d := after(w.scratch, dOut.row(i), i)
		r.simd.MulAdd(dScale, d, normed, dScale)
		r.simd.Add(dShift, dShift, d)

		r.simd.Mul(dSum, d, scale)
		mean := r.simd.Sum(dSum) / float32(width)
		r.simd.Axpy(dSum, normed, -r.simd.Dot(dSum, normed)/float32(width))
		r.simd.Affine(dSum, dSum, -mean, invStds[i])

		d = before(w.scratch, dSum, i)
		r.simd.Add(dBias, dBias, d)
		if dx.present() {
			copy(dx.row(i), d)
		}
	})
}

// ScatterRows gives each task some columns of every row, so that each sum keeps the rows' order.
func (r *recorder) ScatterRows(op kernels.ScatterRows) {
	const taskCols = 128
	table, ids, rows := matrixOf(op.DTable), ints(op.IDs), matrixOf(op.DRows)
	r.Clear(kernels.Clear{Out: op.DTable})
	r.parallel(func() int { return ceilDiv(rows.cols, taskCols) }, func(_ *worker, task int) {
		cols := span{0, rows.cols}.piece(task*taskCols, taskCols)
		for i, id := range ids[:rows.liveRows()] {
			sum := table.row(int(id))[cols.from:cols.end()]
			r.simd.Add(sum, sum, rows.row(i)[cols.from:])
		}
	})
}
