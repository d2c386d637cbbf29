package nn

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// Attention returns multi-head self-attention within each sequence. A row of qkv holds the
// queries, the keys and the values.
func Attention(g *engine.Graph, qkv engine.Tensor, sequences kernels.Sequences, heads int, dropout float32) engine.Tensor {
	out := g.Result("Attention", engine.Shape(qkv.Tensor, qkv.Cols/3, g.Compute()), qkv)
	drop := g.DropoutOver(engine.Rows{PerToken: heads}, dropout)
	op := kernels.Attention{Out: out.Tensor, QKV: qkv.Tensor, Sequences: sequences, Heads: heads, Dropout: drop}
	if out.Tracked() {
		op.Saved = g.Temporary(engine.Shape(qkv.Tensor, heads, kernels.F32))
	}
	engine.Emit(g, kernels.Recorder.Attention, op)
	g.Rule(out, func(dOut kernels.Tensor) {
		engine.Emit(g, kernels.Recorder.AttentionBackward, kernels.AttentionBackward{DQKV: g.Gradient(qkv), DOut: dOut, Forward: op})
	})
	return out
}
