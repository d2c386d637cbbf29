package medley_test

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley"
	"github.com/medley/medley/data/npy"
	"github.com/medley/medley/data/output"
)

func reduceStack(t *testing.T, shape []int, values []float64, options medley.PCAOptions) (string, error) {
	t.Helper()
	in, out := filepath.Join(t.TempDir(), "stack.npy"), filepath.Join(t.TempDir(), "out")
	err := output.WriteFile(in, func(w io.Writer) error { return npy.WriteAll(w, npy.Header{DType: npy.Float64, Shape: shape}, values) })
	if err != nil {
		t.Fatal(err)
	}
	return out, medley.Reduce(t.Context(), medley.ReduceOptions{Input: in, Out: out, PCA: options})
}

func TestReduceGivesEachMatrixItsOwnAxes(t *testing.T) {
	// The first matrix lies along (3, 4), so its second component is padding. The other is a cross.
	stack := []float64{97, -4, 100, 0, 100, 0, 103, 4, 0, 3, 0, -3, 2, 0, -2, 0}
	out, err := reduceStack(t, []int{2, 4, 2}, stack, medley.PCAOptions{Components: 0.95})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]float64{
		"components": {-5, 0, 0, 0, 0, 0, 5, 0, 3, 0, -3, 0, 0, 2, 0, -2},
		"axes":       {0.6, 0.8, 0, 0, 0, 1, 1, 0},
		"variances":  {50.0 / 3, 0, 6, 8.0 / 3},
		"mean":       {100, 0, 0, 0},
		"scale":      {1, 1, 1, 1},
	} {
		stored, err := os.ReadFile(filepath.Join(out, name+".npy"))
		if err != nil {
			t.Fatal(err)
		}
		array, err := npy.NewReader(strings.NewReader(string(stored)), name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := npy.ReadAll[float64](array); err != nil || !floats.EqualApprox(got, want, 1e-6) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestReduceNamesABadMatrixInALaterBlockAndLeavesNothing(t *testing.T) {
	stack := slices.Repeat([]float64{1, 2, 4, 3}, 5<<18)
	stack[len(stack)-1] = math.NaN()
	for want, shape := range map[string][]int{"matrix 5: row 524288, column 2 is missing": {5, 1 << 19, 2}, "expected matrices x rows": {5, 1 << 20}} {
		out, err := reduceStack(t, shape, stack, medley.PCAOptions{})
		if left, _ := filepath.Glob(out + "*"); err == nil || !strings.Contains(err.Error(), want) || left != nil {
			t.Errorf("got %v and the files %v; want %q", err, left, want)
		}
	}
}
