package simd

import (
	"math"

	"github.com/medley/medley/internal/raw"
)

// ByteSet is the part of a [Set] for products of 8-bit integers. AVX-512 has it only with VNNI.
type ByteSet struct {
	// ByteLimit is the largest size of a signed byte that ByteTile takes. Without VNNI, the sum of two
	// products must fit 16 bits.
	ByteLimit float32
	// ByteTile is [Set.Tile] with four bytes in each word of a (unsigned) and b (signed), whose product is the sum of
	// the bytes' four. With S that sum over the words, it sets
	//
	//	c[i][j] = start[i][j] + ofRows[2 i] ofCols[j] S + ofRows[2 i + 1] ofCols[TileCols + j]
	//
	// It may read ofRows for all [TileRows] rows.
	ByteTile func(c []float32, ldc int, a []float32, lda int, b, start []float32, ldStart, rows, cols, depth int, ofRows, ofCols []float32)
	// Bounds returns the least and the greatest of x and 0. The greatest is NaN if x is not all finite.
	Bounds func(x []float32) (low, high float32)
	// Round sets dst to the bytes nearest x scale + shift. The length of x is a positive multiple of [ByteRun].
	Round func(dst []uint8, x []float32, scale, shift float32)
}

// ByteRun is the number of floats that [ByteSet.Round] takes at a time.
const ByteRun = 16

var portableBytes = ByteSet{math.MaxInt8, byteTile, bounds, round}

func byteTile(c []float32, ldc int, a []float32, lda int, b, start []float32, ldStart, rows, cols, depth int, ofRows, ofCols []float32) {
	signed := raw.As[int8](raw.Bytes(b))
	for i := range rows {
		for j := range cols {
			var sum int32
			for k, x := range raw.Bytes(a[i*lda:][:depth]) {
				sum += int32(x) * int32(signed[4*(k/4*portableTileCols+j)+k%4])
			}
			c[i*ldc+j] = start[i*ldStart+j] + (ofRows[2*i]*ofCols[j]*float32(sum) + ofRows[2*i+1]*ofCols[portableTileCols+j])
		}
	}
}

func bounds(x []float32) (low, high float32) {
	for _, v := range x {
		low, high = min(low, v), max(high, v)+0*v
	}
	return low, high
}

func round(dst []uint8, x []float32, scale, shift float32) {
	for i, v := range x {
		dst[i] = uint8(math.RoundToEven(float64(min(max(v*scale+shift, 0), math.MaxUint8))))
	}
}
