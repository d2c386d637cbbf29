package bert

import (
	"strings"

	"github.com/medley/medley/data/weights"
	"github.com/medley/medley/engine"
)

// joinedProjections names the one matrix that holds a layer's query, key and value projections.
const joinedProjections = "qkv"

// family says how a kind of checkpoint is spelt.
type family struct {
	class   string // as in BertForTokenClassification
	renames *strings.Replacer
}

var families = map[string]family{
	"bert":  {"Bert", strings.NewReplacer()},
	"ernie": {"Ernie", strings.NewReplacer()},
	"distilbert": {"DistilBert", strings.NewReplacer(
		"encoder.layer", "transformer.layer",
		"self.query", "q_lin", "self.key", "k_lin", "self.value", "v_lin",
		"attention.output.dense", "attention.out_lin", "attention.output.LayerNorm", "sa_layer_norm",
		"intermediate.dense", "ffn.lin1", "output.dense", "ffn.lin2", "output.LayerNorm", "output_layer_norm",
		"cls.predictions.transform.dense", "vocab_transform", "cls.predictions.transform.LayerNorm", "vocab_layer_norm",
		"cls.predictions.bias", "vocab_projector.bias")},
}

// oldNames are those that TensorFlow gave a layer norm's parameters.
var oldNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

// InEncoder reports whether a parameter is the encoder's, and not a head's.
func InEncoder(p *engine.Parameter) bool {
	return strings.HasPrefix(p.Name, "embeddings.") || strings.HasPrefix(p.Name, "encoder.")
}

// entries returns the tensors of a checkpoint that make up a parameter, in order. The encoder's
// names get the prefix, and a head's do not.
func (f family) entries(p *engine.Parameter, prefix string) []weights.Entry {
	names := []string{p.Name}
	if before, after, joined := strings.Cut(p.Name, joinedProjections); joined {
		names = []string{before + "query" + after, before + "key" + after, before + "value" + after}
	}
	shape := []int{p.Rows / len(names), p.Cols}
	if p.Rows == 1 && !p.Decay { // biases and layer norms, which are vectors
		shape = []int{p.Cols / len(names)}
	}
	var entries []weights.Entry
	for _, name := range names {
		if name = f.renames.Replace(name); InEncoder(p) {
			name = prefix + name
		}
		entries = append(entries, weights.Entry{Name: name, Shape: shape})
	}
	return entries
}
