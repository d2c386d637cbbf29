package kerneltest

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

// reference implements [kernels.Recorder] by evaluating each formula on the spot, in float64.
type reference struct {
	values map[*kernels.Buffer][]float64
}

func newReference(t *trial) reference {
	r := reference{map[*kernels.Buffer][]float64{}}
	for _, x := range t.tensors {
		r.values[x.Buffer] = slices.Clone(x.initial)
	}
	return r
}

func (r reference) live(t kernels.Tensor) int {
	if t.Live == nil {
		return t.Rows
	}
	return int(r.values[t.Live][0])
}

func (r reference) liveValues(t kernels.Tensor) []float64 {
	return r.values[t.Buffer][:r.live(t)*t.Cols]
}

// row returns nil for an absent tensor.
func (r reference) row(t kernels.Tensor, i int) []float64 {
	if !t.Present() {
		return nil
	}
	return r.values[t.Buffer][i*t.Cols:][:t.Cols]
}

func (r reference) integer(t kernels.Tensor, i int) int { return int(r.values[t.Buffer][i]) }

// factor is what dropout multiplies an element by.
func (r reference) factor(d kernels.Dropout, row, col int) float64 {
	if d.Rate == 0 {
		return 1
	}
	key := [2]uint32{uint32(r.integer(d.Key, 0)), uint32(r.integer(d.Key, 1))}
	if d.FirstRow.Present() {
		row += r.integer(d.FirstRow, 0)
	}
	if kernels.Draw(kernels.RowKey(key, d.Site, uint32(row)), uint32(col)) < d.Threshold() {
		return 0
	}
	return 1 / (1 - float64(d.Rate))
}

func (r reference) dropped(d kernels.Dropout, row int, x []float64) []float64 {
	return tabulate(len(x), func(j int) float64 { return x[j] * r.factor(d, row, j) })
}

func tabulate(n int, f func(int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func mean(x []float64) (sum float64) {
	for _, v := range x {
		sum += v / float64(len(x))
	}
	return sum
}

// addTo adds x scale to sum. A nil slice on either side does nothing.
func addTo(sum, x []float64, scale float64) {
	for i := range min(len(sum), len(x)) {
		sum[i] += x[i] * scale
	}
}

func softmax(x []float64) []float64 {
	top := slices.Max(x)
	e := tabulate(len(x), func(i int) float64 { return math.Exp(x[i] - top) })
	total := mean(e) * float64(len(e))
	return tabulate(len(x), func(i int) float64 { return e[i] / total })
}

func activation(f kernels.Activation, x float64) float64 {
	switch f {
	case kernels.ReLU:
		return max(x, 0)
	case kernels.GELU:
		return x * (1 + math.Erf(x/math.Sqrt2)) / 2
	case kernels.GELUTanh:
		return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2
	default:
		return x
	}
}

func (r reference) MatMul(op kernels.MatMul) {
	rows, depth := r.live(op.A), op.Depth()
	if op.TransposeA {
		rows, depth = op.Out.Rows, rows
	}
	// vectors returns the rows or the columns of an operand.
	vectors := func(t kernels.Tensor, count int, columns bool) (found [][]float64) {
		values := r.values[t.Buffer]
		for i := range count {
			if columns {
				found = append(found, tabulate(depth, func(k int) float64 { return values[k*t.Cols+i] }))
			} else {
				found = append(found, r.row(t, i))
			}
		}
		return found
	}
	b := vectors(op.B, op.Out.Cols, !op.TransposeB)
	for i, a := range vectors(op.A, rows, op.TransposeA) {
		out := r.row(op.Out, i)
		if !op.Accumulate {
			clear(out)
		}
		addTo(out, r.row(op.Bias, 0), 1)
		for j := range out {
			out[j] = activation(op.Activation, out[j]+dot(a, b[j]))
		}
	}
}

func (r reference) Activate(op kernels.Activate) {
	for i := range r.live(op.X) {
		for j, x := range r.row(op.X, i) {
			r.row(op.Out, i)[j] = activation(op.Activation, x) * r.factor(op.Dropout, i, j)
		}
	}
}

func (r reference) ActivateBackward(op kernels.ActivateBackward) {
	clear(r.row(op.DBias, 0))
	for i := range r.live(op.DOut) {
		d := r.dropped(op.Dropout, i, r.row(op.DOut, i))
		for j, x := range r.row(op.X, i) {
			const h = 1e-7
			d[j] *= (activation(op.Activation, x+h) - activation(op.Activation, x-h)) / (2 * h)
		}
		copy(r.row(op.DX, i), d)
		addTo(r.row(op.DBias, 0), d, 1)
	}
}

func (r reference) Add(op kernels.Add) {
	copy(r.liveValues(op.Out), r.liveValues(op.A))
	addTo(r.liveValues(op.Out), r.liveValues(op.B), 1)
}

func (r reference) Convert(op kernels.Convert) { copy(r.liveValues(op.Out), r.liveValues(op.X)) }

func (r reference) Clear(op kernels.Clear) { clear(r.values[op.Out.Buffer]) }

func (r reference) CrossEntropy(op kernels.CrossEntropy) {
	loss := r.row(op.Loss, 0)
	loss[0] = 0
	for i := range r.live(op.Logits) {
		d, weight := r.row(op.DLogits, i), r.row(op.Weights, i)[0]
		if clear(d); weight != 0 {
			p, label := softmax(r.row(op.Logits, i)), r.integer(op.Labels, i)
			loss[0] -= weight * math.Log(p[label])
			addTo(d, p, weight)
			d[label] -= weight
		}
	}
}

func (r reference) AdamW(op kernels.AdamW) {
	weights, gradients, m, v := r.row(op.Weights, 0), r.row(op.Gradients, 0), r.row(op.Mean, 0), r.row(op.Variance, 0)
	norm, rate, steps := math.Sqrt(dot(gradients, gradients)), r.row(op.Rate, 0)[0], r.row(op.Steps, 0)
	if r.row(op.Norm, 0)[0] = norm; norm == 0 || notFinite(norm) {
		return
	}
	steps[0]++
	for i, g := range gradients {
		g *= min(1, op.MaxNorm/(norm+1e-6))
		m[i] = op.Beta1*m[i] + (1-op.Beta1)*g
		v[i] = op.Beta2*v[i] + (1-op.Beta2)*g*g
		if i < op.Decayed {
			weights[i] *= 1 - rate*op.Decay
		}
		weights[i] -= rate * m[i] / (1 - math.Pow(op.Beta1, steps[0])) / (math.Sqrt(v[i]/(1-math.Pow(op.Beta2, steps[0]))) + op.Epsilon)
	}
	copy(r.row(op.Rounded, 0), weights)
}
