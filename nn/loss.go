package nn

import (
	"errors"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// CrossEntropy returns the weighted sum of each row's loss, for [engine.Graph.Backward].
// Weights of 1/n on n rows give their mean, and a weight of zero leaves a row out.
func CrossEntropy(g *engine.Graph, logits, labels, weights engine.Tensor) engine.Tensor {
	loss := g.Result("CrossEntropy", engine.Scalar(kernels.F32), logits)
	dLogits := g.Temporary(engine.Shape(logits.Tensor, logits.Cols, g.Compute()))
	engine.Emit(g, kernels.Recorder.CrossEntropy, kernels.CrossEntropy{
		Loss: loss.Tensor, DLogits: dLogits, Logits: logits.Tensor, Labels: labels.Tensor, Weights: weights.Tensor,
	})
	g.Rule(loss, func(dLoss kernels.Tensor) {
		if dLoss.Present() {
			g.Fail(errors.New("CrossEntropy has no gradient rule as the input of another operation; scale it by its weights"))
		}
		g.Pass(logits, dLogits)
	})
	return loss
}
