package engine

import (
	"cmp"

	"github.com/medley/medley/kernels"
)

// Tensor is a value within a [Graph]. The zero Tensor stands for an absent one.
type Tensor struct {
	kernels.Tensor
	F8   kernels.Tensor // optional: the same value, for a coarse product
	node *node          // nil if no gradient can flow through it
}

// Detach returns the same value, cut off from the tape.
func (t Tensor) Detach() Tensor { return Tensor{Tensor: t.Tensor} }

// Tracked reports whether a backward pass could ask for the tensor's gradient.
func (t Tensor) Tracked() bool { return t.node != nil }

// Mode says what a step is for.
type Mode uint8

const (
	// Inference steps have no dropout and no tape.
	Inference Mode = iota
	// Training steps have both.
	Training
)

// Graph is a step under construction. Nothing runs while it is built.
type Graph struct {
	mode            Mode
	compute, coarse kernels.DType
	calls           []func(kernels.Recorder)
	blocks          []*block
	blockOf         map[*kernels.Buffer]*block
	uses            []use
	err             error

	randomKey Tensor
	sites     uint32
	firstRows map[Rows]Tensor
	tape
}

// Compute returns the type of activations.
func (g *Graph) Compute() kernels.DType { return g.compute }

// Coarse returns the 8-bit type in which hidden layers multiply, or zero.
func (g *Graph) Coarse() kernels.DType { return g.coarse }

// Fail makes the recording end with err, unless it has failed already.
func (g *Graph) Fail(err error) { g.err = cmp.Or(g.err, err) }

// Emit checks an operation and appends it to the step:
//
//	engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{Out: out, A: a, B: b})
//
// An intermediate tensor keeps its memory from the first operation that names it to the last.
func Emit[Op kernels.Op](g *Graph, call func(kernels.Recorder, Op), op Op) {
	op.Check()
	for _, t := range kernels.Operands(op) {
		if b := g.blockOf[t.Buffer]; b != nil {
			b.first, b.last = min(b.first, len(g.calls)), len(g.calls)
		} else {
			g.uses = append(g.uses, use{t, len(g.calls)})
		}
	}
	g.calls = append(g.calls, func(r kernels.Recorder) { call(r, op) })
}

// Temporary returns an intermediate tensor with the type, shape and live count of like.
// It is outside the tape; see [Graph.Result].
func (g *Graph) Temporary(like kernels.Tensor) kernels.Tensor {
	b := newBlock(like.Size())
	g.blocks = append(g.blocks, b)
	g.blockOf[&b.buffer] = b
	like.Buffer, like.Offset = &b.buffer, 0
	return like
}

// Shape describes a tensor with the rows and live count of another.
func Shape(rowsOf kernels.Tensor, cols int, dtype kernels.DType) kernels.Tensor {
	return kernels.Tensor{DType: dtype, Rows: rowsOf.Rows, Cols: cols, Live: rowsOf.Live}
}

// Scalar describes a tensor of one element.
func Scalar(dtype kernels.DType) kernels.Tensor {
	return kernels.Tensor{DType: dtype, Rows: 1, Cols: 1}
}

// Input declares a tensor, shaped as like, that the host supplies with each run.
func (g *Graph) Input(like kernels.Tensor) Tensor {
	t := g.Temporary(like)
	g.blockOf[t.Buffer].role = input
	return Tensor{Tensor: t}
}

// Output makes an intermediate tensor readable after each run, and returns it.
func (g *Graph) Output(t Tensor) Tensor {
	b := g.blockOf[t.Buffer]
	if b == nil || b.role == input {
		panic("Output: " + t.String() + " is not computed by this step")
	}
	b.role = output
	return t
}

// Dropout is DropoutOver for a tensor with a row for each token.
func (g *Graph) Dropout(rate float32) kernels.Dropout { return g.DropoutOver(Rows{PerToken: 1}, rate) }

// Rows says how many rows a tensor has for each token and each sequence of a batch.
type Rows struct{ PerToken, PerSequence int }

// DropoutOver returns dropout with random numbers of its own, or none in inference.
// [Run.Seed] and [Run.StartAt] choose the numbers.
func (g *Graph) DropoutOver(rows Rows, rate float32) kernels.Dropout {
	if g.mode == Inference || rate == 0 {
		return kernels.Dropout{}
	}
	if !g.randomKey.Present() {
		g.randomKey, g.firstRows = g.Input(kernels.Tensor{DType: kernels.I32, Rows: 1, Cols: 2}), map[Rows]Tensor{}
	}
	if !g.firstRows[rows].Present() {
		g.firstRows[rows] = g.Input(Scalar(kernels.I32))
	}
	g.sites++
	return kernels.Dropout{Rate: rate, Key: g.randomKey.Tensor, Site: g.sites, FirstRow: g.firstRows[rows].Tensor}
}

// Weight returns a parameter as F32 or in the compute type. Its gradient is F32 either way.
func (g *Graph) Weight(p *Parameter, dtype kernels.DType) Tensor {
	flat := p.set.Values
	if dtype != kernels.F32 {
		flat = p.set.Rounded
	}
	if g.mode == Inference || p.set.Gradients == nil {
		return Tensor{Tensor: p.In(flat)}
	}
	return Tensor{Tensor: p.In(flat), node: g.leaf(p)}
}
