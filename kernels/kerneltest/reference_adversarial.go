package kerneltest

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

// ganMatrix is a layer's rows within a flat network.
func ganMatrix(network []float64, l kernels.GANLayer) [][]float64 {
	return slices.Collect(slices.Chunk(network[l.Start:][:l.Rows*l.Cols], int(l.Cols)))
}

// timesMatrix takes missing values at the end of x as zeros.
func timesMatrix(x []float64, m [][]float64) []float64 {
	return tabulate(len(m[0]), func(j int) (sum float64) {
		for k, v := range x {
			sum += v * m[k][j]
		}
		return sum
	})
}

func timesTransposed(d []float64, m [][]float64, count int32) []float64 {
	return tabulate(int(count), func(k int) float64 { return dot(d, m[k]) })
}

func addOuter(m [][]float64, x, d []float64, factor float64) {
	for k := range x {
		for j := range d {
			m[k][j] += factor * x[k] * d[j]
		}
	}
}

// leakyAt multiplies x by the rectifier's slope at other values.
func leakyAt(x, at []float64) []float64 {
	return tabulate(len(x), func(j int) float64 {
		if at[j] > 0 {
			return x[j]
		}
		return kernels.Leak * x[j]
	})
}

// ganExample is one example's way through the networks.
type ganExample struct {
	kernels.GANLayout
	shape            kernels.GANShape
	class, component int
	noise            []float64
	inputs           [kernels.GANLayers][]float64
}

func ganChoice(key [2]uint32, example int, choice uint32, among int) int {
	return int(kernels.Draw(kernels.RowKey(key, kernels.SiteChoices, uint32(example)), choice)) % among
}

// hidden runs two layers from the given one on, and returns the second's activations.
func (e *ganExample) hidden(network []float64, layer int, x []float64) []float64 {
	class := make([]float64, e.shape.Classes)
	class[e.class] = 1
	x = slices.Concat(x, class)
	for i := layer; i < layer+2; i++ {
		e.inputs[i] = append(x, 1)
		x = timesMatrix(e.inputs[i], ganMatrix(network, e.Layers[i]))
		x = leakyAt(x, x)
	}
	return x
}

func (e *ganExample) generate(generator []float64, key [2]uint32, example int) []float64 {
	e.component = e.class*e.shape.Components + ganChoice(key, example, kernels.ChoiceComponent, e.shape.Components)
	for j := 0; j < e.shape.Latent; j += 2 {
		even, odd := kernels.NormalPair(kernels.RowKey(key, kernels.SiteNoise, uint32(example)), uint32(j))
		e.noise = append(e.noise, even, odd)
	}
	means, deviations := ganMatrix(generator, e.Layers[kernels.LayerMeans]), ganMatrix(generator, e.Layers[kernels.LayerDeviations])
	z := tabulate(e.shape.Latent, func(j int) float64 { return means[e.component][j] + deviations[e.component][j]*e.noise[j] })
	e.inputs[kernels.LayerEmit] = append(e.hidden(generator, kernels.LayerExpand, z), 1)
	return timesMatrix(e.inputs[kernels.LayerEmit], ganMatrix(generator, e.Layers[kernels.LayerEmit]))
}

// judge returns softplus(sign D(x)) with its penalty, adds that loss's gradient to the critic's, and
// returns the slope of the softplus along x.
func (e *ganExample) judge(critic, gradient, x []float64, sign, penalty float64) (loss float64, dx []float64) {
	read, weigh, verdict := e.Layers[kernels.LayerRead], e.Layers[kernels.LayerWeigh], e.Layers[kernels.LayerVerdict]
	second, head := e.hidden(critic, kernels.LayerRead, x), ganMatrix(critic, verdict)[0]
	first, wrongness := e.inputs[kernels.LayerWeigh], sign*dot(second, head)
	dSecond := leakyAt(head, second)
	dFirst := leakyAt(timesTransposed(dSecond, ganMatrix(critic, weigh), weigh.Passed), first)
	slope, gain := timesTransposed(dFirst, ganMatrix(critic, read), read.Passed), sign/(1+math.Exp(-wrongness))
	add := func(x, first, second []float64, factor float64) {
		addOuter(ganMatrix(gradient, read), x, dFirst, factor)
		addOuter(ganMatrix(gradient, weigh), first, dSecond, factor)
		addOuter(ganMatrix(gradient, verdict), []float64{1}, second, factor)
	}
	add(e.inputs[kernels.LayerRead], first, second, gain)
	tangent := leakyAt(timesMatrix(slope, ganMatrix(critic, read)), first)
	add(slope, tangent, leakyAt(timesMatrix(tangent, ganMatrix(critic, weigh)), second), penalty)
	return math.Log1p(math.Exp(wrongness)) + penalty/2*dot(slope, slope), tabulate(len(x), func(j int) float64 { return gain * slope[j] })
}

