package nn

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// NewCoarseLinear declares a layer that multiplies in 8 bits on a device that does. In F8 its input has no
// scale of its own, so it should be near 1 in size, as after a layer norm.
func NewCoarseLinear(set *engine.Parameters, name string, in, out int) Linear {
	l := NewLinear(set, name, in, out)
	l.Weight.Coarse = in%16 == 0 && out%16 == 0
	return l
}

// Into is Forward for a result that only the next layer reads, which may then stay in 8 bits.
func (l Linear) Into(g *engine.Graph, next Linear, x engine.Tensor, f kernels.Activation) engine.Tensor {
	if l.inF8(g) && next.inF8(g) {
		return l.productInF8(g, x, kernels.F8, f)
	}
	return l.Forward(g, x, f)
}

func (l Linear) inF8(g *engine.Graph) bool { return l.Weight.Coarse && g.Coarse() == kernels.F8 }

func (l Linear) productInF8(g *engine.Graph, x engine.Tensor, dtype kernels.DType, f kernels.Activation) engine.Tensor {
	if x.DType == kernels.F8 {
		x.F8 = x.Tensor
	} else if !x.F8.Present() {
		x.F8 = g.Temporary(engine.Shape(x.Tensor, x.Cols, kernels.F8))
		engine.Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: x.F8, X: x.Tensor, Step: 1})
	}
	weight, step := l.Weight.InF8()
	out := g.Temporary(engine.Shape(x.Tensor, l.Weight.Rows, dtype))
	engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{
		Out: out, A: x.F8, B: weight, TransposeB: true, ConstantB: true, Coarse: true, Step: step,
		Bias: g.Weight(l.Bias, kernels.BF16).Tensor, Activation: f,
	})
	return engine.Tensor{Tensor: out}
}
