package kerneltest

import (
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

// Cases returns the table: small, with odd sizes, spare rows and empty sequences.
func Cases() []Case {
	return slices.Concat(networkCases(), spectralCases(), statisticsCases(), seriesCases(), sequenceCases(),
		adversarialCases(), poolingCases(), translationCases(), sparseCases(), topicCases())
}

func networkCases() []Case {
	var cases []Case
	for _, size := range [][4]int{{1, 1, 1, 1}, {0, 16, 8, 8}, {7, 9, 3, 5}, {37, 48, 72, 40}, {61, 64, 197, 53}, {13, 16, 131, 790}} {
		for _, form := range []productForm{{}, {transposeB: true, constant: true, bias: true}, {transposeB: true, accumulate: true}} {
			cases = append(cases, productCase(form, size[0], size[1], size[2], size[3]))
		}
		for _, accumulate := range []bool{false, true} {
			cases = append(cases, productCase(productForm{transposeA: true, wide: true, accumulate: accumulate}, size[0], size[1], size[2], size[3]))
		}
	}
	cases = append(cases,
		productCase(productForm{transposeA: true, wide: true}, 801, 816, 19, 1550),
		productCase(productForm{constant: true}, 20, 32, 150, 801),
		productCase(productForm{transposeB: true, bias: true, wide: true}, 45, 48, 3, 64))
	for _, f := range []kernels.Activation{kernels.Identity, kernels.ReLU, kernels.GELU, kernels.GELUTanh} {
		cases = append(cases,
			productCase(productForm{transposeB: true, bias: true, activation: f}, 19, 32, 136, 24),
			activateCase(f, 70, 80, 264, 0), activateCase(f, 5, 5, 37, 0.25))
	}
	cases = append(cases, activateCase(kernels.GELU, 0, 16, 8, 0), biasCase(300, 320, 3), biasCase(75, 80, 520),
		copyCase(9, 16, 24), copyCase(3, 3, 7))
	for _, size := range [][3]int{{0, 16, 32}, {3, 3, 7}, {75, 80, 384}, {19, 32, 768}, {9, 16, 312}} {
		for _, rate := range []float32{0, 0.2} {
			cases = append(cases, embedCase(size[0], size[1], size[2], 11, rate), addNormCase(size[0], size[1], size[2], rate))
		}
	}
	cases = append(cases, embedCase(700, 704, 8, 3, 0))
	for _, width := range []int{64, 32, 26} {
		cases = append(cases,
			attentionCase([]int{5, 0, 1, 16, 35, 0}, 2, width, 0), attentionCase([]int{64, 17}, 1, width, 0.2),
			attentionCase([]int{3, 150}, 1, width, 0.1), attentionCase([]int{0}, 1, width, 0))
	}
	return append(cases, attentionCase([]int{9}, 1, kernels.MaxHeadWidth, 0),
		lossCase(0, 16, 3), lossCase(1, 1, 1), lossCase(300, 320, 9), lossCase(7, 16, 77),
		adamCase("clipped", 40_004, 1), adamCase("unclipped", 260, 1e-3), adamCase("with no gradient", 260, 0),
		adamCase("with an infinite gradient", 260, math.Inf(1)), adamCase("with a NaN gradient", 260, math.NaN()))
}

// Large returns BERT-base's kernels on a batch with about that many tokens, for timing.
func Large(tokens int) []Case {
	var lengths []int
	for total := 0; total < tokens; total += lengths[len(lengths)-1] {
		lengths = append(lengths, min([]int{21, 35, 28, 70, 14, 42}[len(lengths)%6], tokens-total))
	}
	return []Case{
		productCase(productForm{transposeB: true, bias: true, constant: true}, tokens, tokens, 2304, 768),
		Product(tokens, 3072, 768),
		productCase(productForm{}, tokens, tokens, 768, 3072),
		productCase(productForm{transposeA: true, wide: true}, tokens, tokens, 768, 3072),
		activateCase(kernels.GELU, tokens, tokens, 3072, 0),
		biasCase(tokens, tokens, 2304),
		embedCase(tokens, tokens, 768, 28996, 0.1),
		addNormCase(tokens, tokens, 768, 0.1),
		attentionCase(lengths, 12, 64, 0.1),
		lossCase(tokens, tokens, 9),
		adamCase("clipped", 1<<24, 1),
	}
}

// Product returns the forward product of a linear layer in training.
func Product(rows, cols, depth int) Case {
	return productCase(productForm{transposeB: true, bias: true}, rows, rows, cols, depth)
}

type productForm struct {
	transposeA, transposeB, bias, accumulate, constant bool
	wide                                               bool // the result is F32
	activation                                         kernels.Activation
}

func (f productForm) String() string {
	letter := map[bool]string{false: "N", true: "T"}
	name := letter[f.transposeA] + letter[f.transposeB]
	for _, option := range []struct {
		on   bool
		name string
	}{{f.constant, "constant"}, {f.bias, "bias"}, {f.accumulate, "accumulate"}, {f.wide, "fp32"}, {f.activation != 0, f.activation.String()}} {
		if option.on {
			name += "+" + option.name
		}
	}
	return name
}

// productCase has an A of live x inner, and a result with cols columns.
func productCase(form productForm, live, capacity, cols, inner int) Case {
	return Case{fmt.Sprintf("MatMul %v %dx%dx%d", form, live, cols, inner), func(t *trial) {
		rows, dtype := t.some(live, capacity), t.compute
		op := kernels.MatMul{
			A: t.operand("A", rows, inner), TransposeA: form.transposeA, TransposeB: form.transposeB,
			Accumulate: form.accumulate, Activation: form.activation, ConstantB: form.constant,
		}
		switch {
		case form.transposeA:
			op.B, rows = t.operand("B", rows, cols), all(inner)
		case form.transposeB:
			op.B = t.operand("B", all(cols), inner)
		default:
			op.B = t.operand("B", all(inner), cols)
		}
		if form.wide {
			dtype, t.float32Only = kernels.F32, true
		}
		if form.bias {
			op.Bias = t.in("Bias", dtype, all(1), cols)
		}
		if form.accumulate {
			op.Out = t.add("Out", product, dtype, rows, cols, t.normal(0, 1))
			clear(t.byPlace[op.Out.Buffer].initial[rows.live*cols:])
		} else {
			op.Out = t.add("Out", product, dtype, rows, cols, nil)
		}
		t.flops = 2 * live * cols * inner
		forward(t, kernels.Recorder.MatMul, op)
	}}
}

func activateCase(f kernels.Activation, live, capacity, cols int, rate float32) Case {
	return Case{fmt.Sprintf("Activate %v %dx%d dropout %g", f, live, cols, rate), func(t *trial) {
		rows, drop := t.some(live, capacity), t.dropout(rate)
		x, dx := t.add("X", input, t.compute, rows, cols, t.normal(0, 3)), t.output("DX", t.compute, rows, cols)
		t.out, t.dOut = t.output("Out", t.compute, rows, cols), t.in("DOut", t.compute, rows, cols)
		t.gradients = [][2]kernels.Tensor{{x, dx}}
		forward(t, kernels.Recorder.Activate, kernels.Activate{Out: t.out, X: x, Activation: f, Dropout: drop})
		backward(t, kernels.Recorder.ActivateBackward, kernels.ActivateBackward{
			DX: dx, DBias: t.output("DBias", kernels.F32, all(1), cols), DOut: t.dOut, X: x, Activation: f, Dropout: drop,
		})
	}}
}

func biasCase(live, capacity, cols int) Case {
	return Case{fmt.Sprintf("Bias gradient %dx%d", live, cols), func(t *trial) {
		t.float32Only = true
		backward(t, kernels.Recorder.ActivateBackward, kernels.ActivateBackward{
			DBias: t.output("DBias", kernels.F32, all(1), cols), DOut: t.in("DOut", t.compute, t.some(live, capacity), cols),
		})
	}}
}

func copyCase(live, capacity, cols int) Case {
	return Case{fmt.Sprintf("Add, Convert and Clear %dx%d", live, cols), func(t *trial) {
		rows := t.some(live, capacity)
		t.float32Only = true
		for _, types := range [][2]kernels.DType{{t.compute, kernels.F32}, {kernels.F32, t.compute}} {
			a, b := t.in("A", types[0], rows, cols), t.in("B", types[0], rows, cols)
			forward(t, kernels.Recorder.Add, kernels.Add{Out: t.output("Sum", types[0], rows, cols), A: a, B: b})
			forward(t, kernels.Recorder.Convert, kernels.Convert{Out: t.output("Converted", types[1], rows, cols), X: a})
			forward(t, kernels.Recorder.Clear, kernels.Clear{Out: t.output("Cleared", types[0], all(capacity), cols)})
		}
	}}
}

// normCase declares what Embed and AddNorm share.
func normCase(t *trial, rows extent, width int) kernels.NormBackward {
	t.out, t.dOut = t.output("Out", t.compute, rows, width), t.in("DOut", t.compute, rows, width)
	op := kernels.NormBackward{
		DSum: t.output("DSum", t.compute, rows, width), DOut: t.dOut,
		DScale: t.output("DScale", kernels.F32, all(1), width), DShift: t.output("DShift", kernels.F32, all(1), width),
		Norm: kernels.LayerNorm{
			Scale: t.add("Scale", input, kernels.F32, all(1), width, t.normal(1, 0.3)), Shift: t.in("Shift", kernels.F32, all(1), width),
			Epsilon: 1e-3, Normed: t.output("Normed", t.compute, rows, width), InvStd: t.output("InvStd", kernels.F32, rows, 1),
		},
	}
	t.gradients = [][2]kernels.Tensor{{op.Norm.Scale, op.DScale}, {op.Norm.Shift, op.DShift}}
	return op
}

func embedCase(live, capacity, width, entries int, rate float32) Case {
	return Case{fmt.Sprintf("Embed %dx%d of %d dropout %g", live, width, entries, rate), func(t *trial) {
		rows := t.some(live, capacity)
		back := normCase(t, rows, width)
		back.After = t.dropout(rate)
		words := kernels.Lookup{Table: t.in("Words", kernels.F32, all(entries), width), IDs: t.ids("IDs", rows, entries)}
		places := kernels.Lookup{Table: t.in("Places", kernels.F32, all(5), width), IDs: t.ids("Places' IDs", rows, 5)}
		fixed := kernels.Lookup{Table: t.in("Fixed", kernels.F32, all(2), width)}
		dWords := t.output("DTable", kernels.F32, all(entries), width)
		t.gradients = append(t.gradients, [2]kernels.Tensor{words.Table, dWords})
		forward(t, kernels.Recorder.Embed, kernels.Embed{Out: t.out, Lookups: []kernels.Lookup{words, places, fixed}, Norm: back.Norm, Dropout: back.After})
		backward(t, kernels.Recorder.NormBackward, back)
		backward(t, kernels.Recorder.ScatterRows, kernels.ScatterRows{DTable: dWords, IDs: words.IDs, DRows: back.DSum})
	}}
}

func addNormCase(live, capacity, width int, rate float32) Case {
	return Case{fmt.Sprintf("AddNorm %dx%d dropout %g", live, width, rate), func(t *trial) {
		rows := t.some(live, capacity)
		back := normCase(t, rows, width)
		back.Before, back.DX, back.DBias = t.dropout(rate), t.output("DX", t.compute, rows, width), t.output("DBias", kernels.F32, all(1), width)
		x, residual := t.in("X", t.compute, rows, width), t.add("Residual", input, t.compute, rows, width, t.normal(5, 1))
		t.gradients = append(t.gradients, [2]kernels.Tensor{x, back.DX}, [2]kernels.Tensor{residual, back.DSum})
		forward(t, kernels.Recorder.AddNorm, kernels.AddNorm{Out: t.out, X: x, Residual: residual, Norm: back.Norm, Dropout: back.Before})
		backward(t, kernels.Recorder.NormBackward, back)
	}}
}

func attentionCase(lengths []int, heads, headWidth int, rate float32) Case {
	starts, longest := []int{0}, 1
	for i, n := range lengths {
		starts, longest = append(starts, starts[i]+n), max(longest, n)
	}
	live, width := starts[len(lengths)], heads*headWidth
	return Case{fmt.Sprintf("Attention %d in %d, %d heads of %d, dropout %g", live, len(lengths), heads, headWidth, rate), func(t *trial) {
		rows := t.some(live, live+19)
		t.out, t.dOut = t.output("Out", t.compute, rows, width), t.in("DOut", t.compute, rows, width)
		op := kernels.Attention{
			Out: t.out, QKV: t.in("QKV", t.compute, rows, 3*width), Saved: t.add("Saved", private, kernels.F32, rows, heads, nil),
			Sequences: kernels.Sequences{Starts: t.ints("Starts", starts), Longest: longest}, Heads: heads, Dropout: t.dropout(rate),
		}
		dQKV := t.output("DQKV", t.compute, rows, 3*width)
		t.gradients = [][2]kernels.Tensor{{op.QKV, dQKV}}
		forward(t, kernels.Recorder.Attention, op)
		backward(t, kernels.Recorder.AttentionBackward, kernels.AttentionBackward{DQKV: dQKV, DOut: t.dOut, Forward: op})
	}}
}

func lossCase(live, capacity, classes int) Case {
	return Case{fmt.Sprintf("CrossEntropy %dx%d", live, classes), func(t *trial) {
		rows := t.some(live, capacity)
		t.out, t.float32Only = t.output("Loss", kernels.F32, all(1), 1), true
		op := kernels.CrossEntropy{
			Loss: t.out, DLogits: t.output("DLogits", t.compute, rows, classes), Labels: t.ids("Labels", rows, classes),
			Logits:  t.add("Logits", input, kernels.F32, rows, classes, t.normal(100, 20)),
			Weights: t.add("Weights", input, kernels.F32, rows, 1, func(i int) float64 { return float64((i+1)%3) / 4 }),
		}
		t.gradients = [][2]kernels.Tensor{{op.Logits, op.DLogits}}
		forward(t, kernels.Recorder.CrossEntropy, op)
	}}
}

func adamCase(name string, n int, deviation float64) Case {
	return Case{fmt.Sprintf("AdamW %d %s", n, name), func(t *trial) {
		t.float32Only = true
		state := func(name string, dtype kernels.DType, cols int, value func(int) float64) kernels.Tensor {
			return t.add(name, result, dtype, all(1), cols, value)
		}
		op := kernels.AdamW{
			Weights: state("Weights", kernels.F32, n, t.normal(0, 1)), Mean: state("Mean", kernels.F32, n, t.normal(0, 1e-3)),
			Variance:  state("Variance", kernels.F32, n, func(int) float64 { return (1 + t.random.Float64()) * 1e-8 }),
			Gradients: t.add("Gradients", input, kernels.F32, all(1), n, t.normal(0, deviation)),
			Steps:     state("Steps", kernels.I32, 1, t.normal(4, 0)), Norm: t.output("Norm", kernels.F32, all(1), 1),
			Rate: t.add("Rate", input, kernels.F32, all(1), 1, t.normal(0.1, 0)), Decayed: n / 8 * 4,
			AdamSettings: kernels.AdamSettings{Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-4, Decay: 0.5, MaxNorm: 1},
		}
		if t.compute == kernels.BF16 {
			op.Rounded = state("Rounded", kernels.BF16, n, t.normal(0, 1))
		}
		forward(t, kernels.Recorder.AdamW, op)
	}}
}
