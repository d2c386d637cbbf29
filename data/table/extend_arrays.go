package table

import (
	"archive/zip"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/medley/medley/data/npy"
)

// arrayFile is an .npy or .npz file whose layout is known.
type arrayFile struct {
	*plan
	open     func(*arrays) error
	header   npy.Header // of the values
	archived bool
}

// extendArrays writes the values. An archive also gets their labels, groups and marks, and no other arrays.
func (t *Table) extendArrays(out io.Writer, e Extension) error {
	first := t.files[0].array
	if !first.archived {
		_, err := t.extendValues(out, e)
		return err
	}
	var a arrays
	defer a.close()
	archive := zip.NewWriter(out)
	member := func(name string, write func(io.Writer) error) error {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy"})
		if err != nil {
			return err
		}
		return write(w)
	}
	var beside besideValues
	err := first.open(&a)
	if err == nil {
		err = member(a.names[0], func(w io.Writer) (err error) {
			beside, err = t.extendValues(w, e)
			return err
		})
	}
	for i, like := range []*npy.Reader{a.labels, a.groups} {
		if like != nil && err == nil {
			err = member(a.names[i+1], func(w io.Writer) error { return writeTexts(w, beside.texts[i], like.Header) })
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(member(Mark, func(w io.Writer) error {
		return npy.WriteAll(w, npy.Header{DType: npy.Bool, Shape: []int{len(beside.marks)}}, beside.marks)
	}), archive.Close())
}

// besideValues has, for each row, its label and its group, and its mark.
type besideValues struct {
	texts [2][]string
	marks []float32
}

func (b *besideValues) add(label, group string) {
	b.texts[0], b.texts[1] = append(b.texts[0], label), append(b.texts[1], group)
}

func (t *Table) extendValues(out io.Writer, e Extension) (beside besideValues, err error) {
	f := t.files[0].array
	w, err := npy.NewWriter(out, npy.Header{DType: f.header.DType, Shape: append([]int{npy.UnknownRows}, f.header.Shape[1:]...)})
	if err != nil {
		return beside, err
	}
	defer func() { err = cmp.Or(err, w.Close()) }()
	group := 0.0 // of the synthetic rows: a number that no other group has
	for row, err := range t.Rows() {
		if err != nil {
			return beside, err
		}
		if number, err := strconv.ParseFloat(row.Group, 64); err == nil {
			group = max(group, math.Floor(number)+1)
		}
		if !e.Alone {
			beside.add(row.Label, row.Group)
		}
	}
	for i := 0; i < len(t.files) && !e.Alone; i++ {
		marks, err := t.files[i].array.marks()
		if err = cmp.Or(err, t.files[i].array.copyValues(w)); err != nil {
			return beside, err
		}
		beside.marks = append(beside.marks, marks...)
	}
	values := make([]float64, f.width)
	if f.header.DType.IsFloat() {
		values = slices.Repeat([]float64{math.NaN()}, f.width)
	}
	for row, err := range e.Rows {
		if err != nil {
			return beside, err
		}
		for i, column := range f.values {
			values[column] = row.Values[i]
		}
		if f.label != none {
			values[f.label], _ = strconv.ParseFloat(row.Label, 64) // it came from this column
		}
		if f.group != none {
			values[f.group] = group
		}
		if err := npy.Write(w, values); err != nil {
			return beside, err
		}
		beside.add(row.Label, string(appendNumber(nil, group, 64)))
		beside.marks = append(beside.marks, 1)
	}
	return beside, nil
}

// marks returns those of an archive that was extended before, and otherwise zeros.
func (f *arrayFile) marks() ([]float32, error) {
	var a arrays
	defer a.close()
	marks := make([]float32, f.header.Shape[0])
	if err := f.open(&a); err != nil || !f.archived || !slices.Contains(a.archive.Names(), Mark) {
		return marks, err
	}
	r, err := a.archive.Open(Mark)
	if err != nil {
		return nil, err
	}
	if slices.Equal(r.Shape, []int{len(marks)}) {
		_, err = npy.Read(r, marks)
	}
	return marks, cmp.Or(err, r.Close())
}

func (f *arrayFile) copyValues(w *npy.Writer) error {
	var a arrays
	defer a.close()
	block, err := make([]float64, 16*f.width), f.open(&a)
	for err == nil {
		var rows int
		if rows, err = npy.Read(a.values, block); err == nil {
			err = npy.Write(w, block[:rows*f.width])
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// writeTexts writes an element for each row, as numbers if the original array has them.
func writeTexts(out io.Writer, texts []string, like npy.Header) error {
	if like.DType.IsText() {
		return npy.WriteStrings(out, texts)
	}
	numbers := make([]float64, len(texts))
	for i, text := range texts {
		_, numbers[i] = classify(text)
	}
	return npy.WriteAll(out, npy.Header{DType: like.DType, Shape: append([]int{len(texts)}, like.Shape[1:]...)}, numbers)
}
