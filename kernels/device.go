// Package kernels is the contract between the engine and its back ends: how memory is held, how
// work is recorded and launched, and the formula of each operation.
//
// An operation is a struct of tensors and settings. Its Check method panics on a shape mistake,
// and a back end may assume that the check has passed. Fields marked "optional" may be the zero
// Tensor. Tensors marked "compute" have the device's [Info.Compute] type.
package kernels

import "fmt"

// Device is one processor with its memory. Work runs in the order in which it was handed over.
// A Device need not be safe for concurrent use; the engine serialises its calls.
type Device interface {
	Info() Info
	// Alloc returns memory with undefined contents, aligned to [Alignment] bytes.
	// If there is no room, the error is an [*OutOfMemoryError].
	Alloc(bytes int) (Memory, error)
	// Write copies src to the start of dst, and returns when src may be reused.
	Write(dst Tensor, src []byte) error
	// Read waits for earlier work, then fills dst from the start of src.
	Read(dst []byte, src Tensor) error
	// Record turns the operations that calls makes into a program. Their buffers must have their
	// memory by now, and keep it for as long as the program is launched.
	Record(calls func(Recorder)) (Program, error)
	// Stage returns host memory from which programs are launched.
	Stage(bytes int) (Staging, error)
	// Join connects the device to those of the team's other ranks, for [CollectiveOps]. It waits
	// for them, and so does leave.
	Join(team Team) (leave func() error, err error)
	// Close releases the device. Memory, programs and stagings must have been freed.
	Close() error
}

// Alignment is the boundary, in bytes, on which the engine starts every tensor that it places.
const Alignment = 256

// Align rounds a size in bytes up to a multiple of [Alignment].
func Align(bytes int) int { return (bytes + Alignment - 1) &^ (Alignment - 1) }

// Info describes a device.
type Info struct {
	Name        string // as the user selects it: "cpu" or "cuda:0"
	Description string // the hardware, in words
	Compute     DType  // the type of activations and of a product's operands
	Coarse      DType  // I8 or F8, if that is what [MatMul.Coarse] rounds to
	BatchTokens int    // the number of rows at which inference is fastest
	Queue       int    // how many launches are worth keeping in flight
}

// Memory is one allocation on a device.
type Memory interface {
	// Free waits for work that may use the memory, and releases it.
	Free()
}

// Program is a recorded list of operations.
type Program interface {
	Free()
}

// Staging is host memory that carries one launch's inputs to the device and its outputs back.
// The host leaves the bytes alone from Launch until Wait returns.
type Staging interface {
	Bytes() []byte
	// Launch copies the first in.Size() bytes to in, runs the program, and copies out to the bytes
	// after those. It allocates nothing, and may return before the work is done.
	Launch(program Program, in, out Tensor) error
	// Wait may be called while another goroutine uses the device.
	Wait() error
	Free()
}

// Recorder has the families of operations that every back end implements.
type Recorder interface {
	DenseOps
	NormOps
	AttentionOps
	TrainingOps
	CollectiveOps
	SpectralOps
	StatisticsOps
	SeriesOps
	SequenceOps
	AdversarialOps
	PoolingOps
	TranslationOps
	SparseOps
	TopicOps
}

// OutOfMemoryError reports an allocation that the device refused.
type OutOfMemoryError struct {
	Device              string
	Wanted, Free, Total int // bytes; zero where the device cannot tell
}

func (e *OutOfMemoryError) Error() string {
	const mebibyte = 1 << 20
	message := e.Device + " is out of memory"
	if e.Wanted > 0 {
		message += fmt.Sprintf(": %.1f MiB wanted", float64(e.Wanted)/mebibyte)
	}
	if e.Total > 0 {
		message += fmt.Sprintf(", %.1f MiB free of %.1f MiB", float64(e.Free)/mebibyte, float64(e.Total)/mebibyte)
	}
	return message
}
