package bert

import (
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn"
)

// MaskedHead is the head that an encoder was pretrained with: it scores each piece of the
// vocabulary for a place in a text.
type MaskedHead struct {
	transform  nn.Linear
	activation kernels.Activation
	norm       nn.LayerNorm
	// Decoder shares its weights with the encoder's word embeddings.
	Decoder nn.Linear
}

// NewMaskedHead declares the head's parameters, under transformers' names for BERT.
func NewMaskedHead(set *engine.Parameters, e *Encoder) MaskedHead {
	return MaskedHead{
		transform: nn.NewLinear(set, "cls.predictions.transform.dense", e.Width, e.Width), activation: activations[e.Activation],
		norm:    nn.NewLayerNorm(set, "cls.predictions.transform.LayerNorm", e.Width, float32(e.Epsilon)),
		Decoder: nn.Linear{Weight: e.words, Bias: set.Add("cls.predictions.bias", 1, e.Vocabulary, false)},
	}
}

// Logits takes rows of the encoder's output.
func (h MaskedHead) Logits(g *engine.Graph, x engine.Tensor) engine.Tensor {
	return h.Decoder.Logits(g, h.norm.Forward(g, h.transform.Forward(g, x, h.activation)))
}
