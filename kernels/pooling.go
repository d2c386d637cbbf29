package kernels

// PoolingOps are the operations of relation models.
type PoolingOps interface {
	PoolPieces(PoolPieces)
	PoolPiecesBackward(PoolPiecesBackward)
}

// Pooling is a way of making one row of several.
type Pooling uint8

// The poolings, which go column by column.
const (
	Mean Pooling = iota
	Maximum
)

// MaxPieces is the number of pieces that one [PoolPieces] can take from a sequence.
const MaxPieces = 31

// PoolPieces pools several sets of each sequence's rows, and lays the results side by side. Piece k of
// a sequence is its rows whose Members have bit k, so pieces may overlap and have gaps. Part k of Out[s]
// is that piece of sequence s, pooled. It is zeros if the piece is empty, or there is no such sequence.
type PoolPieces struct {
	Out       Tensor // compute [sequences x pieces width]
	X         Tensor // compute [rows x width]
	Members   Tensor // I32 [rows x 1], below 1 << pieces
	Sequences Sequences
	Pooling   Pooling
	// Trace is for a back end's own use in the two passes.
	Trace Tensor // optional, F32, shaped as Out
}

// Pieces returns the number of pieces.
func (op PoolPieces) Pieces() int { return op.Out.Cols / op.X.Cols }

// Check implements [Op].
func (op PoolPieces) Check() {
	const is = shapes("PoolPieces")
	is.need("Out", op.Out, op.Out.Rows, max(min(op.Pieces(), MaxPieces), 1)*op.X.Cols, op.X.DType)
	is.perRow("Members", op.Members, op.X, 1, I32)
	if op.Trace.Present() {
		is.perRow("Trace", op.Trace, op.Out, op.Out.Cols, F32)
	}
	is.holds(op.X.Rows <= 1<<24, "%d rows are more than a float32 can number", op.X.Rows)
	op.Sequences.check(is)
}

// PoolPiecesBackward shares each element of DOut equally among its piece's rows or, for a maximum,
// gives it to the first row that holds that. DX is the sum of a row's shares.
type PoolPiecesBackward struct {
	DX, DOut Tensor     // compute
	Forward  PoolPieces // with its Trace
}

// Check implements [Op].
func (op PoolPiecesBackward) Check() {
	const is = shapes("PoolPiecesBackward")
	op.Forward.Check()
	is.holds(op.Forward.Trace.Present(), "the forward pass kept no Trace")
	is.like("DX", op.DX, op.Forward.X)
	is.like("DOut", op.DOut, op.Forward.Out)
}