// blame adds the generator's gradient, given the loss's slope along its output.
func (e *ganExample) blame(generator, gradient, d []float64) {
	for i := kernels.LayerEmit; i >= kernels.LayerExpand; i-- {
		addOuter(ganMatrix(gradient, e.Layers[i]), e.inputs[i], d, 1)
		if d = timesTransposed(d, ganMatrix(generator, e.Layers[i]), e.Layers[i].Passed); i > kernels.LayerExpand {
			d = leakyAt(d, e.inputs[i])
		}
	}
	for j := range d {
		ganMatrix(gradient, e.Layers[kernels.LayerMeans])[e.component][j] += d[j]
		ganMatrix(gradient, e.Layers[kernels.LayerDeviations])[e.component][j] += d[j] * e.noise[j]
	}
}

func (r reference) Generate(op kernels.Generate) {
	key := [2]uint32{uint32(r.integer(op.Key, 0)), uint32(r.integer(op.Key, 1))}
	for i := range op.Out.Rows {
		e := ganExample{GANLayout: op.Shape.Layout(0), shape: op.Shape, class: r.integer(op.Classes, i)}
		copy(r.row(op.Out, i), e.generate(r.row(op.Weights, 0), key, i))
	}
}

func (r reference) TrainGAN(op kernels.TrainGAN) {
	for step := range op.Schedule.Rows {
		r.stepGAN(op, step)
	}
}

func (r reference) stepGAN(op kernels.TrainGAN, step int) {
	key := [2]uint32{uint32(r.integer(op.Key, 0)), uint32(r.integer(op.Key, 1) + step)}
	now, losses, layout, batch := r.row(op.Schedule, step), r.row(op.Losses, step), op.Shape.Layout(op.Batch), float64(op.Batch)
	criticRate, generatorRate, correction, averaging, penalty := now[0], now[1], now[2], now[3], now[4]
	generator, critic := r.row(op.Generator.Weights, 0), r.row(op.Critic.Weights, 0)
	descend := func(p kernels.GANPlayer, i int, g, rate float64) {
		mean, variance := &r.row(p.Mean, 0)[i], &r.row(p.Variance, 0)[i]
		*mean += (1 - float64(op.Beta1)) * (g - *mean)
		*variance += (1 - float64(op.Beta2)) * (g*g - *variance)
		r.row(p.Weights, 0)[i] -= rate * *mean / (math.Sqrt(*variance)*correction + float64(op.Epsilon))
	}

	clear(losses)
	examples, fakes := make([]ganExample, op.Batch), make([][]float64, op.Batch)
	dCritic, dGenerator := make([]float64, len(critic)), make([]float64, len(generator))
	for i := range examples {
		e, class := &examples[i], r.integer(op.Lottery, ganChoice(key, i, kernels.ChoiceClass, op.Lottery.Rows))
		*e = ganExample{GANLayout: layout, shape: op.Shape, class: class}
		row := r.integer(op.Starts, class) + ganChoice(key, i, kernels.ChoiceRow, r.integer(op.Starts, class+1)-r.integer(op.Starts, class))
		x := tabulate(op.Shape.Features, func(j int) float64 {
			return r.row(op.Rows, row)[j] + r.row(op.Spreads, row)[j]*float64(kernels.Dither(kernels.RowKey(key, kernels.SiteDither, uint32(i)), uint32(j)))
		})
		fakes[i] = e.generate(generator, key, i)
		onReal, _ := e.judge(critic, dCritic, x, -1, penalty)
		onFake, _ := e.judge(critic, dCritic, fakes[i], 1, 0)
		losses[0] += (onReal + onFake) / batch
	}
	for i, g := range dCritic {
		descend(op.Critic, i, g/batch, criticRate)
	}

	for i := range examples {
		loss, dx := examples[i].judge(critic, dCritic, fakes[i], -1, 0)
		examples[i].blame(generator, dGenerator, dx)
		losses[1] += loss / batch
	}
	from, to := int(layout.Layers[kernels.LayerDeviations].Start), int(layout.Layers[kernels.LayerExpand].Start)
	average := r.row(op.Average, 0)
	for i, g := range dGenerator {
		switch {
		case i < from:
			descend(op.Generator, i, g/batch, generatorRate*float64(op.PriorGain))
		case i < to:
			descend(op.Generator, i, g/batch+2*float64(op.Pull)*(generator[i]-1)/float64(to-from), generatorRate*float64(op.PriorGain))
			generator[i] = min(max(generator[i], kernels.LeastDeviation), 1)
		default:
			descend(op.Generator, i, g/batch, generatorRate)
		}
		average[i] += averaging * (generator[i] - average[i])
	}
}
