// Package cpu runs the kernel contract on the host's processors, in float32.
// Results do not depend on the number of threads.
package cpu

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/mpi"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// Options choose how the processor is used. The zero value takes all cores and the best instructions.
type Options struct {
	Threads      int
	Instructions string // one of InstructionSets
	Coarse       bool   // round the operands of coarse products to int8
}

// InstructionSets names the instruction sets that this processor can run, the fastest first.
func InstructionSets() []string {
	var names []string
	for _, set := range simd.Supported() {
		names = append(names, set.Name)
	}
	return names
}

// Device implements [kernels.Device].
type Device struct {
	simd     *simd.Set
	pool     *pool
	coarse   bool
	partials scratch // one operation's partial sums
	world    *mpi.World
	fault    error // of a sum over the ranks; it lasts
}

// Open starts the worker threads.
func Open(options Options) (*Device, error) {
	names := InstructionSets()
	chosen := slices.Index(names, cmp.Or(options.Instructions, names[0]))
	if chosen < 0 {
		return nil, fmt.Errorf("this processor cannot run %q; it has %q", options.Instructions, names)
	}
	set := simd.Supported()[chosen]
	if options.Coarse && set.ByteTile == nil {
		set = simd.Supported()[chosen+1] // AVX2's bytes are faster than AVX-512's floats
	}
	workers, err := newPool(cmp.Or(options.Threads, runtime.GOMAXPROCS(0)), set)
	if err != nil {
		return nil, err
	}
	return &Device{simd: set, pool: workers, coarse: options.Coarse}, nil
}

// Info implements [kernels.Device].
func (d *Device) Info() kernels.Info {
	threads := len(d.pool.workers)
	info := kernels.Info{
		Name:        "cpu",
		Description: fmt.Sprintf("%d threads, %s", threads, d.simd.Name),
		Compute:     kernels.F32,
		BatchTokens: min(512*threads, 8192),
		Queue:       1,
	}
	if d.coarse {
		info.Coarse = kernels.I8
	}
	return info
}

// Close implements [kernels.Device].
func (d *Device) Close() error {
	d.pool.close()
	return nil
}

// Record implements [kernels.Device].
func (d *Device) Record(calls func(kernels.Recorder)) (kernels.Program, error) {
	r := &recorder{Device: d}
	calls(r)
	return r, r.err
}

// Stage implements [kernels.Device].
func (d *Device) Stage(bytes int) (kernels.Staging, error) { return staging(make([]byte, bytes)), nil }

// staging runs a program on the spot, so there is never anything to wait for.
type staging []byte

func (s staging) Bytes() []byte { return s }
func (s staging) Wait() error   { return nil }
func (s staging) Free()         {}

func (s staging) Launch(p kernels.Program, in, out kernels.Tensor) error {
	copy(bytesOf(in), s)
	r := p.(*recorder)
	for _, call := range r.program {
		if r.fault != nil {
			return r.fault
		}
		call()
	}
	copy(s[in.Size():], bytesOf(out))
	return nil
}
