// Package kerneltest is the one table of cases for every kernel. It checks a back end against
// plain float64 formulas, checks those formulas' gradients by finite differences, and times kernels.
package kerneltest

import (
	"hash/fnv"
	"math"
	"math/rand/v2"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// Case is one or two operations on seeded random tensors.
type Case struct {
	Name  string
	build func(t *trial)
}

// trial is a case set up for one compute type.
type trial struct {
	compute kernels.DType
	random  *rand.Rand
	tensors []*tensor
	byPlace map[*kernels.Buffer]*tensor

	forward, backward []func(kernels.Recorder)
	float32Only       bool // the results do not pass through the compute type

	out, dOut kernels.Tensor      // what the backward calls start from; no dOut means 1
	gradients [][2]kernels.Tensor // inputs, and the gradients that the calls claim for them
	flops     int
}

type role uint8

const (
	input   role = iota
	result       // compared with the reference
	product      // a result whose spare rows may hold any finite value
	private      // written, but its contents are the back end's business
)

type tensor struct {
	kernels.Tensor
	name    string
	role    role
	live    int
	initial []float64 // NaN where nothing may be read
}

func (c Case) setUp(compute kernels.DType) *trial {
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(c.Name))
	t := &trial{compute: compute, random: rand.New(rand.NewPCG(seed.Sum64(), 0)), byPlace: map[*kernels.Buffer]*tensor{}}
	c.build(t)
	return t
}

// extent is a number of rows, of which some may be spare.
type extent struct {
	capacity, live int
	count          *kernels.Buffer
}

func all(rows int) extent { return extent{capacity: rows, live: rows} }

func (t *trial) some(live, capacity int) extent {
	return extent{capacity, live, t.ints("live", []int{live}).Buffer}
}

// add declares a tensor whose live elements are value(i), rounded to its type.
func (t *trial) add(name string, r role, dtype kernels.DType, rows extent, cols int, value func(i int) float64) kernels.Tensor {
	x := &tensor{name: name, role: r, live: rows.live, initial: make([]float64, rows.capacity*cols)}
	x.Tensor = kernels.Tensor{Buffer: &kernels.Buffer{}, DType: dtype, Rows: rows.capacity, Cols: cols, Live: rows.count}
	for i := range x.initial {
		x.initial[i] = math.NaN()
		if value != nil && i < rows.live*cols {
			x.initial[i] = value(i)
		}
	}
	if dtype != kernels.I32 {
		x.initial = decode(dtype, encode(dtype, x.initial))
	}
	t.tensors, t.byPlace[x.Buffer] = append(t.tensors, x), x
	return x.Tensor
}

func (t *trial) normal(mean, deviation float64) func(int) float64 {
	return func(int) float64 { return mean + deviation*t.random.NormFloat64() }
}

func (t *trial) in(name string, dtype kernels.DType, rows extent, cols int) kernels.Tensor {
	return t.add(name, input, dtype, rows, cols, t.normal(0, 1))
}

// operand is an input of a product, whose spare rows are zeros.
func (t *trial) operand(name string, rows extent, cols int) kernels.Tensor {
	x := t.in(name, t.compute, rows, cols)
	clear(t.byPlace[x.Buffer].initial[rows.live*cols:])
	return x
}

func (t *trial) output(name string, dtype kernels.DType, rows extent, cols int) kernels.Tensor {
	return t.add(name, result, dtype, rows, cols, nil)
}

func (t *trial) ints(name string, values []int) kernels.Tensor {
	return t.add(name, input, kernels.I32, all(len(values)), 1, func(i int) float64 { return float64(values[i]) })
}

func (t *trial) ids(name string, rows extent, limit int) kernels.Tensor {
	return t.add(name, input, kernels.I32, rows, 1, func(int) float64 { return float64(t.random.IntN(limit)) })
}

func (t *trial) dropout(rate float32) kernels.Dropout {
	key := t.add("Key", input, kernels.I32, all(1), 2, func(int) float64 { return float64(t.random.Int32()) })
	return kernels.Dropout{Rate: rate, Key: key, Site: t.random.Uint32N(100), FirstRow: t.ints("FirstRow", []int{5})}
}

func forward[Op kernels.Op](t *trial, call func(kernels.Recorder, Op), op Op) {
	op.Check()
	t.forward = append(t.forward, func(r kernels.Recorder) { call(r, op) })
}

func backward[Op kernels.Op](t *trial, call func(kernels.Recorder, Op), op Op) {
	op.Check()
	t.backward = append(t.backward, func(r kernels.Recorder) { call(r, op) })
}

func (t *trial) record(r kernels.Recorder) {
	for _, calls := range [][]func(kernels.Recorder){t.forward, t.backward} {
		for _, call := range calls {
			call(r)
		}
	}
}

// encode writes NaN as all ones, which is also an id that is out of range.
func encode(dtype kernels.DType, values []float64) []byte {
	bytes := make([]byte, len(values)*dtype.Size())
	for i, v := range values {
		switch {
		case math.IsNaN(v):
			copy(bytes[i*dtype.Size():][:dtype.Size()], guard)
		case dtype == kernels.BF16:
			raw.As[uint16](bytes)[i] = raw.ToBF16(float32(v))
		case dtype == kernels.F32:
			raw.As[float32](bytes)[i] = float32(v)
		case dtype == kernels.F64:
			raw.As[float64](bytes)[i] = v
		default:
			raw.As[int32](bytes)[i] = int32(v)
		}
	}
	return bytes
}

func decode(dtype kernels.DType, bytes []byte) []float64 {
	values := make([]float64, len(bytes)/dtype.Size())
	for i := range values {
		switch dtype {
		case kernels.BF16:
			values[i] = float64(raw.FromBF16(raw.As[uint16](bytes)[i]))
		case kernels.F32:
			values[i] = float64(raw.As[float32](bytes)[i])
		case kernels.F64:
			values[i] = raw.As[float64](bytes)[i]
		default:
			values[i] = float64(raw.As[int32](bytes)[i])
		}
	}
	return values
}
