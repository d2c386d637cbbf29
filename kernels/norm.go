package kernels

// NormOps are layer normalisation with what is fused around it.
type NormOps interface {
	Embed(Embed)
	AddNorm(AddNorm)
	NormBackward(NormBackward)
	ScatterRows(ScatterRows)
}

// LayerNorm maps a row s to Normed Scale + Shift, where
// InvStd = 1 / sqrt(variance(s) + Epsilon) and Normed = (s - mean(s)) InvStd.
type LayerNorm struct {
	Scale, Shift Tensor // F32 [1 x width]
	Epsilon      float32
	// A forward pass writes these two if they are present, and the backward pass reads them.
	Normed Tensor // compute [rows x width]
	InvStd Tensor // F32 [rows x 1]
}

func (n LayerNorm) check(op shapes, x Tensor) {
	op.need("Scale", n.Scale, 1, x.Cols, F32)
	op.need("Shift", n.Shift, 1, x.Cols, F32)
	if n.Normed.Present() {
		op.like("Normed", n.Normed, x)
		op.need("InvStd", n.InvStd, x.Rows, 1, F32)
	}
}

// MaxLookups is the number of tables that one Embed can sum.
const MaxLookups = 5

// Lookup picks a row of Table for each output row. The host has checked that the ids are in range.
type Lookup struct {
	Table Tensor // F32 [entries x width]
	IDs   Tensor // I32 [rows x 1]; if absent, every id is 0
}

// Embed computes Out[i] = dropout(norm(sum of Table[IDs[i]] over the lookups)).
type Embed struct {
	Out     Tensor // compute
	Lookups []Lookup
	Norm    LayerNorm
	Dropout Dropout
}

// Check implements [Op].
func (op Embed) Check() {
	const is = shapes("Embed")
	is.holds(len(op.Lookups) >= 1 && len(op.Lookups) <= MaxLookups, "%d lookups, want 1 to %d", len(op.Lookups), MaxLookups)
	for _, lookup := range op.Lookups {
		is.need("Table", lookup.Table, lookup.Table.Rows, op.Out.Cols, F32)
		is.allow("IDs", lookup.IDs, op.Out.Rows, 1, I32)
	}
	op.Norm.check(is, op.Out)
	op.Dropout.check(is)
}

// AddNorm computes Out = norm(dropout(X) + Residual).
type AddNorm struct {
	Out, X   Tensor // compute
	Residual Tensor // optional, compute
	Coarse   Tensor // optional, on a device that rounds to F8: Out in that type
	Norm     LayerNorm
	Dropout  Dropout
}

// Check implements [Op].
func (op AddNorm) Check() {
	const is = shapes("AddNorm")
	is.like("X", op.X, op.Out)
	is.allow("Coarse", op.Coarse, op.Out.Rows, op.Out.Cols, F8)
	is.allowLike("Residual", op.Residual, op.Out)
	op.Norm.check(is, op.Out)
	op.Dropout.check(is)
}

// NormBackward is the backward pass of Embed and AddNorm. With d = After(DOut) and g = d Scale,
//
//	DSum   = InvStd (g - mean(g) - Normed mean(g Normed)), a row at a time
//	DX     = Before(DSum)
//	DScale = the sum over rows of d Normed
//	DShift = the sum over rows of d
//	DBias  = the sum over rows of DX
type NormBackward struct {
	DSum           Tensor // compute
	DX             Tensor // optional, compute
	DScale, DShift Tensor // optional, F32 [1 x width]
	DBias          Tensor // optional, F32 [1 x width]
	DOut           Tensor // compute
	Norm           LayerNorm
	Before, After  Dropout // AddNorm's and Embed's
}

// Check implements [Op].
func (op NormBackward) Check() {
	const is = shapes("NormBackward")
	is.like("DSum", op.DSum, op.DOut)
	is.allowLike("DX", op.DX, op.DOut)
	is.allow("DScale", op.DScale, 1, op.DOut.Cols, F32)
	is.allow("DShift", op.DShift, 1, op.DOut.Cols, F32)
	is.allow("DBias", op.DBias, 1, op.DOut.Cols, F32)
	is.like("Normed", op.Norm.Normed, op.DOut)
	op.Norm.check(is, op.DOut)
	op.Before.check(is)
	op.After.check(is)
}

// ScatterRows is a lookup's backward pass: DTable[e] = the sum of DRows[i] where IDs[i] = e.
type ScatterRows struct {
	DTable Tensor // F32 [entries x width]
	IDs    Tensor // I32 [rows x 1]
	DRows  Tensor // compute [rows x width]
}

// Check implements [Op].
func (op ScatterRows) Check() {
	const is = shapes("ScatterRows")
	is.need("DTable", op.DTable, op.DTable.Rows, op.DRows.Cols, F32)
	is.need("IDs", op.IDs, op.DRows.Rows, 1, I32)
}
