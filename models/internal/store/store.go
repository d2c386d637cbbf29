// Package store moves a network's parameters to and from the weights file in a model's folder.
package store

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"

	"github.com/medley/medley/data/output"
	"github.com/medley/medley/data/weights"
	"github.com/medley/medley/engine"
)

// AsDeclared stores a parameter as one matrix under its own name.
func AsDeclared(p *engine.Parameter) []weights.Entry {
	return []weights.Entry{{Name: p.Name, Shape: []int{p.Rows, p.Cols}}}
}

// Save writes each parameter as the tensors that layout names, one after another.
func Save(dir string, parameters []*engine.Parameter, layout func(*engine.Parameter) []weights.Entry) error {
	var entries []weights.Entry
	for _, p := range parameters {
		entries = append(entries, layout(p)...)
	}
	return output.WriteFile(filepath.Join(dir, weights.Files[0]), func(w io.Writer) error {
		file, err := weights.Create(w, entries, nil)
		if err != nil {
			return err
		}
		var values []float32
		for _, p := range parameters {
			values = slices.Grow(values[:0], p.Rows*p.Cols)[:p.Rows*p.Cols]
			if err := cmp.Or(p.Read(values), file.Write(values)); err != nil {
				return err
			}
		}
		return file.Close()
	})
}

// Fill places a set on a device and gives it its values. After a failure it holds no memory.
func Fill(set *engine.Parameters, device *engine.Device, source func(p *engine.Parameter, values []float32) error) error {
	err := set.Place(device)
	if err == nil {
		err = set.Import(set.Values, source)
	}
	if err != nil {
		set.Free()
	}
	return err
}
