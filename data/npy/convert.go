package npy

import (
	"errors"
	"math"
	"slices"

	"github.com/medley/medley/internal/raw"
)

func typeOf[T Float]() DType {
	if _, single := any(T(0)).(float32); single {
		return Float32
	}
	return Float64
}

func swapBytes(stored []byte, size int) {
	for element := range slices.Chunk(stored, size) {
		slices.Reverse(element)
	}
}

func decode[T Float](dst []T, stored []byte, dtype DType) {
	switch dtype {
	case Bool, Uint8:
		convert(dst, stored)
	case Int8:
		convert(dst, raw.As[int8](stored))
	case Int16:
		convert(dst, raw.As[int16](stored))
	case Int32:
		convert(dst, raw.As[int32](stored))
	case Int64:
		convert(dst, raw.As[int64](stored))
	case Uint16:
		convert(dst, raw.As[uint16](stored))
	case Uint32:
		convert(dst, raw.As[uint32](stored))
	case Uint64:
		convert(dst, raw.As[uint64](stored))
	case Float16:
		for i, bits := range raw.As[uint16](stored) {
			dst[i] = T(raw.FromF16(bits))
		}
	case Float32:
		convert(dst, raw.As[float32](stored))
	case Float64:
		convert(dst, raw.As[float64](stored))
	}
}

func convert[To, From raw.Number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
}

func encode[T Float](stored []byte, values []T, dtype DType) error {
	switch dtype {
	case Bool:
		return quantise(stored, values, 0, 1)
	case Uint8:
		return quantise(stored, values, 0, math.MaxUint8)
	case Uint16:
		return quantise(raw.As[uint16](stored), values, 0, math.MaxUint16)
	case Uint32:
		return quantise(raw.As[uint32](stored), values, 0, math.MaxUint32)
	case Uint64:
		return quantise(raw.As[uint64](stored), values, 0, math.MaxUint64)
	case Int8:
		return quantise(raw.As[int8](stored), values, math.MinInt8, math.MaxInt8)
	case Int16:
		return quantise(raw.As[int16](stored), values, math.MinInt16, math.MaxInt16)
	case Int32:
		return quantise(raw.As[int32](stored), values, math.MinInt32, math.MaxInt32)
	case Int64:
		return quantise(raw.As[int64](stored), values, math.MinInt64, math.MaxInt64)
	case Float16:
		halves := raw.As[uint16](stored)
		for i, value := range values {
			halves[i] = toHalf(float64(value))
		}
	case Float32:
		convert(raw.As[float32](stored), values)
	case Float64:
		convert(raw.As[float64](stored), values)
	}
	return nil
}

// quantise rounds as numpy.rint does, and clips.
func quantise[To raw.Number, From Float](dst []To, src []From, low, high To) error {
	for i, value := range src {
		switch rounded := math.RoundToEven(float64(value)); {
		case math.IsNaN(rounded):
			return errors.New("an array of integers cannot hold a missing value (NaN)")
		case rounded <= float64(low):
			dst[i] = low
		case rounded >= float64(high):
			dst[i] = high
		default:
			dst[i] = To(rounded)
		}
	}
	return nil
}

func toHalf(x float64) uint16 {
	sign, size := uint16(math.Float64bits(x)>>48)&0x8000, math.Abs(x)
	switch {
	case math.IsNaN(x):
		return 0x7e00
	case size >= 65520:
		return sign | 0x7c00
	}
	exponent := max(math.Ilogb(size), -14)
	return sign | uint16((exponent+14)<<10+int(math.RoundToEven(math.Ldexp(size, 10-exponent))))
}
