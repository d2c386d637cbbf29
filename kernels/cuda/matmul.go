package cuda

import (
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cuda/internal/nvidia"
)

// MatMul hands cuBLASLt the transposed problem, Out' = op(B)' op(A)', because a row-major matrix
// is its own transpose in column-major order.
func (r *recorder) MatMul(op kernels.MatMul) {
	problem := nvidia.Problem{A: layoutOf(op.B), B: layoutOf(op.A), D: layoutOf(op.Out), TransposeA: op.TransposeB, TransposeB: op.TransposeA}
	operands := nvidia.Operands{A: addressOf(op.B), B: addressOf(op.A), D: addressOf(op.Out), Bias: addressOf(op.Bias)}
	problem.Accumulate = op.Accumulate
	// Epilogues are sure to exist only for aligned results of the operands' type.
	bias, f := op.Bias, op.Activation
	if op.Out.DType == op.A.DType && op.Out.Cols%8 == 0 {
		if bias.Present() {
			problem.Epilogue, bias = nvidia.EpilogueBias, kernels.Tensor{}
		}
		switch {
		case f == kernels.ReLU:
			problem.Epilogue, f = problem.Epilogue|nvidia.EpilogueReLU, kernels.Identity
		case f != kernels.Identity && op.Out.DType == kernels.BF16:
			problem.Epilogue, f = problem.Epilogue|nvidia.EpilogueGELU, kernels.Identity
		}
	}
	r.calls = append(r.calls, func() (func() error, error) {
		algorithm, err := r.algorithm(problem, operands.Bias)
		return func() error { return r.products.Multiply(problem, algorithm, operands) }, err
	})
	if bias.Present() || f != kernels.Identity {
		r.activate(kernels.Activate{Out: op.Out, X: op.Out, Activation: f}, bias)
	}
}

func layoutOf(t kernels.Tensor) nvidia.Layout {
	address := addressOf(t) | kernels.Alignment
	layout := nvidia.Layout{Type: nvidia.TypeF32, Rows: t.Cols, Cols: t.Rows, Alignment: int(address & -address)}
	if t.DType == kernels.BF16 {
		layout.Type = nvidia.TypeBF16
	}
	return layout
}
