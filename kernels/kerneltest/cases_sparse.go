package kerneltest

import (
	"fmt"
	"math"

	"github.com/medley/medley/kernels"
)

func sparseCases() []Case {
	return []Case{
		sparseCase([]int{1}, 1, 4), sparseCase([]int{0, 3, 32, 0, 77, 8, 9, 1, 33, 0}, 13, 140),
		bandCase(1, 1, 1, 32), bandCase(1, 1, 291, 96), bandCase(19, 40, 70, 64), bandCase(0, 4, 32, 32), bandCase(2, 2, 37, kernels.MaxCodeBytes),
	}
}

func sparseCase(lengths []int, depth, cols int) Case {
	return Case{fmt.Sprintf("SparseProduct %d x %d x %d", len(lengths), depth, cols), func(t *trial) {
		t.float32Only = true
		starts, elements := []int{0}, 0
		for _, length := range lengths {
			elements += length
			starts = append(starts, elements)
		}
		forward(t, kernels.Recorder.SparseProduct, kernels.SparseProduct{
			Out: t.output("Out", kernels.F32, all(len(lengths)), cols), X: t.in("X", kernels.F32, all(depth), cols),
			Starts: t.ints("Starts", starts), Columns: t.ids("Columns", all(elements), depth), Values: t.in("Values", kernels.F32, all(elements), 1),
		})
	}}
}

// bandCase has many bytes at the ends of their range, where a sum in 16 bits is nearest to overflowing.
func bandCase(live, capacity, rows, bytes int) Case {
	return Case{fmt.Sprintf("BandMaxima %d of %d x %d x %d", live, capacity, rows, bytes), func(t *trial) {
		t.float32Only = true
		packed := func(int) float64 {
			var word int32
			for range 4 {
				word = word<<8 | min(max(t.random.Int32N(401)-200, -127), 127)&0xff
			}
			return float64(word)
		}
		queries := t.some(live, capacity)
		forward(t, kernels.Recorder.BandMaxima, kernels.BandMaxima{
			Out:     t.output("Out", kernels.F32, queries, (rows+kernels.BandRows-1)/kernels.BandRows),
			Queries: t.add("Queries", input, kernels.I32, queries, bytes/4, packed),
			Codes:   t.add("Codes", input, kernels.I32, all(rows), bytes/4, packed),
			Scales:  t.add("Scales", input, kernels.F32, all(rows), 1, t.normal(1e-4, 2e-5)),
		})
	}}
}

func (r reference) SparseProduct(op kernels.SparseProduct) {
	for i := range op.Out.Rows {
		sum := r.row(op.Out, i)
		clear(sum)
		for k := r.integer(op.Starts, i); k < r.integer(op.Starts, i+1); k++ {
			for j, x := range r.row(op.X, r.integer(op.Columns, k)) {
				sum[j] += r.row(op.Values, k)[0] * x
			}
		}
	}
}

func (r reference) BandMaxima(op kernels.BandMaxima) {
	unpacked := func(words []float64) []float64 {
		return tabulate(4*len(words), func(j int) float64 { return float64(int8(int32(words[j/4]) >> (j % 4 * 8))) })
	}
	for q := range r.live(op.Queries) {
		out := r.row(op.Out, q)
		for i := range op.Codes.Rows {
			if i%kernels.BandRows == 0 {
				out[i/kernels.BandRows] = math.Inf(-1)
			}
			score := r.row(op.Scales, i)[0] * dot(unpacked(r.row(op.Queries, q)), unpacked(r.row(op.Codes, i)))
			out[i/kernels.BandRows] = max(out[i/kernels.BandRows], score)
		}
	}
}
