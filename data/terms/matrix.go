package terms

import "slices"

// Matrix is a sparse matrix, held by rows. The zero value has no rows.
type Matrix struct {
	Cols    int
	Starts  []int32 // row i is the elements from Starts[i] to Starts[i+1]
	Columns []int32 // ascending within a row
	Values  []float32
}

// MaxElements is the most elements that a matrix can hold.
const MaxElements = 1<<31 - 1

// Rows returns the number of rows.
func (m *Matrix) Rows() int { return max(len(m.Starts)-1, 0) }

// Row returns a row's elements, which the caller may change.
func (m *Matrix) Row(i int) (columns []int32, values []float32) {
	from, to := m.Starts[i], m.Starts[i+1]
	return m.Columns[from:to:to], m.Values[from:to:to]
}

// AppendRow adds a row, whose columns must ascend, and widens the matrix to hold it.
func (m *Matrix) AppendRow(columns []int32, values []float32) {
	m.Columns, m.Values = append(m.Columns, columns...), append(m.Values, values...)
	m.endRow()
}

// AppendCounts adds a row that says how often each id occurs. It sorts ids.
func (m *Matrix) AppendCounts(ids []int32) {
	slices.Sort(ids)
	for i, id := range ids {
		if i == 0 || id != ids[i-1] {
			m.Columns, m.Values = append(m.Columns, id), append(m.Values, 0)
		}
		m.Values[len(m.Values)-1]++
	}
	m.endRow()
}

func (m *Matrix) endRow() {
	if len(m.Starts) == 0 {
		m.Starts = append(m.Starts, 0)
	}
	if m.Starts = append(m.Starts, int32(len(m.Columns))); len(m.Columns) > 0 {
		m.Cols = max(m.Cols, int(m.Columns[len(m.Columns)-1])+1)
	}
}

// Select returns the columns that have a new number, as [Vocabulary.Prune] gives them.
func (m *Matrix) Select(renumbered []int32) *Matrix {
	selected := &Matrix{Starts: make([]int32, 1, m.Rows()+1), Columns: make([]int32, 0, len(m.Columns)), Values: make([]float32, 0, len(m.Values))}
	for _, to := range renumbered {
		selected.Cols = max(selected.Cols, int(to)+1)
	}
	for i := range m.Rows() {
		columns, values := m.Row(i)
		for k, column := range columns {
			if to := renumbered[column]; to >= 0 {
				selected.Columns, selected.Values = append(selected.Columns, to), append(selected.Values, values[k])
			}
		}
		selected.endRow()
	}
	return selected
}

// Transpose returns the matrix held by columns.
func (m *Matrix) Transpose() *Matrix {
	t := &Matrix{m.Rows(), make([]int32, m.Cols+1), make([]int32, len(m.Columns)), make([]float32, len(m.Values))}
	for _, column := range m.Columns {
		t.Starts[column+1]++
	}
	for j := range m.Cols {
		t.Starts[j+1] += t.Starts[j]
	}
	next := slices.Clone(t.Starts)
	for i := range m.Rows() {
		columns, values := m.Row(i)
		for k, column := range columns {
			t.Columns[next[column]], t.Values[next[column]] = int32(i), values[k]
			next[column]++
		}
	}
	return t
}
