package nn

import (
	"errors"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// CRF is a linear-chain conditional random field over K tags. Both tables are [K+1 x K+1], from-tag
// by to-tag; row K is the start and column K the end. Emissions are F32, as from [Linear.Logits].
type CRF struct {
	Moves   *engine.Parameter // nil means all zeros
	Allowed *engine.Array     // F32, 0 or -Inf; nil allows every move
}

func (c CRF) chain(g *engine.Graph, emissions engine.Tensor, seqs kernels.Sequences) (chain kernels.Chain, moves engine.Tensor) {
	chain = kernels.Chain{Emissions: emissions.Tensor, Sequences: seqs}
	chain.Saved = g.Temporary(engine.Shape(emissions.Tensor, 2*emissions.Cols, kernels.F32))
	if c.Moves != nil {
		moves = g.Weight(c.Moves, kernels.F32)
		chain.Moves = moves.Tensor
	}
	if c.Allowed != nil {
		chain.Allowed = c.Allowed.Tensor
	}
	return chain, moves
}

// Loss returns scale times the sum of the sequences' negative log-likelihoods, for
// [engine.Graph.Backward]. The tags must be in range; a forbidden move among them gives +Inf.
func (c CRF) Loss(g *engine.Graph, emissions, tags engine.Tensor, seqs kernels.Sequences, scale engine.Tensor) engine.Tensor {
	chain, moves := c.chain(g, emissions, seqs)
	loss := g.Result("CRF", engine.Scalar(kernels.F32), emissions, moves)
	op := kernels.ChainLoss{Loss: loss.Tensor, Gold: tags.Tensor, Scale: scale.Tensor, Chain: chain}
	op.DEmissions = g.Temporary(engine.Shape(emissions.Tensor, emissions.Cols, g.Compute()))
	if moves.Tracked() {
		op.DMoves = g.Temporary(moves.Tensor)
	}
	engine.Emit(g, kernels.Recorder.ChainLoss, op)
	g.Rule(loss, func(dLoss kernels.Tensor) {
		if dLoss.Present() {
			g.Fail(errors.New("a CRF's loss has no gradient rule as the input of another operation; use its scale"))
		}
		g.Pass(emissions, op.DEmissions)
		g.Pass(moves, op.DMoves)
	})
	return loss
}

// Decode returns the tags of each sequence's best allowed path. With confidence, a row of
// probabilities holds its tag's marginal, and then its probability given the tag before it (the
// marginal again at a sequence's start). A span's probability is thus its first marginal times the
// later conditionals. Both are NaN throughout a sequence with an emission that is not finite.
func (c CRF) Decode(g *engine.Graph, emissions engine.Tensor, seqs kernels.Sequences, confidence bool) (tags, probabilities engine.Tensor) {
	chain, _ := c.chain(g, emissions, seqs)
	tags.Tensor = g.Temporary(engine.Shape(emissions.Tensor, 1, kernels.I32))
	if confidence {
		probabilities.Tensor = g.Temporary(engine.Shape(emissions.Tensor, 2, kernels.F32))
	}
	engine.Emit(g, kernels.Recorder.ChainDecode, kernels.ChainDecode{Path: tags.Tensor, Probabilities: probabilities.Tensor, Chain: chain})
	return tags, probabilities
}
