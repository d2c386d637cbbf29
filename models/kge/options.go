package kge

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/medley/medley/kernels"
)

// Settings are the choices of a training run. Zeros take defaults.
type Settings struct {
	Arch     string `json:"arch"`     // "transe", "transh" or "transr"
	Width    int    `json:"width"`    // of an embedding
	Distance string `json:"distance"` // "l1" or "l2"
	// Loss is "softmax", which attends to the hardest negatives, or the papers' hinge, "margin".
	Loss         string  `json:"loss"`
	Margin       float64 `json:"margin"`
	Sharpness    float64 `json:"sharpness"` // of the softmax: its factor on distances
	Negatives    int     `json:"negatives"` // for each triple
	Epochs       int     `json:"epochs"`
	BatchSize    int     `json:"batch_size"`
	LearningRate float64 `json:"learning_rate"` // at the start; it falls in a straight line to zero
	Seed         uint64  `json:"seed"`
}

var projections = map[string]kernels.Projection{"transe": kernels.Unprojected, "transh": kernels.OntoPlane, "transr": kernels.ByMatrix}

// maxBatch leaves a GPU's fixed-point gradients 12 bits after the point.
const maxBatch = 1 << 16

// Validate reports a choice that no data could make right.
func (s Settings) Validate() error {
	_, knownArch := projections[cmp.Or(s.Arch, "transe")]
	within := func(x, limit float64) bool { return x >= 0 && x <= limit }
	switch {
	case !knownArch:
		return fmt.Errorf("unknown architecture %q: use transe, transh or transr", s.Arch)
	case s.Distance != "" && s.Distance != "l1" && s.Distance != "l2":
		return fmt.Errorf("unknown distance %q: use l1 or l2", s.Distance)
	case s.Loss != "" && s.Loss != "softmax" && s.Loss != "margin":
		return fmt.Errorf("unknown loss %q: use softmax or margin", s.Loss)
	case s.Loss == "margin" && s.Sharpness != 0:
		return errors.New("only the softmax loss has a sharpness")
	case !within(float64(s.Width), kernels.MaxTranslationWidth):
		return fmt.Errorf("the width must be from 1 to %d", kernels.MaxTranslationWidth)
	case !within(float64(s.Negatives), kernels.MaxNegatives):
		return fmt.Errorf("the number of negatives must be from 1 to %d", kernels.MaxNegatives)
	case !within(float64(s.BatchSize), maxBatch):
		return fmt.Errorf("the batch size must be from 1 to %d", maxBatch)
	case !within(float64(s.Epochs), 1e6):
		return errors.New("the number of epochs must be from 1 to a million")
	case !within(s.LearningRate, 1):
		return errors.New("the learning rate must be above 0, and at most 1")
	case !within(s.Margin, 1000) || !within(s.Sharpness, 1000):
		return errors.New("the margin and the sharpness must be above 0, and at most 1000")
	}
	return nil
}

func (s Settings) withDefaults(triples int) Settings {
	const epochs, leastSteps = 100, 500
	s.Arch, s.Distance, s.Loss = cmp.Or(s.Arch, "transe"), cmp.Or(s.Distance, "l1"), cmp.Or(s.Loss, "softmax")
	s.Width, s.Negatives, s.LearningRate = cmp.Or(s.Width, 256), cmp.Or(s.Negatives, 32), cmp.Or(s.LearningRate, 0.01)
	s.BatchSize = min(cmp.Or(s.BatchSize, min(max(triples/16, 256), 4096)), triples)
	s.Epochs = cmp.Or(s.Epochs, max(epochs, leastSteps*s.BatchSize/triples))
	span := 1.0 // about the length of a unit row, by the distance in use
	if s.Distance == "l1" {
		span = math.Sqrt(float64(s.Width))
	}
	if s.Loss == "softmax" {
		s.Sharpness = cmp.Or(s.Sharpness, 7/span)
	} else {
		s.Margin = cmp.Or(s.Margin, 0.4*span)
	}
	return s
}
