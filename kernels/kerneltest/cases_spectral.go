package kerneltest

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

func spectralCases() []Case {
	return []Case{
		waveletCase(0, 2, 5, false), waveletCase(1, 1, 1, false), waveletCase(3, 4, 7, true),
		waveletCase(5, 8, 96, false), waveletCase(2, 3, 2301, false), waveletCase(1, 1, 1095, true),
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
