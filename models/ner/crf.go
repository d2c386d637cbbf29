package ner

import (
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/data/tags"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/train"
)

// crf scores and decodes whole paths on the device, a window at a time. A document's tags are those
// of each window's own words, end to end.
type crf struct {
	layers []nn.Linear
	fields []nn.CRF
}

// A CRF's results for a word.
const (
	resultTag         = iota
	resultMarginal    // of that tag
	resultConditional // of that tag, given the one before
	resultWidth
)

// newConstraints returns -Inf for each move that the alphabet forbids, and 0 for the rest.
func newConstraints(device *engine.Device, alphabet tags.Alphabet) (*engine.Array, error) {
	var scores []float32
	bounded := append(slices.Clone(alphabet), tags.Outside) // the start, and the end
	for _, from := range bounded {
		for _, to := range bounded {
			if scores = append(scores, 0); !alphabet.Allows(from, to) {
				scores[len(scores)-1] = float32(math.Inf(-1))
			}
		}
	}
	constraints, err := device.NewArray(kernels.F32, len(bounded), len(bounded))
	if err != nil {
		return nil, err
	}
	return constraints, device.Write(constraints.Tensor, raw.Bytes(scores))
}

func newCRF(set *engine.Parameters, layers []nn.Linear, constraints *engine.Array) *crf {
	c := &crf{layers: layers}
	for chain := range layers {
		c.fields = append(c.fields, nn.CRF{Moves: set.Add(fmt.Sprint("moves.", chain), constraints.Rows, constraints.Cols, false), Allowed: constraints})
	}
	return c
}

// losses are each chain's negative log-likelihood, over the number of words.
func (c *crf) losses(g *engine.Graph, f features) (losses []engine.Tensor, _ fill) {
	scale, targets := g.Input(engine.Scalar(kernels.F32)), make([]engine.Tensor, len(c.layers))
	for chain, layer := range c.layers {
		targets[chain] = f.rows.PerToken(g, kernels.I32)
		losses = append(losses, c.fields[chain].Loss(g, layer.Logits(g, f.x), targets[chain], f.rows.Sequences(), scale))
	}
	return losses, func(run *engine.Run, batch []*window, s shared) {
		for chain, target := range targets {
			words := 0
			for _, w := range batch {
				words += copy(run.Ints(target)[words:], w.tags[chain])
			}
		}
		run.Floats(scale)[0] = 1 / float32(max(train.Sum(s.Whole, func(w *window) int { return len(w.words) }), 1))
	}
}

func (c *crf) outputs(g *engine.Graph, f features) func(*engine.Run, []*window) {
	var decoded [][2]engine.Tensor
	for chain, layer := range c.layers {
		path, probabilities := c.fields[chain].Decode(g, layer.Logits(g, f.x), f.rows.Sequences(), true)
		decoded = append(decoded, [2]engine.Tensor{g.Output(path), g.Output(probabilities)})
	}
	return func(run *engine.Run, batch []*window) {
		for _, chain := range decoded {
			path, probabilities := run.Ints(chain[0]), run.Floats(chain[1])
			kept := make([]float32, 0, resultWidth*len(path))
			for _, w := range batch {
				for i := w.own[0]; i < w.own[1]; i++ {
					kept = append(kept, float32(path[i]), probabilities[2*i], probabilities[2*i+1])
				}
				w.results, kept = append(w.results, kept), kept[len(kept):]
				path, probabilities = path[len(w.words):], probabilities[2*len(w.words):]
			}
		}
	}
}

// decode's confidence is the probability that the words have just these tags. As the tags mark a
// mention's end, that is the mention's own marginal.
func (*crf) decode(windows []*window, chain int) ([]int32, func(from, to int) float64) {
	var results []float32
	for _, w := range windows {
		results = append(results, w.results[chain]...)
	}
	path := make([]int32, len(results)/resultWidth)
	for i := range path {
		path[i] = int32(results[i*resultWidth+resultTag])
	}
	return path, func(from, to int) float64 {
		probability := float64(results[from*resultWidth+resultMarginal])
		for i := from + 1; i < to; i++ {
			probability *= float64(results[i*resultWidth+resultConditional])
		}
		return probability
	}
}
