package kerneltest

import (
	"fmt"
	"math"

	"github.com/medley/medley/kernels"
)

func adversarialCases() []Case {
	least := kernels.GANShape{Features: 4, Classes: 1, Components: 1, Latent: 4, Hidden: 4}
	odd := kernels.GANShape{Features: 12, Classes: 3, Components: 5, Latent: 8, Hidden: 20}
	broad := kernels.GANShape{Features: 140, Classes: 5, Components: 20, Latent: 64, Hidden: 256}
	long := kernels.GANShape{Features: 2052, Classes: 2, Components: 2, Latent: 4, Hidden: 8}
	return []Case{
		trainGANCase(least, 2, 1), trainGANCase(odd, 70, 2), trainGANCase(broad, 4, 2), trainGANCase(long, 2, 1),
		ganGradientCase(odd, "critic"), ganGradientCase(odd, "generator"),
		generateCase(least, 2), generateCase(odd, 100),
	}
}

// ganNetwork keeps activations near one, and puts deviations on both sides of their limits.
func (t *trial) ganNetwork(name string, r role, layers []kernels.GANLayer, size int32) kernels.Tensor {
	return t.add(name, r, kernels.F32, all(1), int(size), func(i int) float64 {
		at := len(layers) - 1
		for int(layers[at].Start) > i {
			at--
		}
		if layers[at].Passed == 0 {
			return 0.2 + 0.5*t.random.NormFloat64()
		}
		return t.random.NormFloat64() / math.Sqrt(float64(layers[at].Rows))
	})
}

func (t *trial) ganPlayer(name string, layers []kernels.GANLayer, size int32) kernels.GANPlayer {
	return kernels.GANPlayer{
		Weights:  t.ganNetwork(name+".Weights", result, layers, size),
		Mean:     t.add(name+".Mean", result, kernels.F32, all(1), int(size), t.normal(0, 0.05)),
		Variance: t.add(name+".Variance", result, kernels.F32, all(1), int(size), func(int) float64 { return 0.01 + t.random.Float64() }),
	}
}

// trainGAN has a penalty and an average in every other step.
func (t *trial) trainGAN(s kernels.GANShape, batch, steps int, criticRate float64) kernels.TrainGAN {
	t.float32Only = true
	layout, starts := s.Layout(batch), []int{0}
	for class := range s.Classes {
		starts = append(starts, starts[class]+1+2*class)
	}
	return kernels.TrainGAN{
		Shape: s, Batch: batch,
		Generator: t.ganPlayer("Generator", layout.Layers[:kernels.LayerRead], layout.Generator),
		Critic:    t.ganPlayer("Critic", layout.Layers[kernels.LayerRead:], layout.Critic),
		Average:   t.add("Average", result, kernels.F32, all(1), int(layout.Generator), t.normal(0, 1)),
		Losses:    t.output("Losses", kernels.F32, all(steps), 2),
		Work:      t.add("Work", private, kernels.F32, all(1), int(layout.Work), nil),
		Schedule: t.add("Schedule", input, kernels.F32, all(steps), kernels.GANStepFloats, func(i int) float64 {
			return []float64{criticRate, 0.02, 1.5, 0.25, 0.7, criticRate, 0.01, 1.2, 0, 0}[i%(2*kernels.GANStepFloats)]
		}),
		Key:         t.dropout(0).Key,
		Rows:        t.in("Rows", kernels.F32, all(starts[s.Classes]), s.Features),
		Spreads:     t.in("Spreads", kernels.F32, all(starts[s.Classes]), s.Features),
		Starts:      t.ints("Starts", starts),
		Lottery:     t.ids("Lottery", all(7), s.Classes),
		GANSettings: kernels.GANSettings{Beta1: 0.5, Beta2: 0.9, Epsilon: 1e-8, Pull: 3, PriorGain: 2},
	}
}

func trainGANCase(s kernels.GANShape, batch, steps int) Case {
	return Case{fmt.Sprintf("TrainGAN %dx%d", batch, s.Features), func(t *trial) {
		forward(t, kernels.Recorder.TrainGAN, t.trainGAN(s, batch, steps, 0.01))
	}}
}

// ganGradientCase holds the critic still, and has no momentum, so that Adam's mean is the gradient.
func ganGradientCase(s kernels.GANShape, player string) Case {
	return Case{"TrainGAN gradient of the " + player, func(t *trial) {
		op := t.trainGAN(s, 4, 1, 0)
		op.Beta1, op.Pull = 0, 0
		forward(t, kernels.Recorder.TrainGAN, op)
		chosen, loss := op.Critic, []float64{1, 0}
		if player == "generator" {
			chosen, loss = op.Generator, []float64{0, 1}
		}
		t.out, t.dOut = op.Losses, t.add("DLosses", input, kernels.F32, all(1), 2, func(i int) float64 { return loss[i] })
		t.gradients = [][2]kernels.Tensor{{chosen.Weights, chosen.Mean}}
	}}
}

func generateCase(s kernels.GANShape, rows int) Case {
	return Case{fmt.Sprintf("Generate %dx%d", rows, s.Features), func(t *trial) {
		t.float32Only = true
		layout := s.Layout(0)
		forward(t, kernels.Recorder.Generate, kernels.Generate{
			Shape: s, Out: t.output("Out", kernels.F32, all(rows), s.Features), Key: t.dropout(0).Key,
			Weights: t.ganNetwork("Weights", input, layout.Layers[:kernels.LayerRead], layout.Generator),
			Classes: t.ids("Classes", all(rows), s.Classes),
		})
	}}
}
