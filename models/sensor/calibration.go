package sensor

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// priorPull is how much of the classes' frequencies enters the choice of a label. With none, rare
// classes claim too many rows, and with all of it they vanish.
const priorPull = 0.5

// calibration turns scores into probabilities: softmax(Sharpness scores + log Priors).
type calibration struct {
	Sharpness float64   `json:"sharpness"`
	Priors    []float64 `json:"priors"`
}

// logProbabilities may be given scores as dst.
func (c calibration) logProbabilities(dst, scores []float64) {
	for k, s := range scores {
		dst[k] = c.Sharpness*s + math.Log(c.Priors[k])
	}
	floats.AddConst(-floats.LogSumExp(dst), dst)
}

// decide returns a class and its probability, and overwrites the scores.
func (c calibration) decide(scores []float64) (class int, confidence float64) {
	c.logProbabilities(scores, scores)
	best := math.Inf(-1)
	for k, s := range scores {
		if merit := s - (1-priorPull)*math.Log(c.Priors[k]); merit > best {
			class, best = k, merit
		}
	}
	return class, math.Round(math.Exp(scores[class])*1e4) / 1e4
}

// trial is a row's scores from centres that were found without it. A class with no centre has -Inf.
type trial struct {
	scores []float64
	class  int
	weight float64
}

// fit sets the sharpness that minimises the trials' log loss, and returns that loss. As in Platt's
// scaling, one part in rows + 2 of each target goes to the strongest rival, so that a few rows
// without a mistake do not claim certainty.
func (c *calibration) fit(trials []trial, rows int) (loss float64) {
	doubt, logs := 1/float64(rows+2), make([]float64, len(c.Priors))
	low, high := math.Log(1e-12), math.Log(1e3)
	for range 13 { // the loss is convex, so bisect its slope
		c.Sharpness, loss = math.Exp((low+high)/2), 0
		slope := 0.0
		for _, t := range trials {
			c.logProbabilities(logs, t.scores)
			rival, expected := t.class, 0.0
			for k, s := range t.scores {
				if finite(s) {
					if expected += math.Exp(logs[k]) * s; k != t.class && (rival == t.class || s > t.scores[rival]) {
						rival = k
					}
				}
			}
			slope += t.weight * (expected - (1-doubt)*t.scores[t.class] - doubt*t.scores[rival])
			loss -= t.weight * ((1-doubt)*logs[t.class] + doubt*logs[rival])
		}
		switch {
		case slope > 0:
			high = (low + high) / 2
		case slope < 0:
			low = (low + high) / 2
		}
	}
	return loss
}
