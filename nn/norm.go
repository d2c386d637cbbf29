package nn

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// LayerNorm normalises each row. Its methods fuse it with what comes before it in a transformer.
type LayerNorm struct {
	Scale, Shift *engine.Parameter
	Epsilon      float32
}

// NewLayerNorm declares name.weight and name.bias.
func NewLayerNorm(set *engine.Parameters, name string, width int, epsilon float32) LayerNorm {
	return LayerNorm{set.Add(name+".weight", 1, width, false), set.Add(name+".bias", 1, width, false), epsilon}
}

// normalized is a layer norm's result, with what its backward pass needs.
type normalized struct {
	out, scale, shift engine.Tensor
	norm              kernels.LayerNorm
}

func (n LayerNorm) result(g *engine.Graph, op string, rowsOf kernels.Tensor, inputs ...engine.Tensor) normalized {
	r := normalized{scale: g.Weight(n.Scale, kernels.F32), shift: g.Weight(n.Shift, kernels.F32)}
	r.out = g.Result(op, engine.Shape(rowsOf, n.Scale.Cols, g.Compute()), append(inputs, r.scale, r.shift)...)
	r.norm = kernels.LayerNorm{Scale: r.scale.Tensor, Shift: r.shift.Tensor, Epsilon: n.Epsilon}
	if r.out.Tracked() {
		r.norm.Normed, r.norm.InvStd = g.Temporary(r.out.Tensor), g.Temporary(engine.Shape(rowsOf, 1, kernels.F32))
	}
	return r
}

// backward completes and emits op, and returns the gradient of the sum that was normalised.
func (r normalized) backward(g *engine.Graph, op kernels.NormBackward) kernels.Tensor {
	op.Norm, op.DScale, op.DShift = r.norm, g.Gradient(r.scale), g.Gradient(r.shift)
	if !op.DSum.Present() {
		op.DSum = g.Temporary(op.DOut)
	}
	engine.Emit(g, kernels.Recorder.NormBackward, op)
	return op.DSum
}

// Forward returns norm(x).
func (n LayerNorm) Forward(g *engine.Graph, x engine.Tensor) engine.Tensor {
	r := n.result(g, "LayerNorm", x.Tensor, x)
	engine.Emit(g, kernels.Recorder.AddNorm, kernels.AddNorm{Out: r.out.Tensor, X: x.Tensor, Norm: r.norm})
	g.Rule(r.out, func(dOut kernels.Tensor) { r.backward(g, kernels.NormBackward{DSum: g.Gradient(x), DOut: dOut}) })
	return r.out
}

// Residual returns norm(dropout(linear(x)) + residual).
func (n LayerNorm) Residual(g *engine.Graph, linear Linear, x, residual engine.Tensor, dropout float32) engine.Tensor {
	projected := linear.product(g, x, g.Compute(), kernels.Identity, engine.Tensor{})
	bias, drop := g.Weight(linear.Bias, kernels.F32), g.Dropout(dropout)
	r := n.result(g, "AddNorm", x.Tensor, projected, residual, bias)
	if linear.inF8(g) { // then the next layer is likely to be, too
		r.out.F8 = g.Temporary(engine.Shape(r.out.Tensor, r.out.Cols, kernels.F8))
	}
	engine.Emit(g, kernels.Recorder.AddNorm, kernels.AddNorm{
		Out: r.out.Tensor, Coarse: r.out.F8, X: projected.Tensor, Residual: residual.Tensor, Norm: r.norm, Dropout: drop,
	})
	g.Rule(r.out, func(dOut kernels.Tensor) {
		r.backward(g, kernels.NormBackward{
			DSum: g.Gradient(residual), DX: g.Gradient(projected), DBias: g.Gradient(bias), DOut: dOut, Before: drop,
		})
	})
	return r.out
}

// Lookup is an embedding table and the row of it that each token takes. Without ids, that is row 0.
type Lookup struct {
	Table *engine.Parameter
	IDs   engine.Tensor
}

// Embed returns dropout(norm(the sum of the lookups)). The first lookup must have ids.
func (n LayerNorm) Embed(g *engine.Graph, dropout float32, lookups ...Lookup) engine.Tensor {
	op := kernels.Embed{Dropout: g.Dropout(dropout)}
	var tables []engine.Tensor
	for i, lookup := range lookups {
		tables = append(tables, g.Weight(lookup.Table, kernels.F32))
		op.Lookups = append(op.Lookups, kernels.Lookup{Table: tables[i].Tensor, IDs: lookup.IDs.Tensor})
	}
	r := n.result(g, "Embed", lookups[0].IDs.Tensor, tables...)
	op.Out, op.Norm = r.out.Tensor, r.norm
	engine.Emit(g, kernels.Recorder.Embed, op)
	g.Rule(r.out, func(dOut kernels.Tensor) {
		dSum := r.backward(g, kernels.NormBackward{DOut: dOut, After: op.Dropout})
		for i, table := range tables {
			scatter(g, g.Gradient(table), op.Lookups[i].IDs, dSum)
		}
	})
	return r.out
}

func scatter(g *engine.Graph, dTable, ids, dRows kernels.Tensor) {
	switch {
	case !dTable.Present():
	case ids.Present():
		engine.Emit(g, kernels.Recorder.ScatterRows, kernels.ScatterRows{DTable: dTable, IDs: ids, DRows: dRows})
	default:
		engine.Emit(g, kernels.Recorder.Clear, kernels.Clear{Out: dTable})
		engine.Emit(g, kernels.Recorder.ActivateBackward, kernels.ActivateBackward{DBias: dTable.View(0, 1, dTable.Cols), DOut: dRows})
	}
}
