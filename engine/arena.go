package engine

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

type role uint8

const (
	temporary role = iota
	input
	output
)

// block is the memory of one tensor of a step.
type block struct {
	buffer      kernels.Buffer
	bytes       int
	role        role
	first, last int // the operations between which a temporary is alive
	offset      int // in the arena
}

func newBlock(bytes int) *block { return &block{bytes: bytes, first: math.MaxInt, last: -1} }

func (b *block) end() int { return b.offset + kernels.Align(b.bytes) }

// layout is a step's use of the arena: its inputs, its outputs, and then its temporaries.
// Inputs and outputs have the same offsets in a run's staging.
type layout struct{ inputsEnd, outputsEnd, end int }

// plan gives each block an offset. Temporaries go largest first, each into the lowest gap between
// those that are alive with it.
func plan(blocks []*block) layout {
	var l layout
	stack := func(r role) int {
		for _, b := range blocks {
			if b.role == r {
				b.offset = l.end
				l.end = b.end()
			}
		}
		return l.end
	}
	l.inputsEnd = stack(input)
	l.outputsEnd = stack(output)

	var placed []*block // by offset
	for _, b := range slices.SortedStableFunc(slices.Values(blocks), func(a, b *block) int { return cmp.Compare(b.bytes, a.bytes) }) {
		if b.role != temporary || b.last < 0 {
			continue
		}
		b.offset = l.outputsEnd
		for _, other := range placed {
			if other.first <= b.last && b.first <= other.last && other.offset < b.end() {
				b.offset = max(b.offset, other.end())
			}
		}
		at, _ := slices.BinarySearchFunc(placed, b, func(a, b *block) int { return cmp.Compare(a.offset, b.offset) })
		placed = slices.Insert(placed, at, b)
		l.end = max(l.end, b.end())
	}
	return l
}

// growArena makes room for a step. The old arena goes first, so that a failure leaves nothing behind.
func (d *Device) growArena(bytes int) (err error) {
	if d.arena == nil || d.arena.Size() < bytes {
		d.dropArena()
		d.arena, err = d.allocate(words(max(bytes, kernels.Alignment)))
	}
	return err
}

// dropArena also drops every program, since each has the arena's addresses in it.
func (d *Device) dropArena() {
	for step := range d.recorded {
		step.dropProgram()
	}
	d.release(d.arena)
	d.arena = nil
}

// Trim releases the arena and the programs. Steps that run again get them back.
func (d *Device) Trim() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.dropArena()
}

// poison fills arrays with bytes that are NaN in every floating-point type.
func (d *Device) poison(arrays ...*Array) error {
	for _, a := range arrays {
		if err := d.backend.Write(a.Tensor, bytes.Repeat([]byte{0xff}, a.Size())); err != nil {
			return err
		}
	}
	return nil
}
