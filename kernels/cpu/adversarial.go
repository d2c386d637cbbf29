package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// contest is a GAN in training. Its threads meet four times a step. In a pass, a task takes a band of
// examples through whole networks, forward and back. In a descent, a task makes the gradient of some
// rows of one matrix, applies Adam to them, and packs them for the next passes, all within its cache.
type contest struct {
	op                   kernels.TrainGAN
	layers               ganLayers
	layout               kernels.GANLayout
	rows, spreads, fakes matrix
	starts, lottery      []int32
	losses               []float32 // of the examples
	band                 int

	key [2]uint32
	now kernels.GANStep
}

// slab is the rows of one layer that a task of a descent owns.
type slab struct {
	layer                   int
	rows                    span
	mean, variance, average []float32
}

const slabRows = 64 // whole panels, for every instruction set

func (r *recorder) TrainGAN(op kernels.TrainGAN) {
	c, s := newContest(op), op.Shape
	c.band = ceilDiv(ceilDiv(op.Batch, simd.TileRows), len(r.pool.workers)) * simd.TileRows
	panelFloats := 0
	for i := range c.layers {
		straight, turned := c.layers[i].panelFloats(r.simd)
		panelFloats += straight + turned
	}
	r.partials.reserve(panelFloats)
	r.pool.reserve(kernels.MaxGANWidth + max(c.band*(s.Features+s.Classes+4*s.Hidden+5), 2*slabRows*max(s.Features, s.Hidden, s.Latent)))

	generator, critic := c.slabs(op.Generator, kernels.LayerMeans, kernels.LayerRead), c.slabs(op.Critic, kernels.LayerRead, kernels.GANLayers)
	descendGenerator := func(w *worker, i int) { c.descend(w, &generator[i], c.now.GeneratorRate) }
	descendCritic := func(w *worker, i int) { c.descend(w, &critic[i], c.now.CriticRate) }
	criticPass, generatorPass, bands := c.criticPass, c.generatorPass, ceilDiv(op.Batch, c.band)
	schedule, key, losses := matrixOf(op.Schedule), ints(op.Key), floats(op.Losses)
	r.add(func() {
		c.pack(r.simd, r.partials)
		for step := range schedule.rows {
			c.now, c.key = kernels.GANStepOf(schedule.row(step)), [2]uint32{uint32(key[0]), uint32(key[1]) + uint32(step)}
			r.pool.run(bands, criticPass)
			losses[2*step] = r.simd.Sum(c.losses) / float32(op.Batch)
			r.pool.run(len(critic), descendCritic)
			r.pool.run(bands, generatorPass)
			losses[2*step+1] = r.simd.Sum(c.losses[:op.Batch]) / float32(op.Batch)
			r.pool.run(len(generator), descendGenerator)
		}
	})
}

func newContest(op kernels.TrainGAN) *contest {
	layout, work := op.Shape.Layout(op.Batch), floats(op.Work)
	c := &contest{
		op: op, layout: layout, rows: matrixOf(op.Rows), spreads: matrixOf(op.Spreads), starts: ints(op.Starts), lottery: ints(op.Lottery),
		fakes: denseMatrix(work[layout.Fakes:], op.Batch, op.Shape.Features), losses: work[layout.Losses:][:2*op.Batch],
	}
	for i, l := range layout.Layers {
		player, examples := op.Generator, op.Batch
		if i >= kernels.LayerRead {
			player, examples = op.Critic, 2*op.Batch
		}
		c.layers[i] = ganLayer{
			weights: ganWeights(floats(player.Weights), l), passed: int(l.Passed),
			inputs: matrix{data: work[l.Inputs:], rows: examples, cols: int(l.Rows), stride: int(l.Stride)},
			deltas: denseMatrix(work[l.Deltas:], examples, int(l.Cols)),
		}
	}
	return c
}

func (c *contest) pack(set *simd.Set, room []float32) {
	for i := range c.layers {
		l := &c.layers[i]
		straight, turned := l.panelFloats(set)
		l.panels, l.turnedPanels, room = room[:straight], room[straight:][:turned], room[straight+turned:]
		l.repack(set, span{0, l.weights.rows})
	}
}

// slabs cuts up the layers from first to end, the last layer first so that small tasks come late.
func (c *contest) slabs(player kernels.GANPlayer, first, end int) (slabs []slab) {
	for i := end - 1; i >= first; i-- {
		l := c.layout.Layers[i]
		for from := 0; from < int(l.Rows); from += slabs[len(slabs)-1].rows.count {
			rows := span{from, int(l.Rows) - from}
			if rows.count >= slabRows+slabRows/2 {
				rows.count = slabRows
			}
			part := func(t kernels.Tensor) []float32 {
				return ganWeights(floats(t), l).band(rows).data[:rows.count*int(l.Cols)]
			}
			s := slab{layer: i, rows: rows, mean: part(player.Mean), variance: part(player.Variance)}
			if i < kernels.LayerRead {
				s.average = part(c.op.Average)
			}
			slabs = append(slabs, s)
		}
	}
	return slabs
}

