package kernels

// SequenceOps are the layers of a tagger that has no attention.
type SequenceOps interface {
	RowOps
	RecurrentOps
	ChainOps
}

// RowOps rearrange and pool rows. A convolution is [Unfold] and a product.
type RowOps interface {
	GatherRows(GatherRows)
	CopyColumns(CopyColumns)
	Unfold(Unfold)
	Fold(Fold)
	MaxPool(MaxPool)
	MaxPoolBackward(MaxPoolBackward)
}

func (s Sequences) check(op shapes) { op.need("Starts", s.Starts, max(s.Starts.Rows, 2), 1, I32) }

// perRow checks that a tensor has the rows and live count of another.
func (op shapes) perRow(name string, t, rowsOf Tensor, cols int, dtype DType) {
	op.like(name, t, Tensor{DType: dtype, Rows: rowsOf.Rows, Cols: cols, Live: rowsOf.Live})
}

// GatherRows computes Out[i] = X[Rows[i]]. The host has checked that those rows are live.
// [ScatterRows] is its backward pass.
type GatherRows struct {
	Out  Tensor // compute [rows x width]
	X    Tensor // compute or F32 [entries x width]
	Rows Tensor // I32 [rows x 1]
}

// Check implements [Op].
func (op GatherRows) Check() {
	const is = shapes("GatherRows")
	is.need("X", op.X, op.X.Rows, op.Out.Cols, op.Out.DType, F32)
	is.perRow("Rows", op.Rows, op.Out, 1, I32)
}

// CopyColumns sets Out[i][To + j] = X[i][From + j] for j below Count, and leaves other columns alone.
type CopyColumns struct {
	Out, X          Tensor // compute, with the same rows
	To, From, Count int
}

// Check implements [Op].
func (op CopyColumns) Check() {
	const is = shapes("CopyColumns")
	is.perRow("X", op.X, op.Out, op.X.Cols, op.Out.DType)
	is.holds(min(op.To, op.From) >= 0 && op.Count > 0 && op.To+op.Count <= op.Out.Cols && op.From+op.Count <= op.X.Cols,
		"%d columns from %d of %v do not fit at %d of %v", op.Count, op.From, op.X, op.To, op.Out)
}

// Unfold lays each row's neighbours side by side: part k of Windows[i] is X[i + k - Size() / 2], or
// zeros if that row is outside the sequence of row i.
type Unfold struct {
	Windows   Tensor // compute [rows x size width], size odd
	X         Tensor // compute [rows x width]
	Sequences Sequences
}

// Size returns the number of rows in a window.
func (op Unfold) Size() int { return op.Windows.Cols / op.X.Cols }

// Check implements [Op].
func (op Unfold) Check() {
	const is = shapes("Unfold")
	is.perRow("Windows", op.Windows, op.X, (op.Size()|1)*op.X.Cols, op.X.DType)
	op.Sequences.check(is)
}

// Fold is Unfold's backward pass: it sets X[i] to the sum of the parts of Windows that Unfold would
// copy it to.
type Fold struct{ Unfold }

// MaxPool sets Out[s] to the maximum, column by column, of the rows of sequence s. It is zeros if
// there are none, or no such sequence.
type MaxPool struct {
	Out, X    Tensor // compute, with the same columns
	Sequences Sequences
}

// Check implements [Op].
func (op MaxPool) Check() {
	const is = shapes("MaxPool")
	is.need("Out", op.Out, op.Out.Rows, op.X.Cols, op.X.DType)
	op.Sequences.check(is)
}

// MaxPoolBackward gives each element of DOut to the first row that holds the maximum. The rest of
// DX is zeros.
type MaxPoolBackward struct {
	DX, DOut Tensor // compute
	Forward  MaxPool
}

// Check implements [Op].
func (op MaxPoolBackward) Check() {
	const is = shapes("MaxPoolBackward")
	op.Forward.Check()
	is.like("DX", op.DX, op.Forward.X)
	is.like("DOut", op.DOut, op.Forward.Out)
}
