package pca

import (
	"errors"
	"fmt"
	"slices"

	"github.com/medley/medley/data/weights"
)

// terms is how many float32 hold a float64: a stored vector is the sum of its tensor's rows.
const terms = 3

// Entries announces the model's tensors to [weights.Create], with a prefix such as "pca." to each name.
func (m *Model) Entries(prefix string) []weights.Entry {
	return []weights.Entry{
		{Name: prefix + "mean", Shape: []int{terms, m.Cols()}},
		{Name: prefix + "scale", Shape: []int{terms, m.Cols()}},
		{Name: prefix + "variances", Shape: []int{terms, m.Count()}},
		{Name: prefix + "total_variance", Shape: []int{terms, 1}},
		{Name: prefix + "axes", Shape: []int{m.Count(), m.Cols()}},
		{Name: prefix + "whiten", Shape: []int{1}},
	}
}

// Write writes the tensors that Entries announces.
func (m *Model) Write(w *weights.Writer) error {
	const smallest = 1e-30 // below it, the later terms underflow
	var values []float32
	for _, vector := range [][]float64{m.Mean, m.Scale, m.Variances, {m.TotalVariance}} {
		left := slices.Clone(vector)
		for range terms {
			for j, x := range left {
				values, left[j] = append(values, float32(x)), x-float64(float32(x))
			}
		}
	}
	if !allFinite(values) || min(m.TotalVariance, slices.Min(m.Scale)) < smallest {
		return errors.New("the means or variances are beyond the range of float32: change the columns' units")
	}
	whiten := float32(0)
	if m.Whiten {
		whiten = 1
	}
	return w.Write(append(append(values, m.Axes...), whiten))
}

func allFinite(values []float32) bool {
	return !slices.ContainsFunc(values, func(x float32) bool { return !finite(float64(x)) })
}

// Read reads a model that was written with the prefix.
func Read(file *weights.File, prefix string) (*Model, error) {
	shape, _ := file.Shape(prefix + "axes")
	if len(shape) != 2 || slices.Contains(shape, 0) {
		return nil, fmt.Errorf("%s: tensor %q is missing, or is no matrix", file.Path(), prefix+"axes")
	}
	var err error
	read := func(name string, size int) []float32 {
		values := make([]float32, size)
		if err == nil {
			if err = file.Read(prefix+name, values); err == nil && !allFinite(values) {
				err = fmt.Errorf("%s: tensor %q is not finite", file.Path(), prefix+name)
			}
		}
		return values
	}
	sum := func(name string, size int) []float64 {
		vector := make([]float64, size)
		for i, x := range read(name, terms*size) {
			vector[i%size] += float64(x)
		}
		return vector
	}
	count, cols := shape[0], shape[1]
	m := &Model{
		Mean: sum("mean", cols), Scale: sum("scale", cols), Variances: sum("variances", count),
		TotalVariance: sum("total_variance", 1)[0], Axes: read("axes", count*cols), Whiten: read("whiten", 1)[0] != 0,
	}
	if err == nil && (slices.Min(m.Scale) <= 0 || slices.Min(m.Variances) < 0 || m.TotalVariance <= 0) {
		err = fmt.Errorf("%s: a scale or a variance is not positive", file.Path())
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}
