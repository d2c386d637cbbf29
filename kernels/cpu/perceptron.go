package cpu

import (
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// ganLayer is one of a GAN's matrices, with the rows that its gradient is made of.
type ganLayer struct {
	weights, inputs, deltas matrix
	passed                  int       // how many leading rows pass a gradient back
	panels, turnedPanels    []float32 // optional: all rows, and the transpose of the passed ones
}

type ganLayers [kernels.GANLayers]ganLayer

func ganWeights(network []float32, l kernels.GANLayer) matrix {
	return denseMatrix(network[l.Start:], int(l.Rows), int(l.Cols))
}

// band returns some whole rows.
func (m matrix) band(rows span) matrix { return m.block(rows.from, 0, rows.count, m.cols) }

// alternate returns the even rows, or with first = 1, the odd ones.
func (m matrix) alternate(first int) matrix {
	return matrix{data: m.data[first*m.stride:], rows: m.rows / 2, cols: m.cols, stride: 2 * m.stride}
}

// panelFloats returns the room that the two kinds of panels take.
func (l *ganLayer) panelFloats(set *simd.Set) (straight, turned int) {
	whole := func(cols int) int { return ceilDiv(cols, set.TileCols) * set.TileCols }
	return whole(l.weights.cols) * l.weights.rows, whole(l.passed) * l.weights.cols
}

// repack brings the panels up to date with some rows, which start at the edge of a turned panel.
func (l *ganLayer) repack(set *simd.Set, rows span) {
	if l.passed == 0 {
		return
	}
	all := span{0, l.weights.cols}
	for j := 0; j < all.count; j += set.TileCols {
		packPanels(set, l.panels[j*l.weights.rows+rows.from*set.TileCols:], &l.weights, false, all.piece(j, set.TileCols), rows)
	}
	if rows.from < l.passed {
		packPanels(set, l.turnedPanels[rows.from*all.count:], &l.weights, true, span{0, l.passed}.piece(rows.from, rows.count), all)
	}
}

// forward sets the leading columns of out to in times the weights.
func (l *ganLayer) forward(w *worker, out, in matrix) {
	out.cols = l.weights.cols
	w.multiplyAll(&product{c: out, a: in, b: l.weights, packed: l.panels}, l.weights.rows)
}

// backward sets the leading columns of out to deltas times the transpose of the passed rows.
func (l *ganLayer) backward(w *worker, out, deltas matrix) {
	out.cols = l.passed
	w.multiplyAll(&product{c: out, a: deltas, packed: l.turnedPanels}, l.weights.cols)
}

// activate is forward with the leaky rectifier. Out has one more column, for the next layer's bias.
func (l *ganLayer) activate(w *worker, out, in matrix) {
	l.forward(w, out, in)
	leaked := w.scratch[:l.weights.cols]
	for i := range out.rows {
		row := out.row(i)
		w.simd.Affine(leaked, row, 0, kernels.Leak)
		w.simd.Max(row[:len(leaked)], row, leaked)
		row[len(leaked)] = 1
	}
}

// throughLeak multiplies the leading columns of d by the rectifier's slope at the activations.
func throughLeak(w *worker, d, activations matrix) {
	above := w.scratch[:activations.cols-1]
	for i := range d.rows {
		row := d.row(i)[:len(above)]
		w.simd.ReLUSlope(above, activations.row(i), row)
		w.simd.Affine(row, row, 0, kernels.Leak)
		w.simd.Axpy(row, above, 1-kernels.Leak)
	}
}

// setClass writes a class, one-hot, and the bias's one.
func setClass(tail []float32, class int) {
	clear(tail)
	tail[class], tail[len(tail)-1] = 1, 1
}

// drawLatent fills the generator's input for one example, and returns its component.
func (l *ganLayers) drawLatent(set *simd.Set, z, noise []float32, key [2]uint32, example, class, components int) int {
	component := class*components + choose(key, example, kernels.ChoiceComponent, components)
	rowKey := kernels.RowKey(key, kernels.SiteNoise, uint32(example))
	for j := 0; j < len(noise); j += 2 {
		even, odd := kernels.NormalPair(rowKey, uint32(j))
		noise[j], noise[j+1] = float32(even), float32(odd)
	}
	set.MulAdd(z[:len(noise)], noise, l[kernels.LayerDeviations].weights.row(component), l[kernels.LayerMeans].weights.row(component))
	setClass(z[len(noise):], class)
	return component
}

func choose(key [2]uint32, example int, choice uint32, among int) int {
	return int(kernels.Draw(kernels.RowKey(key, kernels.SiteChoices, uint32(example)), choice)) % among
}

func (l *ganLayers) generate(w *worker, out, z, first, second matrix) {
	l[kernels.LayerExpand].activate(w, first, z)
	l[kernels.LayerMix].activate(w, second, first)
	l[kernels.LayerEmit].forward(w, out, second)
}

// carver cuts matrices from a worker's scratch, after the row that activate and throughLeak use.
type carver []float32

func (w *worker) carver() carver { return carver(w.scratch[kernels.MaxGANWidth:]) }

func (c *carver) matrix(rows, cols int) matrix {
	m := denseMatrix(*c, rows, cols)
	*c = (*c)[rows*cols:]
	return m
}

func (r *recorder) Generate(op kernels.Generate) {
	const band = 16 * simd.TileRows
	s, out, classes, key := op.Shape, matrixOf(op.Out), ints(op.Classes), ints(op.Key)
	var layers ganLayers
	layout := s.Layout(0)
	for i, l := range layout.Layers[:kernels.LayerRead] {
		layers[i].weights = ganWeights(floats(op.Weights), l)
	}
	r.pool.reserve(kernels.MaxGANWidth + band*(s.Latent+s.Classes+2*s.Hidden+3))
	r.parallel(func() int { return ceilDiv(out.rows, band) }, func(w *worker, index int) {
		rows, room := span{0, out.rows}.piece(index*band, band), w.carver()
		z := room.matrix(rows.count, s.Latent+s.Classes+1)
		for i := range rows.count {
			example := rows.from + i
			layers.drawLatent(w.simd, z.row(i), w.scratch[:s.Latent], [2]uint32{uint32(key[0]), uint32(key[1])}, example, int(classes[example]), s.Components)
		}
		layers.generate(w, out.band(rows), z, room.matrix(rows.count, s.Hidden+1), room.matrix(rows.count, s.Hidden+1))
	})
}
