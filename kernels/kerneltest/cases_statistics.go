package kerneltest

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

func statisticsCases() []Case {
	return []Case{
		scatterCase(0, 16, 3), scatterCase(1, 1, 1), scatterCase(37, 48, 67), scatterCase(4500, 4512, 8),
		scatterCase(530, 530, 132), scatterCase(19, 32, 401),
		projectCase(0, 16, 4, 2, true), projectCase(1, 1, 1, 1, false), projectCase(301, 600, 40, 32, true),
		projectCase(37, 48, 67, 70, true), projectCase(13, 13, 801, 5, false),
		reductionCase(1, 1), reductionCase(2, 5), reductionCase(37, 16),
	}
}

// farMean dwarfs the spread of one, so that a kernel which does not centre first fails.
const farMean = 1000

func scatterCase(live, capacity, cols int) Case {
	return Case{fmt.Sprintf("Scatter %dx%d", live, cols), func(t *trial) {
		t.float32Only, t.flops = true, live*cols*cols
		forward(t, kernels.Recorder.Scatter, kernels.Scatter{
			Products: t.add("Products", result, kernels.F64, all(cols), cols, t.normal(0, 1)),
			Totals:   t.add("Totals", result, kernels.F64, all(2), cols, t.normal(0, 1)),
			X:        t.add("X", input, kernels.F32, t.some(live, capacity), cols, t.normal(farMean, 1)),
			Centre:   t.add("Centre", input, kernels.F32, all(1), cols, t.normal(farMean, 1)),
		})
	}}
}

func projectCase(live, capacity, cols, count int, centred bool) Case {
	return Case{fmt.Sprintf("Project %dx%dx%d", live, count, cols), func(t *trial) {
		t.float32Only, t.flops = true, 2*live*cols*count
		rows := t.some(live, capacity)
		op := kernels.Project{
			Out:  t.output("Out", kernels.F32, rows, count),
			X:    t.add("X", input, kernels.F32, rows, cols, t.normal(farMean, 1)),
			Axes: t.in("Axes", kernels.F32, all(count), cols),
		}
		if centred {
			op.Centre = t.add("Centre", input, kernels.F32, all(1), cols, t.normal(farMean, 1))
			op.Bias = t.in("Bias", kernels.F32, all(1), count)
		}
		forward(t, kernels.Recorder.Project, op)
	}}
}

// reductionCase takes a whole matrix through a reduction, that many rows at a time.
func reductionCase(n, steps int) Case {
	return Case{fmt.Sprintf("Reduce and Reflect %d", n), func(t *trial) {
		t.float32Only = true
		work := t.add("Work", private, kernels.F64, all(kernels.ReductionWork(n).Rows), n, nil)
		forward(t, kernels.Recorder.StartReduction, kernels.StartReduction{
			Work: work, Products: t.in("Products", kernels.F64, all(n), n),
			Offsets: t.in("Offsets", kernels.F64, all(1), n), Factors: t.add("Factors", input, kernels.F64, all(1), n, t.normal(0.5, 0.1)),
		})
		tridiagonal := t.output("Tridiagonal", kernels.F64, all(2), n)
		for from := n - 1; from >= 0; from -= steps {
			forward(t, kernels.Recorder.Reduce, kernels.Reduce{Tridiagonal: tridiagonal, Work: work, From: t.ints("From", []int{from}), Steps: steps})
		}
		forward(t, kernels.Recorder.Reflect, kernels.Reflect{Vectors: t.add("Vectors", result, kernels.F64, all(3), n, t.normal(0, 1)), Work: work})
	}}
}
