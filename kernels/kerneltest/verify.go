package kerneltest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/medley/medley/kernels"
)

// tolerances bound an error relative to the sum of the expected value and its tensor's typical one.
var tolerances = map[kernels.DType]float64{kernels.F32: 2e-5, kernels.BF16: 2.5e-2, kernels.F64: 2e-5}

var guard = bytes.Repeat([]byte{0xff}, kernels.Alignment)

// placed is a trial on a device. Each tensor has its own allocation, with NaN on both sides.
type placed struct {
	*trial
	device  kernels.Device
	program kernels.Program
	staging kernels.Staging
}

func place(c Case, device kernels.Device, repeats int) (p *placed, err error) {
	p = &placed{trial: c.setUp(device.Info().Compute), device: device}
	for _, x := range p.tensors {
		if x.Buffer.Memory, err = device.Alloc(guarded(x).Size()); err != nil {
			return p, err
		}
		x.Buffer.Offset = len(guard)
	}
	if p.staging, err = device.Stage(kernels.Alignment); err != nil {
		return p, err
	}
	program, err := device.Record(func(r kernels.Recorder) {
		for range repeats {
			p.record(r)
		}
	})
	if err == nil {
		p.program = program
	}
	return p, err
}

// guarded is the tensor with its guards.
func guarded(x *tensor) kernels.Tensor {
	return kernels.Tensor{Buffer: x.Buffer, Offset: -len(guard), DType: x.DType, Rows: 1, Cols: x.Len() + 2*len(guard)/x.DType.Size()}
}

func (p *placed) free() {
	for _, owned := range []interface{ Free() }{p.program, p.staging} {
		if owned != nil {
			owned.Free()
		}
	}
	for _, x := range p.tensors {
		if x.Buffer.Memory != nil {
			x.Buffer.Memory.Free()
		}
	}
}

func (p *placed) reset() error {
	for _, x := range p.tensors {
		if err := p.device.Write(guarded(x), slices.Concat(guard, encode(x.DType, x.initial), guard)); err != nil {
			return err
		}
	}
	return nil
}

func (p *placed) launch() error {
	if err := p.staging.Launch(p.program, kernels.Tensor{}, kernels.Tensor{}); err != nil {
		return err
	}
	return p.staging.Wait()
}

// outcome runs the trial afresh and returns each tensor with its guards.
func (p *placed) outcome() ([][]byte, error) {
	err := errors.Join(p.reset(), p.launch())
	contents := make([][]byte, len(p.tensors))
	for i, x := range p.tensors {
		if contents[i] = make([]byte, guarded(x).Size()); err == nil {
			err = p.device.Read(contents[i], guarded(x))
		}
	}
	return contents, err
}

// Verify runs the case twice on a device. The results must match the reference and each other,
// and inputs, guards and spare rows must be as the contract says.
func (c Case) Verify(device kernels.Device) error {
	p, err := place(c, device, 1)
	defer p.free()
	if err != nil {
		return err
	}
	first, err := p.outcome()
	if err != nil {
		return err
	}
	want := newReference(p.trial)
	p.record(want)
	tolerance := tolerances[p.compute]
	for i, x := range p.tensors {
		if p.float32Only {
			tolerance = tolerances[x.DType]
		}
		if err := x.compare(first[i], want.values[x.Buffer], tolerance); err != nil {
			return fmt.Errorf("%s: %w", x.name, err)
		}
	}
	second, err := p.outcome()
	if err == nil && !slices.EqualFunc(first, second, bytes.Equal) {
		err = errors.New("a second run gave other bytes")
	}
	return err
}

func (x *tensor) compare(contents []byte, want []float64, tolerance float64) error {
	if !bytes.HasPrefix(contents, guard) || !bytes.HasSuffix(contents, guard) {
		return errors.New("a guard was overwritten")
	}
	contents = contents[len(guard):][:x.Size()]
	initial, liveBytes := encode(x.DType, x.initial), x.live*x.Cols*x.DType.Size()
	switch {
	case x.role == private:
		return nil
	case x.role == input && !bytes.Equal(contents, initial):
		return errors.New("an input was changed")
	case x.role == input:
		return nil
	}
	got, want := decode(x.DType, contents), want[:x.live*x.Cols]
	untouched := bytes.Equal(contents[liveBytes:], initial[liveBytes:])
	if !untouched && slices.ContainsFunc(got[len(want):], func(v float64) bool { return notFinite(v) || v != 0 && x.role != product }) {
		return errors.New("spare rows were written, but not cleared")
	}
	// Zeros do not count, or a large table's gradient would have no room for its few rows' rounding.
	nonzero := slices.DeleteFunc(slices.Clone(want), func(w float64) bool { return w == 0 })
	typical := math.Sqrt(dot(nonzero, nonzero) / float64(max(len(nonzero), 1)))
	for i, w := range want {
		if notFinite(w) && notFinite(got[i]) || got[i] == w {
			continue
		}
		if !(math.Abs(got[i]-w) <= tolerance*(math.Abs(w)+typical)+1e-7) {
			return fmt.Errorf("row %d, column %d is %g, want %g", i/x.Cols, i%x.Cols, got[i], w)
		}
	}
	return nil
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

// VerifyGradients checks the reference's backward formulas against finite differences of its
// forward ones, along a random direction for each input. It returns how many it checked.
func (c Case) VerifyGradients() (int, error) {
	t := c.setUp(kernels.F32)
	claimed := newReference(t)
	t.record(claimed)
	for _, pair := range t.gradients {
		x, gradient := t.byPlace[pair[0].Buffer], claimed.liveValues(pair[1])
		direction := make([]float64, len(gradient))
		for i := range direction {
			direction[i] = t.random.NormFloat64()
		}
		objective := func(step float64) float64 {
			r := newReference(t)
			for i, d := range direction {
				r.values[x.Buffer][i] += step * d
			}
			for _, call := range t.forward {
				call(r)
			}
			if !t.dOut.Present() {
				return r.liveValues(t.out)[0]
			}
			return dot(r.liveValues(t.out), r.liveValues(t.dOut))
		}
		const step = 1e-6
		got, want := dot(gradient, direction), (objective(step)-objective(-step))/(2*step)
		if !(math.Abs(got-want) <= 1e-5*(1+math.Abs(want))) {
			return 0, fmt.Errorf("the slope along %s is %g, but finite differences give %g", x.name, got, want)
		}
	}
	return len(t.gradients), nil
}

// Timing is the speed of one run of a case.
type Timing struct {
	Seconds float64
	Bytes   int // in the tensors, each counted once
	Flops   int // for products; 0 otherwise
}

// Time returns the best of five timings of the case, each of repeats runs in one program.
func (c Case) Time(device kernels.Device, repeats int) (Timing, error) {
	p, err := place(c, device, repeats)
	defer p.free()
	if err != nil {
		return Timing{}, err
	}
	timing := Timing{Seconds: math.Inf(1), Flops: p.flops}
	for _, x := range p.tensors {
		timing.Bytes += x.Size()
	}
	err = errors.Join(p.reset(), p.launch())
	for i := 0; i < 5 && err == nil; i++ {
		start := time.Now()
		err = p.launch()
		timing.Seconds = min(timing.Seconds, time.Since(start).Seconds()/float64(repeats))
	}
	return timing, err
}
