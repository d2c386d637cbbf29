package engine

import (
	"fmt"
	"math/bits"
	"sync"

	"github.com/medley/medley/kernels"
)

// Step is a recorded list of operations that can be run many times.
type Step struct {
	device *Device
	graph  *Graph
	layout layout

	// Guarded by the device's mutex, and dropped when the arena grows.
	program  kernels.Program
	in, out  kernels.Tensor
	separate []*Array
}

// Record calls build once to describe a step. Device memory is taken at its first launch.
func (d *Device) Record(mode Mode, build func(g *Graph)) (*Step, error) {
	if mode == Training && d.info.Coarse != 0 {
		return nil, fmt.Errorf("%v is for inference: train with another precision", d.info.Coarse)
	}
	g := &Graph{mode: mode, compute: d.info.Compute, coarse: d.info.Coarse, blockOf: map[*kernels.Buffer]*block{}}
	g.leaves = map[*Parameter]*node{}
	build(g)
	if g.err != nil {
		return nil, g.err
	}
	g.tape, g.uses = tape{}, nil
	return &Step{device: d, graph: g, layout: plan(g.blocks)}, nil
}

// Once records a step without inputs, runs it and waits for it.
func (d *Device) Once(build func(g *Graph)) error {
	step, err := d.Record(Inference, build)
	if err != nil {
		return err
	}
	defer step.Free()
	run, err := step.Launch(func(*Run) {})
	if err != nil {
		return err
	}
	defer run.Release()
	return run.Wait()
}

// Free releases the step's program.
func (s *Step) Free() {
	s.device.mutex.Lock()
	defer s.device.mutex.Unlock()
	s.dropProgram()
}

func (s *Step) dropProgram() {
	if s.program != nil {
		s.program.Free()
	}
	for _, a := range s.separate {
		s.device.release(a)
	}
	s.program, s.separate = nil, nil
	delete(s.device.recorded, s)
}

// prepare places the step's tensors and hands its operations to the back end.
func (s *Step) prepare() error {
	d := s.device
	if err := d.growArena(s.layout.end); err != nil {
		return err
	}
	for _, b := range s.graph.blocks {
		b.buffer = kernels.Buffer{Memory: d.arena.Buffer.Memory, Offset: b.offset}
		if d.options.Check == CheckSeparate && b.role == temporary {
			a, err := d.allocate(words(b.bytes))
			if err != nil {
				return err
			}
			b.buffer, s.separate = *a.Buffer, append(s.separate, a)
		}
	}
	program, err := d.backend.Record(func(r kernels.Recorder) {
		for _, call := range s.graph.calls {
			call(r)
		}
	})
	if err != nil {
		return err
	}
	s.program, d.recorded[s] = program, struct{}{}
	s.in = d.arena.View(0, 1, s.layout.inputsEnd/4)
	s.out = d.arena.View(s.in.Cols, 1, s.layout.outputsEnd/4-s.in.Cols)
	return nil
}

// Bucket fixes the capacities of a step over packed sequences.
type Bucket struct {
	Tokens, Sequences, Longest int
	Extra                      int // rows of a second kind, such as characters, for a model that has them
}

// BucketFor rounds a batch's sizes up, so that similar batches share a step. Only spare tokens cost
// much, and there are eight sizes of those to each doubling: about 5% spare on average.
func BucketFor(tokens, sequences, longest int) Bucket {
	powerOfTwo := func(n int) int { return 1 << bits.Len(uint(n-1)) }
	unit := max(powerOfTwo(max(tokens, 1))/16, 16)
	return Bucket{
		Tokens:    max((tokens+unit-1)/unit, 1) * unit,
		Sequences: powerOfTwo(max(sequences, 8)),
		Longest:   powerOfTwo(max(longest, 64)),
	}
}

// Steps records a step for each key that it is asked for, such as a [Bucket]. Ports is whatever the
// caller needs to fill and read a run: the step's input and output tensors.
// It is safe for concurrent use.
type Steps[Key comparable, Ports any] struct {
	device *Device
	mode   Mode
	build  func(g *Graph, key Key) Ports

	mutex sync.Mutex
	steps map[Key]portedStep[Ports]
}

type portedStep[Ports any] struct {
	step  *Step
	ports Ports
}

// NewSteps returns an empty collection.
func NewSteps[Key comparable, Ports any](d *Device, mode Mode, build func(g *Graph, key Key) Ports) *Steps[Key, Ports] {
	return &Steps[Key, Ports]{device: d, mode: mode, build: build, steps: map[Key]portedStep[Ports]{}}
}

// For returns the key's step, recording it at first use.
func (s *Steps[Key, Ports]) For(key Key) (*Step, Ports, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known, ok := s.steps[key]; ok {
		return known.step, known.ports, nil
	}
	var ports Ports
	step, err := s.device.Record(s.mode, func(g *Graph) { ports = s.build(g, key) })
	if err == nil {
		s.steps[key] = portedStep[Ports]{step, ports}
	}
	return step, ports, err
}

// Free releases every step.
func (s *Steps[Key, Ports]) Free() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, known := range s.steps {
		known.step.Free()
	}
	clear(s.steps)
}
