package kernels

// SparseOps are the operations of term matrices, and of searching the space that they are reduced
// to. They compute in float32 or in integers, whatever the device's compute type.
type SparseOps interface {
	SparseProduct(SparseProduct)
	BandMaxima(BandMaxima)
}

// SparseProduct multiplies a sparse matrix, held by rows, with a dense one:
//
//	Out[i] = the sum of Values[k] X[Columns[k]], for Starts[i] <= k < Starts[i + 1]
//
// A row is one task, so the caller should cut up those that are far longer than the rest.
type SparseProduct struct {
	Out     Tensor // F32 [rows x cols], where cols is a multiple of four
	Starts  Tensor // I32 [rows + 1 x 1]
	Columns Tensor // I32 [elements x 1]
	Values  Tensor // F32 [elements x 1]
	X       Tensor // F32 [any x cols]
}

// Check implements [Op].
func (op SparseProduct) Check() {
	const is = shapes("SparseProduct")
	is.need("Out", op.Out, op.Out.Rows, op.X.Cols&^3, F32)
	is.need("Starts", op.Starts, op.Out.Rows+1, 1, I32)
	is.need("Columns", op.Columns, op.Columns.Rows, 1, I32)
	is.need("Values", op.Values, op.Columns.Rows, 1, F32)
	is.need("X", op.X, op.X.Rows, op.Out.Cols, F32)
	is.holds(op.Out.Live == nil && op.X.Live == nil, "it takes no live counts")
}

// The shape of [BandMaxima]'s rows.
const (
	BandRows     = 32
	CodeUnit     = 32   // a row's bytes are a multiple of this,
	MaxCodeBytes = 1024 // and so few that float32 holds their dot product exactly
)

// BandMaxima scans rows of signed bytes, which are packed four to an element and are never -128:
//
//	Out[q, b] = the maximum of Scales[i] (Queries[q] . Codes[i]), for i / BandRows = b
//
// A query's k best rows lie in its k best bands, so a thirty-second of the scores is enough to find them.
type BandMaxima struct {
	Out     Tensor // F32 [queries x bands]
	Queries Tensor // I32 [queries x bytes / 4]
	Codes   Tensor // I32 [rows x bytes / 4]
	Scales  Tensor // F32 [rows x 1]
}

// Check implements [Op].
func (op BandMaxima) Check() {
	const is = shapes("BandMaxima")
	rows, words := op.Codes.Rows, op.Codes.Cols
	is.need("Out", op.Out, op.Queries.Rows, (rows+BandRows-1)/BandRows, F32)
	is.need("Queries", op.Queries, op.Queries.Rows, words, I32)
	is.need("Codes", op.Codes, rows, words, I32)
	is.need("Scales", op.Scales, rows, 1, F32)
	is.holds(4*words%CodeUnit == 0 && 4*words <= MaxCodeBytes, "a row has %d bytes", 4*words)
	is.holds(op.Out.Live == op.Queries.Live && op.Codes.Live == nil, "only Out and Queries may have a live count, and the same one")
}
