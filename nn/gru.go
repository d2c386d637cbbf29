package nn

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// BiGRU is PyTorch's bidirectional GRU. Input stacks its weight_ih_l0 on weight_ih_l0_reverse, and
// Recurrent its weight_hh_l0 on weight_hh_l0_reverse; the biases likewise.
type BiGRU struct{ Input, Recurrent Linear }

// NewBiGRU declares a weight and a bias under each of name.input and name.recurrent.
func NewBiGRU(set *engine.Parameters, name string, in, hidden int) BiGRU {
	return BiGRU{NewLinear(set, name+".input", in, 6*hidden), NewLinear(set, name+".recurrent", hidden, 6*hidden)}
}

// Forward returns the state of both directions at each row, side by side.
func (r BiGRU) Forward(g *engine.Graph, x engine.Tensor, seqs kernels.Sequences) engine.Tensor {
	inputs, hidden := r.Input.Forward(g, x, kernels.Identity), r.Recurrent.Weight.Cols
	weight, bias := g.Weight(r.Recurrent.Weight, g.Compute()), g.Weight(r.Recurrent.Bias, kernels.F32)
	states := func(count int) kernels.Tensor { return engine.Shape(x.Tensor, count*hidden, g.Compute()) }
	out := g.Result("GRU", states(2), inputs, weight, bias)
	op := kernels.GRU{Out: out.Tensor, Inputs: inputs.Tensor, Weight: weight.Tensor, Bias: bias.Tensor, Sequences: seqs}
	if out.Tracked() {
		op.Saved, op.Previous = g.Temporary(states(2*kernels.GRUNotes)), []kernels.Tensor{g.Temporary(states(1)), g.Temporary(states(1))}
	}
	engine.Emit(g, kernels.Recorder.GRU, op)
	g.Rule(out, func(dOut kernels.Tensor) {
		dRecurrent := []kernels.Tensor{g.Temporary(states(3)), g.Temporary(states(3))}
		engine.Emit(g, kernels.Recorder.GRUBackward, kernels.GRUBackward{DInputs: g.Gradient(inputs), DRecurrent: dRecurrent, DOut: dOut, Forward: op})
		dWeight, dBias := g.Gradient(weight), g.Gradient(bias)
		if !dWeight.Present() {
			return
		}
		for direction, d := range dRecurrent {
			first := direction * d.Cols
			engine.Emit(g, kernels.Recorder.ActivateBackward, kernels.ActivateBackward{DBias: dBias.View(first, 1, d.Cols), DOut: d})
			engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{
				Out: dWeight.View(first*hidden, d.Cols, hidden), A: d, TransposeA: true, B: op.Previous[direction],
			})
		}
	})
	return out
}
