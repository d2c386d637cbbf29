package kerneltest

import (
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

func sequenceCases() []Case {
	ragged, none := []int{0, 5, 0, 0, 1, 9, 2, 0}, []int{0}
	many := slices.Repeat([]int{2, 1, 0, 4, 3, 1, 1}, 19)
	var cases []Case
	for _, width := range []int{7, 24} {
		cases = append(cases,
			gatherCase(37, width, true), gatherCase(5, width, false), columnsCase(width, 16),
			unfoldCase(ragged, width, 3), unfoldCase(many, width, 5), poolCase(ragged, 11, width), poolCase(many, 130, width))
	}
	return append(cases,
		gatherCase(0, 8, true), unfoldCase(none, 8, 1), poolCase(none, 0, 8),
		gruCase(none, 32, true), gruCase(ragged, 1, true), gruCase(ragged, 21, true), gruCase(many, 5, true), gruCase(slices.Repeat(many, 5), 32, true),
		gruCase([]int{40, 3}, 32, false), gruCase([]int{3, 2}, 96, true), gruCase([]int{3, 0, 1}, 256, true), gruCase(ragged, 10, false),
		chainCase(none, 3, 1, true), chainCase(ragged, 1, 1, false), chainCase(many, 5, 2, false), chainCase(ragged, 25, 2, true),
		chainCase(ragged, 32, 100, true), chainCase([]int{4, 1}, 41, 1, true), chainCase([]int{3, 2}, 130, 3, true),
		chainCase([]int{2000}, 3, 4, true))
}

// sequences declares the starts of sequences with the given lengths, and returns their rows too.
func (t *trial) sequences(lengths []int) (kernels.Sequences, extent) {
	starts := []int{0}
	for i, n := range lengths {
		starts = append(starts, starts[i]+n)
	}
	live := starts[len(lengths)]
	return kernels.Sequences{Starts: t.ints("Starts", starts), Longest: max(slices.Max(lengths), 1)}, t.some(live, live+5)
}

func gatherCase(live, width int, wide bool) Case {
	return Case{fmt.Sprintf("GatherRows %dx%d, from float32: %t", live, width, wide), func(t *trial) {
		const entries = 11
		rows, dtype := t.some(live, live+3), t.compute
		if wide {
			dtype = kernels.F32
		}
		t.out, t.dOut = t.output("Out", t.compute, rows, width), t.in("DOut", t.compute, rows, width)
		op := kernels.GatherRows{Out: t.out, X: t.in("X", dtype, all(entries), width), Rows: t.ids("Rows", rows, entries)}
		dx := t.output("DX", kernels.F32, all(entries), width)
		t.gradients = [][2]kernels.Tensor{{op.X, dx}}
		forward(t, kernels.Recorder.GatherRows, op)
		backward(t, kernels.Recorder.ScatterRows, kernels.ScatterRows{DTable: dx, IDs: op.Rows, DRows: t.dOut})
	}}
}

func columnsCase(left, right int) Case {
	return Case{fmt.Sprintf("CopyColumns %d and %d", left, right), func(t *trial) {
		rows := t.some(13, 16)
		out, x := t.output("Out", t.compute, rows, left+right), t.in("X", t.compute, rows, left+right)
		forward(t, kernels.Recorder.CopyColumns, kernels.CopyColumns{Out: out, X: x, From: right, Count: left})
		forward(t, kernels.Recorder.CopyColumns, kernels.CopyColumns{Out: out, X: x, To: left, Count: right})
	}}
}

func unfoldCase(lengths []int, width, size int) Case {
	return Case{fmt.Sprintf("Unfold %d sequences, %d of %d", len(lengths), size, width), func(t *trial) {
		sequences, rows := t.sequences(lengths)
		t.out, t.dOut = t.output("Windows", t.compute, rows, size*width), t.in("DWindows", t.compute, rows, size*width)
		x, dx := t.in("X", t.compute, rows, width), t.output("DX", t.compute, rows, width)
		t.gradients = [][2]kernels.Tensor{{x, dx}}
		forward(t, kernels.Recorder.Unfold, kernels.Unfold{Windows: t.out, X: x, Sequences: sequences})
		backward(t, kernels.Recorder.Fold, kernels.Fold{Unfold: kernels.Unfold{Windows: t.dOut, X: dx, Sequences: sequences}})
	}}
}

func poolCase(lengths []int, live, width int) Case {
	return Case{fmt.Sprintf("MaxPool %d sequences into %dx%d", len(lengths), live, width), func(t *trial) {
		sequences, rows := t.sequences(lengths)
		pooled := t.some(live, live+2)
		t.out, t.dOut = t.output("Out", t.compute, pooled, width), t.in("DOut", t.compute, pooled, width)
		op := kernels.MaxPool{Out: t.out, X: t.in("X", t.compute, rows, width), Sequences: sequences}
		dx := t.output("DX", t.compute, rows, width)
		t.gradients = [][2]kernels.Tensor{{op.X, dx}}
		forward(t, kernels.Recorder.MaxPool, op)
		backward(t, kernels.Recorder.MaxPoolBackward, kernels.MaxPoolBackward{DX: dx, DOut: t.dOut, Forward: op})
	}}
}

func gruCase(lengths []int, hidden int, training bool) Case {
	return Case{fmt.Sprintf("GRU %d sequences, %d wide, training: %t", len(lengths), hidden, training), func(t *trial) {
		sequences, rows := t.sequences(lengths)
		pair := func(name string, cols int) []kernels.Tensor {
			return []kernels.Tensor{t.output(name, t.compute, rows, cols), t.output(name+" in reverse", t.compute, rows, cols)}
		}
		op := kernels.GRU{
			Out: t.output("Out", t.compute, rows, 2*hidden), Inputs: t.in("Inputs", t.compute, rows, 6*hidden),
			Weight: t.add("Weight", input, t.compute, all(6*hidden), hidden, t.normal(0, 1/math.Sqrt(float64(hidden)))),
			Bias:   t.in("Bias", kernels.F32, all(1), 6*hidden), Sequences: sequences,
		}
		if !training {
			forward(t, kernels.Recorder.GRU, op)
			return
		}
		op.Saved, op.Previous = t.add("Saved", private, t.compute, rows, 2*kernels.GRUNotes*hidden, nil), pair("Previous", hidden)
		t.out, t.dOut = op.Out, t.in("DOut", t.compute, rows, 2*hidden)
		dInputs := t.output("DInputs", t.compute, rows, 6*hidden)
		t.gradients = [][2]kernels.Tensor{{op.Inputs, dInputs}}
		forward(t, kernels.Recorder.GRU, op)
		backward(t, kernels.Recorder.GRUBackward, kernels.GRUBackward{DInputs: dInputs, DRecurrent: pair("DRecurrent", 3*hidden), DOut: t.dOut, Forward: op})
	}}
}

// chainCase has emissions that lie far from zero. With tables, an odd tag may follow only itself or
// the tag below it, as an inside tag does.
func chainCase(lengths []int, tags int, deviation float64, tables bool) Case {
	return Case{fmt.Sprintf("Chain %d sequences, %d tags, deviation %g", len(lengths), tags, deviation), func(t *trial) {
		sequences, rows := t.sequences(lengths)
		side := tags + 1
		chain := kernels.Chain{
			Emissions: t.add("Emissions", input, kernels.F32, rows, tags, t.normal(50, deviation)),
			Saved:     t.add("Saved", private, kernels.F32, rows, 2*tags, nil), Sequences: sequences,
		}
		t.out, t.float32Only = t.output("Loss", kernels.F32, all(1), 1), true
		op := kernels.ChainLoss{
			Loss: t.out, DEmissions: t.output("DEmissions", t.compute, rows, tags),
			Gold:  t.add("Gold", input, kernels.I32, rows, 1, func(int) float64 { return float64(t.random.IntN(tags) &^ 1) }),
			Scale: t.add("Scale", input, kernels.F32, all(1), 1, t.normal(1/float64(rows.capacity), 0)),
		}
		t.gradients = [][2]kernels.Tensor{{chain.Emissions, op.DEmissions}}
		if tables {
			chain.Moves, op.DMoves = t.in("Moves", kernels.F32, all(side), side), t.output("DMoves", kernels.F32, all(side), side)
			chain.Allowed = t.add("Allowed", input, kernels.F32, all(side), side, func(k int) float64 {
				if from, to := k/side, k%side; to < tags && to%2 == 1 && from/2 != to/2 {
					return math.Inf(-1)
				}
				return 0
			})
			t.gradients = append(t.gradients, [2]kernels.Tensor{chain.Moves, op.DMoves})
		}
		op.Chain = chain
		forward(t, kernels.Recorder.ChainLoss, op)
		backward(t, kernels.Recorder.ChainDecode, kernels.ChainDecode{Path: t.output("Path alone", kernels.I32, rows, 1), Chain: chain})
		backward(t, kernels.Recorder.ChainDecode, kernels.ChainDecode{
			Path: t.output("Path", kernels.I32, rows, 1), Probabilities: t.output("Probabilities", kernels.F32, rows, 2), Chain: chain,
		})
	}}
}
