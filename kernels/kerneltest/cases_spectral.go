package kerneltest

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

func spectralCases() []Case {
	return []Case{
		waveletCase(0, 2, 5, false), waveletCase(1, 1, 1, false), waveletCase(3, 4, 7, true),
		waveletCase(5, 8, 96, false), waveletCase(2, 3, 2301, false), waveletCase(1, 1, 1095, true),
		bankCase("hard", 0, 2, 16, 16), bankCase("hard", 4, 5, 16, 32), bankCase("soft", 1, 1, 48, 144), bankCase("soft", 1, 2, 96, 64),
		bankCase("soft", 1, 1, 512, 16), bankCase("soft", 1, 1, 16, 576), bankCase("soft", 1, 1, 768, 16), bankCase("soft", 1, 2, 16, 1296),
		bankCase("forward", 2, 3, 16, 48), bankCase("inverse", 2, 3, 48, 32), bankCase("forward", 1, 1, 1296, 16), bankCase("inverse", 1, 1, 1296, 16),
	}
}

func (t *trial) between(name string, rows extent, cols int, low, high float64) kernels.Tensor {
	return t.add(name, input, kernels.F32, rows, cols, func(int) float64 { return low + (high-low)*t.random.Float64() })
}

func waveletCase(live, capacity, length int, soft bool) Case {
	return Case{fmt.Sprintf("WaveletShrink %d of %d x %d, soft %v", live, capacity, length, soft), func(t *trial) {
		t.float32Only = true
		rows := t.some(live, capacity)
		forward(t, kernels.Recorder.WaveletShrink, kernels.WaveletShrink{
			Out: t.output("Out", kernels.F32, rows, length), X: t.in("X", kernels.F32, rows, length),
			Threshold: t.between("Threshold", rows, 1, 0.5, 1.5), Soft: soft,
		})
	}}
}

// bankCase has a filter with every strip, one with the outermost and one without them.
func bankCase(form string, live, capacity, height, width int) Case {
	return Case{fmt.Sprintf("FilterBank %s, %d of %d x %d x %d", form, live, capacity, height, width), func(t *trial) {
		t.float32Only = true
		support := []int{0, width, 0, 1, 1, 3}
		rows, pairs, area := t.some(live, capacity), all(len(support)/2), height*width
		op := kernels.FilterBank{
			Height: height, Width: width, Soft: form == "soft",
			Filters: t.between("Filters", pairs, 2*area, -1, 1),
			Support: t.add("Support", input, kernels.I32, pairs, 2, func(i int) float64 { return float64(support[i]) }),
			Work:    t.add("Work", private, kernels.F32, all(min(capacity, 2)), 2*(pairs.live+1)*area, nil),
		}
		if form != "inverse" {
			op.X = t.in("X", kernels.F32, rows, area)
		}
		if form != "forward" {
			op.Out = t.output("Out", kernels.F32, rows, area)
		}
		switch form {
		case "forward":
			op.Bands = t.output("Bands", kernels.F32, rows, 2*pairs.live*area)
		case "inverse":
			op.Bands = t.in("Bands", kernels.F32, rows, 2*pairs.live*area)
		default:
			op.Sigma, op.Gains = t.between("Sigma", rows, 1, 0.5, 1.5), t.between("Gains", pairs, 2, 0, 1)
		}
		forward(t, kernels.Recorder.FilterBank, op)
	}}
}
