package cpu

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// memory is mapped outside Go's heap, so that a model's weights do not set the collector's pace
// and Free returns them at once.
type memory struct {
	bytes   []byte
	version int                         // counts the writes that outdate packed copies
	packed  map[packedKey]*packedMatrix // rearranged copies of constant operands
}

func mapMemory(bytes int) (*memory, error) {
	mapped, err := unix.Mmap(-1, 0, max(bytes, 1), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", &kernels.OutOfMemoryError{Device: "cpu", Wanted: bytes}, err)
	}
	preferHugePages(mapped)
	return &memory{bytes: mapped}, nil
}

func (m *memory) Free() {
	for _, packed := range m.packed {
		packed.memory.Free()
	}
	_ = unix.Munmap(m.bytes) // fails only for a slice that Mmap did not return
	*m = memory{}
}

// Alloc implements [kernels.Device].
func (d *Device) Alloc(bytes int) (kernels.Memory, error) { return mapMemory(bytes) }

// Write implements [kernels.Device].
func (d *Device) Write(dst kernels.Tensor, src []byte) error {
	memoryOf(dst).version++
	copy(bytesOf(dst)[:len(src)], src)
	return nil
}

// Read implements [kernels.Device].
func (d *Device) Read(dst []byte, src kernels.Tensor) error {
	copy(dst, bytesOf(src)[:len(dst)])
	return nil
}

func memoryOf(t kernels.Tensor) *memory { return t.Buffer.Memory.(*memory) }

// bytesOf returns nil for an absent tensor, as do floats and ints.
func bytesOf(t kernels.Tensor) []byte {
	if !t.Present() {
		return nil
	}
	start := t.Buffer.Offset + t.Offset
	return memoryOf(t).bytes[start : start+t.Size() : start+t.Size()]
}

func floats(t kernels.Tensor) []float32 { return raw.As[float32](bytesOf(t)) }
func ints(t kernels.Tensor) []int32     { return raw.As[int32](bytesOf(t)) }

// matrix is a tensor, or a block of one, as a Go slice.
type matrix struct {
	data               []float32
	rows, cols, stride int
	live               []int32 // nil, or the one count
}

func matrixOf(t kernels.Tensor) matrix {
	live := ints(kernels.Tensor{Buffer: t.Live, DType: kernels.I32, Rows: 1, Cols: 1})
	return matrix{data: floats(t), rows: t.Rows, cols: t.Cols, stride: t.Cols, live: live}
}

func denseMatrix(data []float32, rows, cols int) matrix {
	return matrix{data: data[:rows*cols], rows: rows, cols: cols, stride: cols}
}

func (m *matrix) present() bool { return m.data != nil }

func (m *matrix) liveRows() int {
	if m.live == nil {
		return m.rows
	}
	return int(m.live[0])
}

func (m *matrix) row(i int) []float32 { return m.data[i*m.stride:][:m.cols] }

func (m *matrix) block(row, col, rows, cols int) matrix {
	return matrix{data: m.data[row*m.stride+col:], rows: rows, cols: cols, stride: m.stride}
}

// scratch is working space that grows while programs are recorded, and never while they run.
type scratch []float32

func (s *scratch) reserve(floats int) {
	if len(*s) < floats {
		*s = make(scratch, floats)
	}
}
