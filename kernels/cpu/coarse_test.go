package cpu

import (
	"errors"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/medley/medley/kernels"
)

// Rounding errors grow as the root of the number of terms. A row that is not finite must not look sound.
func TestCoarseProductsStayWithinTheirRounding(t *testing.T) {
	for _, instructions := range InstructionSets() {
		device := open(t, Options{Threads: 2, Instructions: instructions, Coarse: true})
		rapid.Check(t, func(t *rapid.T) {
			rows, cols, depth := rapid.IntRange(1, 14).Draw(t, "rows"), rapid.IntRange(64, 200).Draw(t, "cols"), 16*rapid.IntRange(4, 35).Draw(t, "depth")
			phase, spoilt := rapid.Float64Range(0, 9).Draw(t, "phase"), rapid.IntRange(0, 2*rows).Draw(t, "spoilt row")
			var owned []kernels.Memory
			tensor := func(rows, cols int) (kernels.Tensor, matrix) {
				memory, err := device.Alloc(4 * rows * cols)
				if owned = append(owned, memory); err != nil {
					t.Fatal(err)
				}
				x := kernels.Tensor{Buffer: &kernels.Buffer{Memory: memory}, DType: kernels.F32, Rows: rows, Cols: cols}
				for i := range floats(x) {
					floats(x)[i] = float32(math.Mod(phase+float64(i*i%997+len(owned))*0.618, 2) - 1)
				}
				return x, matrixOf(x)
			}
			op := kernels.MatMul{TransposeB: true, ConstantB: true, Coarse: true}
			var out, a, b, bias matrix
			op.Out, out = tensor(rows, cols)
			op.A, a = tensor(rows, depth)
			op.B, b = tensor(cols, depth)
			op.Bias, bias = tensor(1, cols)
			clear(a.row(rows - 1))
			if spoilt < rows {
				a.row(spoilt)[depth-3] = float32(math.Inf(-1))
			}
			program, err := device.Record(func(r kernels.Recorder) { r.MatMul(op) })
			if err := errors.Join(err, staging{}.Launch(program, kernels.Tensor{}, kernels.Tensor{})); err != nil {
				t.Fatal(err)
			}
			for i := range rows {
				for j, got := range out.row(i) {
					want := bias.data[j] + device.simd.Dot(a.row(i), b.row(j))
					if near := math.Abs(float64(got-want)) < 0.03*math.Sqrt(float64(depth)); near == (i == spoilt) || i == spoilt && !math.IsNaN(float64(got)) {
						t.Fatalf("%s gives %v at %d, %d, want %v", instructions, got, i, j, want)
					}
				}
			}
			for _, memory := range owned {
				memory.Free()
			}
		})
	}
}
