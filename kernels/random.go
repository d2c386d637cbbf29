package kernels

// Dropout zeroes element (row, col) if Draw(RowKey(Key, Site, FirstRow + row), col) < Threshold(), and
// multiplies it by Scale() otherwise. Nothing is stored: a backward pass draws the same numbers.
// The zero Dropout changes nothing.
type Dropout struct {
	Rate     float32
	Key      Tensor // I32 [1 x 2], different at each step
	Site     uint32 // different for each use within a step
	FirstRow Tensor // optional, I32 [1 x 1]: where the rows start in a batch that ranks share
}

// Threshold returns the least draw that keeps an element.
func (d Dropout) Threshold() uint32 { return uint32(float64(d.Rate) * (1 << 31)) }

// Scale returns the factor for kept elements.
func (d Dropout) Scale() float32 { return 1 / (1 - d.Rate) }

func (d Dropout) check(op shapes) {
	op.holds(d.Rate >= 0 && d.Rate < 1, "the dropout rate is %v", d.Rate)
	if d.Rate > 0 {
		op.need("Dropout.Key", d.Key, 1, 2, I32)
		op.allow("Dropout.FirstRow", d.FirstRow, 1, 1, I32)
	}
}

// The generator's constants, which the SIMD and CUDA forms share.
const (
	DrawStride = 0x9e3779b9 // 2^32 over the golden ratio
	MixFactorA = 0x7feb352d // Chris Wellons's "lowbias32" multipliers
	MixFactorB = 0x846ca68b
)

// RowKey returns the key of one row's random numbers.
func RowKey(key [2]uint32, site, row uint32) uint32 {
	return mix(mix(mix(key[0]+site*DrawStride)^key[1]) + row)
}

// Draw returns 31 random bits for one column of a row.
func Draw(rowKey, col uint32) uint32 { return mix(rowKey+col*DrawStride) >> 1 }

func mix(x uint32) uint32 {
	x = (x ^ x>>16) * MixFactorA
	x = (x ^ x>>15) * MixFactorB
	return x ^ x>>16
}