func (c *contest) descend(w *worker, s *slab, rate float32) {
	l, settings := &c.layers[s.layer], c.op.GANSettings
	gradient := denseMatrix(w.scratch, s.rows.count, l.weights.cols)
	inputs := l.inputs.block(0, s.rows.from, l.inputs.rows, s.rows.count)
	w.multiplyAll(&product{c: gradient, a: inputs, b: l.deltas, transposeA: true}, inputs.rows)
	weights := l.weights.band(s.rows).data[:len(s.mean)]
	if s.layer <= kernels.LayerDeviations {
		rate *= settings.PriorGain
	}
	if s.layer == kernels.LayerDeviations {
		pull := 2 * settings.Pull / float32(len(l.weights.data))
		for i, deviation := range weights {
			gradient.data[i] += (deviation - 1) * pull
		}
	}
	factors := [8]float32{settings.Beta1, 1 - settings.Beta1, settings.Beta2, 1 - settings.Beta2, 1, rate, c.now.Correction, settings.Epsilon}
	kept := (*[8]float32)(w.scratch[len(weights):]) // an array on the stack would escape to the heap
	*kept = factors
	w.simd.Adam(weights, gradient.data, s.mean, s.variance, kept)
	if s.layer == kernels.LayerDeviations {
		for i, deviation := range weights {
			if deviation > 1 {
				weights[i] = 1
			} else if deviation < kernels.LeastDeviation {
				weights[i] = kernels.LeastDeviation
			}
		}
	}
	if s.average != nil && c.now.Averaging != 0 {
		w.simd.Affine(s.average, s.average, 0, 1-c.now.Averaging)
		w.simd.Axpy(s.average, weights, c.now.Averaging)
	}
	l.repack(w.simd, s.rows)
}

func (c *contest) classOf(example int) int {
	return int(c.lottery[choose(c.key, example, kernels.ChoiceClass, len(c.lottery))])
}

// verdicts are the critic's activations on some examples, and the slopes of its score along their sums.
type verdicts struct{ x, first, second, dFirst, dSecond matrix }

// verdictsOn uses the work tensor's rows for the critic's examples, and room for the rest.
func (c *contest) verdictsOn(rows span, room *carver) verdicts {
	read, weigh := &c.layers[kernels.LayerRead], &c.layers[kernels.LayerWeigh]
	return verdicts{read.inputs.band(rows), weigh.inputs.band(rows), room.matrix(rows.count, weigh.weights.cols+1), read.deltas.band(rows), weigh.deltas.band(rows)}
}

// judge runs the critic on v.x, forward and back, and writes its scores.
func (c *contest) judge(w *worker, v verdicts, scores []float32) {
	verdict := c.layers[kernels.LayerVerdict].weights.data
	c.layers[kernels.LayerRead].activate(w, v.first, v.x)
	c.layers[kernels.LayerWeigh].activate(w, v.second, v.first)
	for i := range scores {
		scores[i] = w.simd.Dot(verdict, v.second.row(i))
		copy(v.dSecond.row(i), verdict)
	}
	throughLeak(w, v.dSecond, v.second)
	c.layers[kernels.LayerWeigh].backward(w, v.dFirst, v.dSecond)
	throughLeak(w, v.dFirst, v.first)
}

// lose replaces a score by softplus(sign score), and returns the slope of the batch's mean loss along it.
func (c *contest) lose(score *float32, sign float64) float32 {
	wrongness := sign * float64(*score)
	*score = float32(max(wrongness, 0) + math.Log1p(math.Exp(-math.Abs(wrongness))))
	return float32(sign / (1 + math.Exp(-wrongness)) / float64(c.op.Batch))
}

// draw fills one example's inputs to the generator, and the critic's real row.
func (c *contest) draw(w *worker, example int) {
	l, features, class := &c.layers, c.op.Shape.Features, c.classOf(example)
	// The noise waits in the deviations' deltas for the slope that multiplies it.
	component := l.drawLatent(w.simd, l[kernels.LayerExpand].inputs.row(example), l[kernels.LayerDeviations].deltas.row(example),
		c.key, example, class, c.op.Shape.Components)
	for _, prior := range l[:kernels.LayerExpand] {
		clear(prior.inputs.row(example))
		prior.inputs.row(example)[component] = 1
	}
	x, rowKey := l[kernels.LayerRead].inputs.row(2*example), kernels.RowKey(c.key, kernels.SiteDither, uint32(example))
	row := int(c.starts[class]) + choose(c.key, example, kernels.ChoiceRow, int(c.starts[class+1]-c.starts[class]))
	for j := range x[:features] {
		x[j] = kernels.Dither(rowKey, uint32(j))
	}
	w.simd.MulAdd(x[:features], x, c.spreads.row(row), c.rows.row(row))
	setClass(x[features:], class)
}

