package kernels

import "math"

// SpectralOps split signals and images into frequency bands, shrink the bands and join them again.
//
// Both use shrink(c, t), which is 0 where |c| <= t. Elsewhere it is c or, with Soft, c - t sign(c).
type SpectralOps interface {
	WaveletShrink(WaveletShrink)
	FilterBank(FilterBank)
}

// WaveletLevels is the number of detail bands in [WaveletShrink].
const WaveletLevels = 5

// WaveletReach is how many samples on either side of a result of [WaveletShrink] bear on it.
const WaveletReach = 3 * (1<<WaveletLevels - 1)

const root3 = 1.7320508075688772

// WaveletLow and WaveletHigh are Daubechies' four-tap filters, scaled to make a tight frame.
var (
	WaveletLow  = [4]float32{(1 + root3) / 8, (3 + root3) / 8, (3 - root3) / 8, (1 - root3) / 8}
	WaveletHigh = [4]float32{(1 - root3) / 8, (root3 - 3) / 8, (3 + root3) / 8, -(1 + root3) / 8}
)

// WaveletShrink thresholds each row of X in an undecimated wavelet transform. With a(0) the row,
// continued by [Mirror], and s = 2^j for each j below [WaveletLevels],
//
//	a(j+1)[i] = the sum over k of WaveletLow[k] a(j)[i + k s]
//	d(j)[i]   = shrink(the sum over k of WaveletHigh[k] a(j)[i + k s], Threshold / sqrt(2 s))
//	b(j)[i]   = the sum over k of WaveletLow[k] b(j+1)[i - k s] + WaveletHigh[k] d(j)[i - k s]
//
// where the last b is the last a, and Out is b(0).
type WaveletShrink struct {
	Out, X    Tensor // F32 [signals x length], apart from each other
	Threshold Tensor // F32 [signals x 1]
	Soft      bool
}

// Check implements [Op].
func (op WaveletShrink) Check() {
	const is = shapes("WaveletShrink")
	is.need("X", op.X, op.X.Rows, max(op.X.Cols, 1), F32)
	is.like("Out", op.Out, op.X)
	is.need("Threshold", op.Threshold, op.X.Rows, 1, F32)
}

// Mirror maps any index to one below n, so that a b c continues as ... b a | a b c | c b ...
func Mirror(i, n int) int {
	if uint(i) < uint(n) {
		return i
	}
	i = max(i, -1-i) % (2 * n)
	return min(i, 2*n-1-i)
}

// StripWidth is the number of columns of a spectrum that are stored and transformed together.
const StripWidth = 16

// FourierSize returns the least side, from n up, that [FilterBank] takes: 16 times powers of 2 and 3.
func FourierSize(n int) int {
	best := math.MaxInt
	for base := StripWidth; base < best; base *= 3 {
		size := base
		for size < n {
			size *= 2
		}
		best = min(best, size)
	}
	return best
}

// FilterBank passes periodic images through real filters, two at a time as one complex filter f(p):
//
//	z(p) = IDFT(f(p) DFT(X))
//	Out  = the real part of IDFT(the sum over p of conj(f(p)) DFT(z(p)))
//
// The real and imaginary parts of z(p) are the bands 2 p and 2 p + 1. Exactly two of Out, X and Bands
// are present. From X to Bands is the forward transform, and from Bands to Out the inverse.
// From X to Out, each band b becomes shrink(b, Sigma Gains[b]) on the way, and is never stored.
type FilterBank struct {
	Out, X Tensor // F32 [images x Height Width]
	Bands  Tensor // F32 [images x 2 pairs Height Width]
	Sigma  Tensor // from X to Out, F32 [images x 1]
	Gains  Tensor // from X to Out, F32 [pairs x 2]
	Soft   bool
	// Filters is F32 [pairs x 2 Height Width], in the order of [FilterIndex].
	Filters Tensor
	// Support is I32 [pairs x 2]. A filter counts as zero, and is not read, except in the strips
	// whose [FoldStrip] is at least the first number and below the second.
	Support Tensor
	// Work is F32 [any x 2 (pairs + 1) Height Width]. A row is room for one image at a time.
	Work          Tensor
	Height, Width int // each a [FourierSize]
}

// FilterIndex locates the real part of a filter's value at a frequency; the imaginary part is
// [StripWidth] further on.
func FilterIndex(height, y, x int) int {
	return (x/StripWidth*height+y)*2*StripWidth + x%StripWidth
}

// FoldStrip numbers the strips of a spectrum from both ends, where the low frequencies are.
func FoldStrip(width, strip int) int { return min(strip, width/StripWidth-1-strip) }

// Images returns X or, if that is absent, Out.
func (op FilterBank) Images() Tensor {
	if op.X.Present() {
		return op.X
	}
	return op.Out
}

// Check implements [Op].
func (op FilterBank) Check() {
	const is = shapes("FilterBank")
	images, pairs, area := op.Images(), op.Filters.Rows, op.Height*op.Width
	is.holds(op.Height == FourierSize(op.Height) && op.Width == FourierSize(op.Width), "cannot transform %d x %d", op.Height, op.Width)
	is.need("X or Out", images, images.Rows, area, F32)
	is.allowLike("Out", op.Out, images)
	is.need("Filters", op.Filters, pairs, 2*area, F32)
	is.need("Support", op.Support, pairs, 2, I32)
	is.need("Work", op.Work, max(op.Work.Rows, 1), 2*(pairs+1)*area, F32)
	if op.X.Present() && op.Out.Present() {
		is.holds(!op.Bands.Present(), "Out, X and Bands are all present")
		is.need("Sigma", op.Sigma, images.Rows, 1, F32)
		is.need("Gains", op.Gains, pairs, 2, F32)
	} else {
		is.need("Bands", op.Bands, images.Rows, 2*pairs*area, F32)
	}
}
