// Package nn holds layers and losses. Each appends its fused operations to an [engine.Graph] and
// leaves its gradient rule on the tape.
package nn

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// Linear is x Weight' + Bias, with Weight [out x in] as in PyTorch.
type Linear struct{ Weight, Bias *engine.Parameter }

// NewLinear declares name.weight and name.bias.
func NewLinear(set *engine.Parameters, name string, in, out int) Linear {
	return Linear{set.Add(name+".weight", out, in, true), set.Add(name+".bias", 1, out, false)}
}

// Forward returns f(x Weight' + Bias).
func (l Linear) Forward(g *engine.Graph, x engine.Tensor, f kernels.Activation) engine.Tensor {
	bias := g.Weight(l.Bias, kernels.F32)
	if f == kernels.Identity || !x.Tracked() && !bias.Tracked() {
		return l.product(g, x, g.Compute(), f, bias)
	}
	// The backward pass needs the activation's input, and sums the bias's gradient on its way.
	return activate(g, l.product(g, x, g.Compute(), kernels.Identity, engine.Tensor{}), f, kernels.Dropout{}, bias)
}

// Logits returns x Weight' + Bias in float32, whatever the compute type.
func (l Linear) Logits(g *engine.Graph, x engine.Tensor) engine.Tensor {
	return l.product(g, x, kernels.F32, kernels.Identity, g.Weight(l.Bias, kernels.F32))
}

// product always adds the bias, but finds its gradient only if given trainedBias. Otherwise that
// is left to the next operation, which reads the same rows anyway.
func (l Linear) product(g *engine.Graph, x engine.Tensor, dtype kernels.DType, f kernels.Activation, trainedBias engine.Tensor) engine.Tensor {
	if l.inF8(g) {
		return l.productInF8(g, x, dtype, f)
	}
	weight := g.Weight(l.Weight, g.Compute())
	out := g.Result("Linear", engine.Shape(x.Tensor, l.Weight.Rows, dtype), x, weight, trainedBias)
	engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{
		Out: out.Tensor, A: x.Tensor, B: weight.Tensor, TransposeB: true, ConstantB: !weight.Tracked(),
		Bias: g.Weight(l.Bias, dtype).Tensor, Activation: f, Coarse: l.Weight.Coarse && g.Coarse() == kernels.I8,
	})
	g.Rule(out, func(dOut kernels.Tensor) {
		if dBias := g.Gradient(trainedBias); dBias.Present() {
			engine.Emit(g, kernels.Recorder.ActivateBackward, kernels.ActivateBackward{DBias: dBias, DOut: dOut})
		}
		if dWeight, add := g.GradientSum(weight); dWeight.Present() {
			engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{Out: dWeight, A: dOut, TransposeA: true, B: x.Tensor, Accumulate: add})
		}
		if dx, add := g.GradientSum(x); dx.Present() {
			engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{Out: dx, A: dOut, B: weight.Tensor, ConstantB: !weight.Tracked(), Accumulate: add})
		}
	})
	return out
}

// Dropout zeroes elements of x at the given rate in training, and scales the rest up to match.
func Dropout(g *engine.Graph, x engine.Tensor, rate float32) engine.Tensor {
	return DropoutOver(g, x, engine.Rows{PerToken: 1}, rate)
}

// DropoutOver is Dropout for a tensor whose rows are not tokens.
func DropoutOver(g *engine.Graph, x engine.Tensor, rows engine.Rows, rate float32) engine.Tensor {
	if drop := g.DropoutOver(rows, rate); drop.Rate > 0 {
		return activate(g, x, kernels.Identity, drop, engine.Tensor{})
	}
	return x
}

// activate returns dropout(f(x)). If bias was added to x, this finds its gradient.
func activate(g *engine.Graph, x engine.Tensor, f kernels.Activation, drop kernels.Dropout, bias engine.Tensor) engine.Tensor {
	out := g.Result("Activate", x.Tensor, x, bias)
	engine.Emit(g, kernels.Recorder.Activate, kernels.Activate{Out: out.Tensor, X: x.Tensor, Activation: f, Dropout: drop})
	g.Rule(out, func(dOut kernels.Tensor) {
		backward := kernels.ActivateBackward{DX: g.Gradient(x), DBias: g.Gradient(bias), DOut: dOut, Activation: f, Dropout: drop}
		if f != kernels.Identity {
			backward.X = x.Tensor
		}
		engine.Emit(g, kernels.Recorder.ActivateBackward, backward)
	})
	return out
}
