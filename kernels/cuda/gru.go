package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// gru is gru.cuh's Gru.
type gru struct {
	states, inputs, saved uintptr
	own                   [kernels.Directions]uintptr
	weight, bias          uintptr
	sequences             sequences
}

func (r *recorder) GRU(op kernels.GRU) { r.recur("gru", op, op.Out, op.Inputs, op.Previous) }

func (r *recorder) GRUBackward(op kernels.GRUBackward) {
	r.recur("gru_backward", op.Forward, op.DOut, op.DInputs, op.DRecurrent)
}

func (r *recorder) recur(kernel string, op kernels.GRU, states, inputs kernels.Tensor, own []kernels.Tensor) {
	g := gru{
		states: addressOf(states), inputs: addressOf(inputs), saved: addressOf(op.Saved),
		weight: addressOf(op.Weight), bias: addressOf(op.Bias), sequences: sequencesOf(op.Sequences, op.Out),
	}
	for direction, t := range own {
		g.own[direction] = addressOf(t)
	}
	m := module{"gru_plain.cu", fmt.Sprintf("T=%s HIDDEN=%d", typeNames[op.Out.DType], op.Hidden())}
	r.launch(m, kernel, dim{X: op.Sequences.Capacity(), Y: kernels.Directions}, dim{X: blockThreads}, g)
}
