package linalg

import (
	"slices"

	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// longestRow bounds a kernel's task, and the length of a float32 sum. The commonest term's row has
// an element for a large share of all documents.
const longestRow = 1024

// Sparse is a sparse matrix on a device.
type Sparse struct {
	starts, columns, values *engine.Array
	join                    *Sparse // adds up the pieces, if long rows were cut
}

// PlaceSparse copies a matrix with at least one element to the device.
func PlaceSparse(device *engine.Device, m *terms.Matrix) (s *Sparse, err error) {
	pieces, join := make([]int32, 1, len(m.Starts)), terms.Matrix{Starts: make([]int32, 1, len(m.Starts))}
	for i, end := range m.Starts[1:] {
		for at := int(m.Starts[i]) + longestRow; at < int(end); at += longestRow {
			pieces = append(pieces, int32(at))
		}
		pieces = append(pieces, end)
		join.Starts = append(join.Starts, int32(len(pieces)-1))
	}
	s = &Sparse{}
	if s.starts, err = Place(device, kernels.I32, pieces, 1); err == nil {
		s.columns, err = Place(device, kernels.I32, m.Columns, 1)
	}
	if err == nil {
		s.values, err = Place(device, kernels.F32, m.Values, 1)
	}
	if err == nil && len(pieces) > len(m.Starts) {
		join.Columns, join.Values = make([]int32, len(pieces)-1), slices.Repeat([]float32{1}, len(pieces)-1)
		for i := range join.Columns {
			join.Columns[i] = int32(i)
		}
		s.join, err = PlaceSparse(device, &join)
	}
	if err != nil {
		s.Free()
		return nil, err
	}
	return s, nil
}

// Place copies values to a new array with that many columns.
func Place[T raw.Number](device *engine.Device, dtype kernels.DType, values []T, cols int) (*engine.Array, error) {
	bytes := raw.Bytes(values)
	a, err := device.NewArray(dtype, len(bytes)/dtype.Size()/cols, cols)
	if err != nil {
		return nil, err
	}
	if err := device.Write(a.Tensor, bytes); err != nil {
		a.Free()
		return nil, err
	}
	return a, nil
}

// Times appends the product with x, whose columns must be a multiple of four, to a step.
func (s *Sparse) Times(g *engine.Graph, x kernels.Tensor) kernels.Tensor {
	out := g.Temporary(kernels.Tensor{DType: kernels.F32, Rows: s.starts.Rows - 1, Cols: x.Cols})
	engine.Emit(g, kernels.Recorder.SparseProduct, kernels.SparseProduct{Out: out, Starts: s.starts.Tensor, Columns: s.columns.Tensor, Values: s.values.Tensor, X: x})
	if s.join != nil {
		return s.join.Times(g, out)
	}
	return out
}

// Free releases the memory. A nil matrix is left alone.
func (s *Sparse) Free() {
	if s != nil {
		s.starts.Free()
		s.columns.Free()
		s.values.Free()
		s.join.Free()
	}
}
