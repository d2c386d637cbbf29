package nn

import (
	"fmt"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// Embedding is a table with a row for each id.
type Embedding struct{ Table *engine.Parameter }

// NewEmbedding declares name.weight.
func NewEmbedding(set *engine.Parameters, name string, entries, width int) Embedding {
	return Embedding{set.Add(name+".weight", entries, width, true)}
}

// Forward returns the row of each id. The host has checked that they are in range.
func (e Embedding) Forward(g *engine.Graph, ids engine.Tensor) engine.Tensor {
	return Gather(g, g.Weight(e.Table, kernels.F32), ids)
}

// Gather returns x[rows[i]] as row i, in the compute type. Rows may repeat, and x may be F32.
func Gather(g *engine.Graph, x, rows engine.Tensor) engine.Tensor {
	out := g.Result("Gather", engine.Shape(rows.Tensor, x.Cols, g.Compute()), x)
	engine.Emit(g, kernels.Recorder.GatherRows, kernels.GatherRows{Out: out.Tensor, X: x.Tensor, Rows: rows.Tensor})
	g.Rule(out, func(dOut kernels.Tensor) {
		dx := g.Gradient(x)
		if dx.DType == kernels.F32 {
			scatter(g, dx, rows.Tensor, dOut)
			return
		}
		sums := g.Temporary(engine.Shape(dx, dx.Cols, kernels.F32))
		scatter(g, sums, rows.Tensor, dOut)
		engine.Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: dx, X: sums})
	})
	return out
}

// Concat puts the parts side by side.
func Concat(g *engine.Graph, parts ...engine.Tensor) engine.Tensor {
	if len(parts) == 1 {
		return parts[0]
	}
	starts := make([]int, len(parts)+1)
	for i, part := range parts {
		starts[i+1] = starts[i] + part.Cols
	}
	out := g.Result("Concat", engine.Shape(parts[0].Tensor, starts[len(parts)], g.Compute()), parts...)
	for i, part := range parts {
		engine.Emit(g, kernels.Recorder.CopyColumns, kernels.CopyColumns{Out: out.Tensor, X: part.Tensor, To: starts[i], Count: part.Cols})
	}
	g.Rule(out, func(dOut kernels.Tensor) {
		for i, part := range parts {
			if dPart := g.Gradient(part); dPart.Present() {
				engine.Emit(g, kernels.Recorder.CopyColumns, kernels.CopyColumns{Out: dPart, X: dOut, From: starts[i], Count: part.Cols})
			}
		}
	})
	return out
}

// Conv1D is a convolution along each sequence, with zeros beyond its ends. A row of Weight holds all
// the inputs of the earliest tap first, so PyTorch's [out, in, size] becomes [out, size, in].
type Conv1D struct {
	Linear
	Size int
}

// NewConv1D declares name.weight and name.bias. The size must be odd.
func NewConv1D(set *engine.Parameters, name string, in, out, size int) Conv1D {
	if size%2 != 1 {
		panic(fmt.Sprintf("Conv1D: %s has size %d, want an odd one", name, size))
	}
	return Conv1D{NewLinear(set, name, size*in, out), size}
}

// Forward returns f of the convolution.
func (c Conv1D) Forward(g *engine.Graph, x engine.Tensor, seqs kernels.Sequences, f kernels.Activation) engine.Tensor {
	windows := g.Result("Unfold", engine.Shape(x.Tensor, c.Size*x.Cols, g.Compute()), x)
	engine.Emit(g, kernels.Recorder.Unfold, kernels.Unfold{Windows: windows.Tensor, X: x.Tensor, Sequences: seqs})
	g.Rule(windows, func(dWindows kernels.Tensor) {
		engine.Emit(g, kernels.Recorder.Fold, kernels.Fold{Unfold: kernels.Unfold{Windows: dWindows, X: g.Gradient(x), Sequences: seqs}})
	})
	return c.Linear.Forward(g, windows, f)
}

// MaxPool returns the maximum over sequence s as row s, or zeros if it is empty. The result has the
// rows and live count of rowsOf.
func MaxPool(g *engine.Graph, x engine.Tensor, seqs kernels.Sequences, rowsOf kernels.Tensor) engine.Tensor {
	out := g.Result("MaxPool", engine.Shape(rowsOf, x.Cols, g.Compute()), x)
	op := kernels.MaxPool{Out: out.Tensor, X: x.Tensor, Sequences: seqs}
	engine.Emit(g, kernels.Recorder.MaxPool, op)
	g.Rule(out, func(dOut kernels.Tensor) {
		engine.Emit(g, kernels.Recorder.MaxPoolBackward, kernels.MaxPoolBackward{DX: g.Gradient(x), DOut: dOut, Forward: op})
	})
	return out
}
