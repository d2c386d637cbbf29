package engine

import (
	"slices"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// Parameter is a named matrix of weights within a [Parameters].
type Parameter struct {
	Name       string
	Rows, Cols int
	Decay      bool // whether weight decay applies
	Coarse     bool // a device that multiplies in 8 bits may round it

	set   *Parameters
	start int     // element in the flat arrays
	step  float32 // of its F8 copy
}

// In returns the parameter's part of a flat array that is laid out like its set.
func (p *Parameter) In(flat *Array) kernels.Tensor { return flat.View(p.start, p.Rows, p.Cols) }

// InF8 returns a coarse parameter over its step, on a device that multiplies in F8.
func (p *Parameter) InF8() (weights kernels.Tensor, step float32) { return p.In(p.set.coarse), p.step }

// Read fills values with the parameter's own.
func (p *Parameter) Read(values []float32) error {
	return p.set.device.Read(raw.Bytes(values), p.In(p.set.Values))
}

// Parameters keeps a model's weights end to end in one flat array, so that an optimiser is one
// pass. Add them all, then call Place. The set is frozen unless it has gradients.
type Parameters struct {
	Values    *Array // F32
	Rounded   *Array // the values in the compute type, if that is not F32
	Gradients *Array // F32; nil outside training
	Decayed   int    // the weights that decay come first, and take this many elements

	device *Device
	coarse *Array // F8, on a device that multiplies in that
	list   []*Parameter
}

// Add declares a parameter.
func (s *Parameters) Add(name string, rows, cols int, decay bool) *Parameter {
	p := &Parameter{Name: name, Rows: rows, Cols: cols, Decay: decay, set: s}
	s.list = append(s.list, p)
	return p
}

// All returns the parameters in the order of their declaration.
func (s *Parameters) All() []*Parameter { return s.list }

// Device returns the device given to Place.
func (s *Parameters) Device() *Device { return s.device }

// Place allocates the values, as zeros.
func (s *Parameters) Place(d *Device) (err error) {
	s.device = d
	total := 0
	for _, decay := range []bool{true, false} {
		s.Decayed = total
		for _, p := range s.list {
			if p.Decay == decay {
				p.start = total
				total += kernels.Align(2*p.Rows*p.Cols) / 2 // aligned in bf16
			}
		}
	}
	if s.Values, err = d.NewArray(kernels.F32, 1, total); err == nil && d.info.Compute != kernels.F32 {
		s.Rounded, err = d.NewArray(d.info.Compute, 1, total)
	}
	if err == nil && d.info.Coarse == kernels.F8 {
		s.coarse, err = d.NewArray(kernels.F8, 1, total)
	}
	return err
}

// NewFlat returns float32 zeros laid out like the values.
func (s *Parameters) NewFlat() (*Array, error) {
	return s.device.NewArray(kernels.F32, 1, s.Values.Cols)
}

// Import fills a flat array, such as Values, a parameter at a time. The slice is reused.
func (s *Parameters) Import(flat *Array, source func(p *Parameter, values []float32) error) error {
	err := s.each(func(p *Parameter, values []float32) error {
		if err := source(p, values); err != nil {
			return err
		}
		if s.coarse != nil && p.Coarse {
			p.step = max(slices.Max(values), -slices.Min(values), 1e-30) / kernels.MaxF8
		}
		return s.device.Write(p.In(flat), raw.Bytes(values))
	})
	if err != nil || flat != s.Values || s.Rounded == nil {
		return err
	}
	return s.Copy(s.Rounded, s.Values)
}

// Copy copies one flat array to another.
func (s *Parameters) Copy(dst, src *Array) error {
	return s.device.Once(func(g *Graph) {
		g.convert(dst.Tensor, src.Tensor)
		if dst == s.Values && s.Rounded != nil {
			g.convert(s.Rounded.Tensor, src.Tensor)
		}
		for _, p := range s.list {
			if p.step > 0 {
				Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: p.In(s.coarse), X: p.In(s.Values), Step: p.step})
			}
		}
	})
}

// Export reads a flat array a parameter at a time. The slice is reused.
func (s *Parameters) Export(flat *Array, sink func(p *Parameter, values []float32) error) error {
	return s.each(func(p *Parameter, values []float32) error {
		if err := s.device.Read(raw.Bytes(values), p.In(flat)); err != nil {
			return err
		}
		return sink(p, values)
	})
}

func (s *Parameters) each(visit func(p *Parameter, values []float32) error) error {
	largest := 0
	for _, p := range s.list {
		largest = max(largest, p.Rows*p.Cols)
	}
	values := make([]float32, largest)
	for _, p := range s.list {
		if err := visit(p, values[:p.Rows*p.Cols]); err != nil {
			return err
		}
	}
	return nil
}

// Free releases the arrays.
func (s *Parameters) Free() {
	s.Values.Free()
	s.Rounded.Free()
	s.coarse.Free()
	s.Gradients.Free()
}
