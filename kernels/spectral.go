package kernels

// SpectralOps split signals and images into frequency bands, shrink the bands and join them again.
//
// Both use shrink(c, t), which is 0 where |c| <= t. Elsewhere it is c or, with Soft, c - t sign(c).
type SpectralOps interface {
	WaveletShrink(WaveletShrink)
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
