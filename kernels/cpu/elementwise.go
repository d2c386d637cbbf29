package cpu

import "github.com/medley/medley/kernels"

// activation returns nil functions for the identity.
func (d *Device) activation(f kernels.Activation) (value func(dst, x []float32), slope func(dst, x, d []float32)) {
	switch f {
	case kernels.ReLU:
		return d.simd.ReLU, d.simd.ReLUSlope
	case kernels.GELU:
		return d.simd.GELU, d.simd.GELUSlope
	case kernels.GELUTanh:
		return d.simd.GELUTanh, d.simd.GELUTanhSlope
	default:
		return nil, nil
	}
}

func (r *recorder) Activate(op kernels.Activate) {
	out, x, drop := matrixOf(op.Out), matrixOf(op.X), r.dropout(op.Dropout)
	value, _ := r.activation(op.Activation)
	r.eachRow(x, func(_ *worker, i int) {
		dst, row := out.row(i), x.row(i)
		if value != nil {
			value(dst, row)
			row = dst
		}
		move(dst, drop(dst, row, i))
	})
}

func (r *recorder) ActivateBackward(op kernels.ActivateBackward) {
	dx, dOut, x, drop := matrixOf(op.DX), matrixOf(op.DOut), matrixOf(op.X), r.dropout(op.Dropout)
	_, slope := r.activation(op.Activation)
	r.pool.reserve(dOut.cols)
	r.sumRows(dOut, []kernels.Tensor{op.DBias}, func(w *worker, i int, dBias []float32) {
		dst := w.scratch[:dOut.cols]
		if dx.present() {
			dst = dx.row(i)
		}
		row := drop(dst, dOut.row(i), i)
		if slope != nil {
			slope(dst, x.row(i), row)
			row = dst
		}
		if dx.present() {
			move(dst, row)
		}
		r.simd.Add(dBias, dBias, row)
	})
}

func (r *recorder) Add(op kernels.Add) {
	out, a, b := matrixOf(op.Out), matrixOf(op.A), matrixOf(op.B)
	r.eachRow(out, func(_ *worker, i int) { r.simd.Add(out.row(i), a.row(i), b.row(i)) })
}

func (r *recorder) Convert(op kernels.Convert) {
	out, x := matrixOf(op.Out), matrixOf(op.X)
	written := memoryOf(op.Out)
	r.add(func() {
		written.version++
		copy(out.data, x.data[:x.liveRows()*x.cols])
	})
}

func (r *recorder) Clear(op kernels.Clear) {
	out := bytesOf(op.Out)
	size := op.Out.DType.Size()
	r.inPieces(op.Out.Len(), func(_, from, to int) { clear(out[from*size : to*size]) })
}
