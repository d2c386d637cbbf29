package nn

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// Packed is the part of a step's input that says how its rows divide into sequences.
type Packed struct {
	bucket       engine.Bucket
	live, starts engine.Tensor
}

// NewPacked declares the inputs.
func NewPacked(g *engine.Graph, bucket engine.Bucket) Packed {
	starts := kernels.Tensor{DType: kernels.I32, Rows: bucket.Sequences + 1, Cols: 1}
	return Packed{bucket, g.Input(engine.Scalar(kernels.I32)), g.Input(starts)}
}

// Sequences describes the division to a kernel.
func (p Packed) Sequences() kernels.Sequences {
	return kernels.Sequences{Starts: p.starts.Tensor, Longest: p.bucket.Longest}
}

// PerToken declares an input with one value for each token.
func (p Packed) PerToken(g *engine.Graph, dtype kernels.DType) engine.Tensor {
	return g.Input(kernels.Tensor{DType: dtype, Rows: p.bucket.Tokens, Cols: 1, Live: p.live.Buffer})
}

// Fill lays count sequences end to end. For each in turn, write is given its number and first row,
// fills its rows of the other inputs, and returns its length.
func (p Packed) Fill(run *engine.Run, count int, write func(sequence, row int) (length int)) {
	starts, row := run.Ints(p.starts), 0
	for sequence := range p.bucket.Sequences {
		if sequence < count {
			row += write(sequence, row)
		}
		starts[sequence+1] = int32(row)
	}
	run.Ints(p.live)[0] = int32(row)
}

// BucketFor returns the bucket that holds count sequences of the given lengths, and their sum.
func BucketFor(count int, length func(sequence int) int) (bucket engine.Bucket, tokens int) {
	longest := 0
	for sequence := range count {
		n := length(sequence)
		tokens, longest = tokens+n, max(longest, n)
	}
	return engine.BucketFor(tokens, count, longest), tokens
}
