package ner

import (
	"math"
	"slices"

	"github.com/medley/medley/data/tags"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/train"
)

// softmax scores each word's tags on their own. The host decodes a whole document's logits at once,
// while the device is busy with the next, so an entity can span two windows.
type softmax struct {
	layers []nn.Linear
	count  int // of tags
	// For decoding under the alphabet's rules: the tags that may end a mention, and for each tag
	// that continues one, those that it may follow. Both are nil for a model that is not medley's,
	// whose rules are unknown: it may well open entities with I.
	closing []int
	follows [][]int
}

func newSoftmax(layers []nn.Linear, alphabet tags.Alphabet, constrained bool) *softmax {
	s := &softmax{layers: layers, count: len(alphabet)}
	if !constrained {
		return s
	}
	s.follows = make([][]int, len(alphabet))
	for from, earlier := range alphabet {
		if alphabet.Allows(earlier, tags.Outside) {
			s.closing = append(s.closing, from)
		}
		for to, later := range alphabet {
			if later.Continues(earlier) {
				s.follows[to] = append(s.follows[to], from)
			}
		}
	}
	return s
}

// losses are each chain's mean cross-entropy over the owned words.
func (s *softmax) losses(g *engine.Graph, f features) (losses []engine.Tensor, _ fill) {
	weights, targets := f.rows.PerToken(g, kernels.F32), make([]engine.Tensor, len(s.layers))
	for chain, layer := range s.layers {
		targets[chain] = f.rows.PerToken(g, kernels.I32)
		losses = append(losses, nn.CrossEntropy(g, layer.Logits(g, f.x), targets[chain], weights))
	}
	return losses, func(run *engine.Run, batch []*window, all shared) {
		words := train.Sum(all.Whole, func(w *window) int { return len(w.owned()) })
		for chain, target := range targets {
			tags, shares := run.Ints(target), run.Floats(weights)
			for _, w := range batch {
				for i, word := range w.owned() {
					tags[word.row], shares[word.row] = w.tags[chain][w.own[0]+i], 1/float32(words)
				}
				tags, shares = tags[len(w.ids):], shares[len(w.ids):]
			}
		}
	}
}

// outputs are the logits.
func (s *softmax) outputs(g *engine.Graph, f features) func(*engine.Run, []*window) {
	var logits []engine.Tensor
	for _, layer := range s.layers {
		logits = append(logits, g.Output(layer.Logits(g, f.x)))
	}
	return func(run *engine.Run, batch []*window) {
		for _, chain := range logits {
			all := run.Floats(chain)
			kept := make([]float32, 0, len(all))
			for _, w := range batch {
				for _, word := range w.owned() {
					kept = append(kept, all[int(word.row)*s.count:][:s.count]...)
				}
				w.results, kept, all = append(w.results, kept), kept[len(kept):], all[len(w.ids)*s.count:]
			}
		}
	}
}

// decode's confidence is the mean of the tags' probabilities, as in transformers.
func (s *softmax) decode(windows []*window, chain int) ([]int32, func(from, to int) float64) {
	var rows [][]float32
	for _, w := range windows {
		rows = slices.AppendSeq(slices.Grow(rows, len(w.words)), slices.Chunk(w.results[chain], s.count))
	}
	path := make([]int32, len(rows))
	if s.follows != nil {
		s.viterbi(rows, path)
	} else {
		for i, row := range rows {
			path[i] = int32(slices.Index(row, slices.Max(row)))
		}
	}
	return path, func(from, to int) (mean float64) {
		for i := from; i < to; i++ {
			var sum float64
			for _, x := range rows[i] {
				sum += math.Exp(float64(x - rows[i][path[i]]))
			}
			mean += 1 / sum / float64(to-from)
		}
		return mean
	}
}

// viterbi finds the likeliest path that keeps to the rules. Moves have no scores, so every tag that
// opens something follows the same best path, and time is linear in the number of tags.
func (s *softmax) viterbi(rows [][]float32, path []int32) {
	best, next, came := make([]float64, s.count), make([]float64, s.count), make([]int32, len(rows)*s.count)
	for tag := 1; tag < s.count; tag++ {
		best[tag] = math.Inf(-1)
	}
	leader := func(among []int) int {
		top := among[0]
		for _, tag := range among {
			if best[tag] > best[top] {
				top = tag
			}
		}
		return top
	}
	for i, row := range rows {
		closed := leader(s.closing)
		for tag, logit := range row {
			from := closed
			if s.follows[tag] != nil {
				from = leader(s.follows[tag])
			}
			next[tag], came[i*s.count+tag] = best[from]+float64(logit), int32(from)
		}
		best, next = next, best
	}
	for i, tag := len(rows)-1, int32(leader(s.closing)); i >= 0; i-- {
		path[i], tag = tag, came[i*s.count+int(tag)]
	}
}
