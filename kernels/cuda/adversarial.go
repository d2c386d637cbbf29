package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

const ganThreads = 512

// ganModule also returns the size of the kernels' Shared.
func ganModule(s kernels.GANShape) (m module, sharedBytes int) {
	macros := fmt.Sprintf("FEATURES=%d CLASSES=%d COMPONENTS=%d LATENT=%d HIDDEN=%d", s.Features, s.Classes, s.Components, s.Latent, s.Hidden)
	pairs := 4*ganThreads + s.Features + s.Latent + 2*(s.Classes+1) + 4*s.Hidden + 2
	return module{"adversarial.cu", macros}, 8 * pairs
}

// ganTiles is the grid that covers some layers, with a spare block for each.
func ganTiles(layers []kernels.GANLayer) dim {
	const tile = 32
	grid := dim{Y: len(layers)}
	for _, l := range layers {
		grid.X = max(grid.X, ceilDiv(int(l.Rows), tile)*ceilDiv(int(l.Cols), tile)+1)
	}
	return grid
}

func (r *recorder) TrainGAN(op kernels.TrainGAN) {
	m, shared := ganModule(op.Shape)
	layout := op.Shape.Layout(op.Batch)
	generatorTiles, criticTiles := ganTiles(layout.Layers[:kernels.LayerRead]), ganTiles(layout.Layers[kernels.LayerRead:])
	r.launch(m, "transpose", generatorTiles, dim{X: blockThreads}, op.Work, op.Generator.Weights, kernels.LayerMeans, layout)
	r.launch(m, "transpose", criticTiles, dim{X: blockThreads}, op.Work, op.Critic.Weights, kernels.LayerRead, layout)
	for step := range op.Schedule.Rows {
		descend := func(p kernels.GANPlayer, tiles dim, firstLayer int) {
			r.launch(m, "descend", tiles, dim{X: blockThreads}, op.Work, p.Weights, p.Mean, p.Variance, op.Average,
				op.Losses, op.Schedule, step, op.Batch, firstLayer, op.GANSettings, layout)
		}
		r.launchSharing(shared, m, "critic_pass", dim{X: op.Batch / 2, Y: 2}, dim{X: ganThreads}, op.Work, op.Generator.Weights,
			op.Critic.Weights, op.Rows, op.Spreads, op.Starts, op.Lottery, op.Lottery.Rows, op.Key, op.Schedule, step, layout)
		descend(op.Critic, criticTiles, kernels.LayerRead)
		r.launchSharing(shared, m, "generator_pass", dim{X: op.Batch / 2}, dim{X: ganThreads},
			op.Work, op.Critic.Weights, op.Lottery, op.Lottery.Rows, op.Key, step, layout)
		descend(op.Generator, generatorTiles, kernels.LayerMeans)
	}
}

func (r *recorder) Generate(op kernels.Generate) {
	m, shared := ganModule(op.Shape)
	r.launchSharing(shared, m, "generate", dim{X: op.Out.Rows / 2}, dim{X: ganThreads}, op.Out, op.Weights, op.Classes, op.Key, op.Shape.Layout(0))
}