func (c *contest) showFakes(to matrix, examples span) {
	for i := range examples.count {
		n := copy(to.row(i), c.fakes.row(examples.from+i))
		setClass(to.row(i)[n:], c.classOf(examples.from+i))
	}
}

// criticPass leaves the slopes of the score as the critic's deltas, and puts the slope of the loss into
// the inputs. The penalty's gradient has those same deltas, with the tangents of a second forward pass
// as its inputs, so one product serves both.
func (c *contest) criticPass(w *worker, index int) {
	l, examples, room := &c.layers, span{0, c.op.Batch}.piece(index*c.band, c.band), w.carver()
	for i := examples.from; i < examples.end(); i++ {
		c.draw(w, i)
	}
	l.generate(w, c.fakes.band(examples),
		l[kernels.LayerExpand].inputs.band(examples), l[kernels.LayerMix].inputs.band(examples), l[kernels.LayerEmit].inputs.band(examples))
	rows := span{2 * examples.from, 2 * examples.count}
	v, losses := c.verdictsOn(rows, &room), c.losses[rows.from:rows.end()]
	c.showFakes(v.x.alternate(1), examples)
	c.judge(w, v, losses)

	var tangents [3]matrix
	if c.now.Penalty != 0 {
		tangents = c.tangents(w, v, &room)
	}
	verdict := &l[kernels.LayerVerdict]
	for i := range losses {
		gain, isReal := c.lose(&losses[i], float64(i%2*2-1)), i%2 == 0
		verdict.inputs.row(rows.from + i)[0] = 1
		from := [3][]float32{v.x.row(i), v.first.row(i), v.second.row(i)}
		for k, to := range [3][]float32{from[0], from[1], verdict.deltas.row(rows.from + i)} {
			w.simd.Affine(to, from[k], 0, gain)
			if isReal && c.now.Penalty != 0 {
				w.simd.Axpy(to, tangents[k].row(i/2), c.now.Penalty/float32(c.op.Batch))
			}
		}
		if isReal && c.now.Penalty != 0 {
			losses[i] += c.now.Penalty / 2 * w.simd.Dot(tangents[0].row(i/2), tangents[0].row(i/2))
		}
	}
}

// tangents returns the score's slope along each real row, and how the hidden layers move along that.
func (c *contest) tangents(w *worker, v verdicts, room *carver) [3]matrix {
	read, weigh, rows := &c.layers[kernels.LayerRead], &c.layers[kernels.LayerWeigh], v.x.rows/2
	x, first, second := room.matrix(rows, v.x.cols), room.matrix(rows, v.first.cols), room.matrix(rows, v.second.cols)
	for i := range rows {
		clear(x.row(i)[read.passed:])
		clear(first.row(i)[weigh.passed:])
	}
	read.backward(w, x, v.dFirst.alternate(0))
	read.forward(w, first, x)
	throughLeak(w, first, v.first.alternate(0))
	weigh.forward(w, second, first)
	throughLeak(w, second, v.second.alternate(0))
	return [3]matrix{x, first, second}
}

func (c *contest) generatorPass(w *worker, index int) {
	l, examples, room := &c.layers, span{0, c.op.Batch}.piece(index*c.band, c.band), w.carver()
	v, losses := c.verdictsOn(span{2 * examples.from, examples.count}, &room), c.losses[examples.from:examples.end()]
	c.showFakes(v.x, examples)
	c.judge(w, v, losses)
	for i := range losses {
		w.simd.Affine(v.dFirst.row(i), v.dFirst.row(i), 0, c.lose(&losses[i], -1))
	}
	l[kernels.LayerRead].backward(w, l[kernels.LayerEmit].deltas.band(examples), v.dFirst)
	for _, i := range [...]int{kernels.LayerEmit, kernels.LayerMix} {
		l[i].backward(w, l[i-1].deltas.band(examples), l[i].deltas.band(examples))
		throughLeak(w, l[i-1].deltas.band(examples), l[i].inputs.band(examples))
	}
	dz, noise := l[kernels.LayerMeans].deltas.band(examples), l[kernels.LayerDeviations].deltas.band(examples)
	l[kernels.LayerExpand].backward(w, dz, l[kernels.LayerExpand].deltas.band(examples))
	w.simd.Mul(noise.data[:noise.rows*noise.cols], noise.data, dz.data)
}
