package kernels

// SeriesOps describe series of one length, and cluster rows. They compute in float32 whatever the
// device's compute type, and take no live counts.
type SeriesOps interface {
	Summarize(Summarize)
	FilterShares(FilterShares)
	ClusterPass(ClusterPass)
}

// The constants of [Summarize].
const (
	SeriesStatistics = 6
	PowerFloor       = 1e-6 // keeps the logarithms of a flat series finite; series should be near unit scale
)

// Summarize describes each row of X. With c = X - mean(X) and v = mean(c^2) + PowerFloor,
//
//	Centred    = c
//	Statistics = mean(X), ln v, mean(c^3) / v^1.5, ln(1 + mean(c^4) / v^2), min(c), max(c)
//	Bands[j]   = ln(mean((a[j] - a[j+1])^2) + PowerFloor)
//
// The bands are the octaves of an undecimated pyramid, the highest first: a[0] = c, and
// a[j+1][t] = (a[j][t - 2^j] + 2 a[j][t] + a[j][t + 2^j]) / 4, with the end samples repeated outside.
type Summarize struct {
	Centred    Tensor // F32 [series x length]
	Statistics Tensor // F32 [series x SeriesStatistics]
	Bands      Tensor // F32 [series x bands]
	X          Tensor // F32 [series x length]
	Scratch    Tensor // F32 [series x 2 length]
}

// Check implements [Op].
func (op Summarize) Check() {
	const is = shapes("Summarize")
	rows, length := op.X.Rows, op.X.Cols
	is.need("X", op.X, rows, length, F32)
	is.like("Centred", op.Centred, op.X)
	is.need("Statistics", op.Statistics, rows, SeriesStatistics, F32)
	is.need("Bands", op.Bands, rows, op.Bands.Cols, F32)
	is.need("Scratch", op.Scratch, rows, 2*length, F32)
	is.holds(op.X.Live == nil && op.Bands.Cols <= 30, "X has a live count, or %d bands are too many", op.Bands.Cols)
}

// The shape of a bank of filters.
const (
	FilterTaps       = 9
	GroupFilters     = 64 // filters that share a dilation, a span and their channels
	MaxGroupChannels = 4
)

// The columns of [FilterShares.Groups]. The numbers of the channels that a group reads come last.
const (
	GroupDilation = iota // at least 1, and at most the length
	GroupFrom
	GroupTo // above GroupFrom, and at most the length
	GroupChannels
)

// FilterShares runs dilated filters over each row of X, which is channels of Length samples end to
// end, and keeps only how often each responds. For filter f of group g, Out[row, g GroupFilters + f]
// is the share of the times t, from <= t < to, at which
//
//	Bias[g, f] + the sum over c and k of Taps[(g width + c) FilterTaps + k, f] x[channel c][t + (k - 4) dilation]
//
// is above zero. Samples outside a channel are zeros. The host has checked the values in Groups.
type FilterShares struct {
	Out    Tensor // F32 [rows x groups GroupFilters]
	X      Tensor // F32 [rows x channels Length]
	Groups Tensor // I32 [groups x GroupChannels + width]
	Taps   Tensor // F32 [groups width FilterTaps x GroupFilters]
	Bias   Tensor // F32 [groups x GroupFilters]
	Length int
}

// Width returns the number of channels that each group reads.
func (op FilterShares) Width() int { return op.Groups.Cols - GroupChannels }

// Check implements [Op].
func (op FilterShares) Check() {
	const is = shapes("FilterShares")
	groups, width := op.Groups.Rows, op.Width()
	is.holds(width >= 1 && width <= MaxGroupChannels, "each group reads %d channels", width)
	is.holds(op.Length > 0 && op.X.Cols%op.Length == 0 && op.X.Live == nil, "X is %v, for a length of %d", op.X, op.Length)
	is.need("X", op.X, op.X.Rows, op.X.Cols, F32)
	is.need("Out", op.Out, op.X.Rows, groups*GroupFilters, F32)
	is.need("Groups", op.Groups, groups, GroupChannels+width, I32)
	is.need("Taps", op.Taps, groups*width*FilterTaps, GroupFilters, F32)
	is.need("Bias", op.Bias, groups, GroupFilters, F32)
}

// ClusterPass is one pass of fuzzy c-means or, with a Fuzziness m of 1, of k-means. Let d[i, j] be
// the squared distance from row i to centre j. The memberships u[i, j] are proportional to
// d[i, j]^(-1 / (m - 1)) and sum to 1 in each row; with m = 1 the first nearest centre has it all.
//
//	Nearest[i], Distances[i] = the first j with the least d[i, j], and that d
//	Sums[j]                  = the sum of u[i, j]^m X[i]
//	Masses[j]                = the sum of u[i, j]^m
//	Objective                = the sum of u[i, j]^m d[i, j]
//
// All distances but the least come from a product, so the rows should be centred.
type ClusterPass struct {
	Sums        Tensor // F32 [clusters x cols]
	Masses      Tensor // F32 [1 x clusters]
	Objective   Tensor // F32 [1 x 1]
	Nearest     Tensor // I32 [rows x 1]
	Distances   Tensor // F32 [rows x 1]
	Memberships Tensor // optional, F32 [rows x clusters]
	X           Tensor // F32 [rows x cols]
	Centres     Tensor // F32 [clusters x cols]
	Norms       Tensor // F32 [1 x clusters], the centres' squared lengths
	Scratch     Tensor // F32 [rows x clusters]
	Fuzziness   float32
}

// Check implements [Op].
func (op ClusterPass) Check() {
	const is = shapes("ClusterPass")
	rows, cols, clusters := op.X.Rows, op.X.Cols, op.Centres.Rows
	is.need("X", op.X, rows, cols, F32)
	is.need("Centres", op.Centres, clusters, cols, F32)
	is.need("Norms", op.Norms, 1, clusters, F32)
	is.like("Sums", op.Sums, op.Centres)
	is.like("Masses", op.Masses, op.Norms)
	is.need("Objective", op.Objective, 1, 1, F32)
	is.need("Nearest", op.Nearest, rows, 1, I32)
	is.need("Distances", op.Distances, rows, 1, F32)
	is.need("Scratch", op.Scratch, rows, clusters, F32)
	is.allowLike("Memberships", op.Memberships, op.Scratch)
	is.holds(op.Fuzziness >= 1 && op.X.Live == nil, "X has a live count, or the fuzziness %v is below 1", op.Fuzziness)
}
