package kernels

import (
	"fmt"
	"reflect"
	"slices"
)

// DType is the type of a tensor's elements.
type DType uint8

// The element types. The zero DType means that none was chosen.
const (
	F32 DType = iota + 1
	BF16
	I32
	F64 // only for long sums
	I8  // only within a coarse product
	F8  // e4m3, for the operands of a coarse product
)

// Size returns the bytes in one element.
func (d DType) Size() int { return [...]int{4, F32: 4, BF16: 2, I32: 4, F64: 8, I8: 1, F8: 1}[d] }

func (d DType) String() string {
	return [...]string{"none", "fp32", "bf16", "int32", "fp64", "int8", "fp8"}[d]
}

// Buffer is a place in device memory. Tensors point to it, so that the engine can describe a whole
// step first and choose the places afterwards.
type Buffer struct {
	Memory Memory
	Offset int // bytes
}

// Tensor is a dense row-major matrix.
//
// With Live set, Rows is a capacity, and the rows past the live count are spare. Spare rows never
// reach a live row or a sum. A back end keeps that promise in one of two ways: all its operations
// skip them, or all but the product write zeros to them, so that a product can run on every row.
// A host that supplies an operand of a product therefore zeroes its spare rows.
type Tensor struct {
	Buffer     *Buffer
	Offset     int // bytes from the buffer's start
	DType      DType
	Rows, Cols int
	Live       *Buffer // optional: an int32, read at each launch, that counts the rows in use
}

// Present reports whether t is something other than the zero Tensor.
func (t Tensor) Present() bool { return t.Buffer != nil }

// Len returns the number of elements.
func (t Tensor) Len() int { return t.Rows * t.Cols }

// Size returns the number of bytes.
func (t Tensor) Size() int { return t.Len() * t.DType.Size() }

// View returns the rows x cols matrix that starts at the given element of t.
func (t Tensor) View(start, rows, cols int) Tensor {
	if start < 0 || start+rows*cols > t.Len() {
		panic(fmt.Sprintf("View: %d x %d from element %d is outside %v", rows, cols, start, t))
	}
	return Tensor{Buffer: t.Buffer, Offset: t.Offset + start*t.DType.Size(), DType: t.DType, Rows: rows, Cols: cols}
}

func (t Tensor) String() string { return fmt.Sprintf("%v[%d x %d]", t.DType, t.Rows, t.Cols) }

// Op is an operation's arguments.
type Op interface {
	// Check panics, naming the operation and the shapes, if the arguments do not fit together.
	Check()
}

// Operands lists the tensors that an operation reads or writes.
func Operands(op Op) []Tensor { return appendTensors(nil, reflect.ValueOf(op)) }

func appendTensors(found []Tensor, v reflect.Value) []Tensor {
	if t, ok := v.Interface().(Tensor); ok {
		if t.Present() {
			found = append(found, t)
		}
		return found
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			found = appendTensors(found, v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			found = appendTensors(found, v.Index(i))
		}
	}
	return found
}

// shapes checks tensors on behalf of the operation that it names.
type shapes string

// need checks a tensor's shape, and that its type is one of those given.
func (op shapes) need(name string, t Tensor, rows, cols int, types ...DType) {
	if !t.Present() || t.Rows != rows || t.Cols != cols || !slices.Contains(types, t.DType) {
		panic(fmt.Sprintf("%s: %s is %v, want %v[%d x %d]", op, name, t, types, rows, cols))
	}
}

// allow is need for an optional tensor.
func (op shapes) allow(name string, t Tensor, rows, cols int, types ...DType) {
	if t.Present() {
		op.need(name, t, rows, cols, types...)
	}
}

// like checks that a tensor has the shape, type and live count of another.
func (op shapes) like(name string, t, other Tensor) {
	op.need(name, t, other.Rows, other.Cols, other.DType)
	op.holds(t.Live == other.Live, "%s has another live count than its partner", name)
}

// allowLike is like for an optional tensor.
func (op shapes) allowLike(name string, t, other Tensor) {
	if t.Present() {
		op.like(name, t, other)
	}
}

func (op shapes) holds(condition bool, format string, args ...any) {
	if !condition {
		panic(string(op) + ": " + fmt.Sprintf(format, args...))
	}
}
