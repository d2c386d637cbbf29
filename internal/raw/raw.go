// Package raw views numbers as bytes and bytes as numbers, in the host's order, without copying.
// Every platform that medley builds for is little-endian, as are its files and devices.
package raw

import (
	"math"
	"unsafe"
)

// Number is an element type with no pointers or padding.
type Number interface {
	~uint8 | ~int8 | ~uint16 | ~int16 | ~uint32 | ~int32 | ~uint64 | ~int64 | ~float32 | ~float64
}

// Bytes returns the memory of values.
func Bytes[T Number](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// As returns the numbers held in bytes, which must be aligned for T.
func As[T Number](bytes []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(T(0))))
}

// FromF16 widens an IEEE half.
func FromF16(bits uint16) float32 {
	shifted := uint32(bits&0x8000)<<16 | uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 {
		return math.Float32frombits(shifted | 0xff<<23)
	}
	return math.Float32frombits(shifted) * 0x1p112
}

// FromBF16 widens a bfloat16.
func FromBF16(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

// ToBF16 rounds to the nearest bfloat16, and a tie to the even one.
func ToBF16(x float32) uint16 {
	if math.IsNaN(float64(x)) {
		return 0x7fff
	}
	bits := math.Float32bits(x)
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
