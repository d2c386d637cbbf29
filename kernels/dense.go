package kernels

// DenseOps are matrix products and element-wise operations.
type DenseOps interface {
	MatMul(MatMul)
	Activate(Activate)
	ActivateBackward(ActivateBackward)
	Add(Add)
	Convert(Convert)
	Clear(Clear)
}

// Activation is an element-wise function.
type Activation uint8

// The activations.
const (
	Identity Activation = iota
	ReLU                // max(x, 0)
	GELU                // x (1 + erf(x / sqrt 2)) / 2
	GELUTanh            // x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2
)

func (f Activation) String() string { return [...]string{"Identity", "ReLU", "GELU", "GELUTanh"}[f] }

// MatMul computes Out = f(op(A) op(B) + Bias), or with Accumulate, Out += op(A) op(B),
// where op transposes if asked. Sums are float32.
//
// A's live count limits the rows of Out or, with TransposeA, the terms of the sum.
// A bf16 product may evaluate GELU as GELUTanh; Activate never does.
type MatMul struct {
	Out                    Tensor // of their type, or F32
	A, B                   Tensor // both compute, or both F32
	Bias                   Tensor // optional, [1 x Out.Cols] of Out's type
	TransposeA, TransposeB bool
	Accumulate             bool
	Activation             Activation
	// ConstantB promises that only Device.Write, Convert and AdamW change B, and seldom, so a back
	// end may keep a rearranged copy.
	ConstantB bool
	// Coarse lets a device with [Info.Coarse] round A and B to 8 bits. B is then constant and transposed.
	// A device that rounds to F8 is given A and B in that type, with sides that are multiples of 16.
	// Its weights are Step B, Bias is BF16, and Out is BF16 or F8.
	Coarse bool
	Step   float32
}

// Depth returns the number of terms in each sum.
func (op MatMul) Depth() int {
	if op.TransposeA {
		return op.A.Rows
	}
	return op.A.Cols
}

// Check implements [Op].
func (op MatMul) Check() {
	const is = shapes("MatMul")
	operand := func(name string, t Tensor, rows, cols int, transposed bool) {
		if transposed {
			rows, cols = cols, rows
		}
		is.holds(t.Present() && t.Rows == rows && t.Cols == cols && t.DType == op.A.DType,
			"%s does not fit: A is %v (transposed: %t), B is %v (transposed: %t), Out is %v",
			name, op.A, op.TransposeA, op.B, op.TransposeB, op.Out)
	}
	operand("A", op.A, op.Out.Rows, op.Depth(), op.TransposeA)
	operand("B", op.B, op.Depth(), op.Out.Cols, op.TransposeB)
	wide, bias := F32, op.Out.DType
	if op.A.DType == F8 {
		wide, bias = BF16, BF16
	}
	is.need("Out", op.Out, op.Out.Rows, op.Out.Cols, op.A.DType, wide)
	is.allow("Bias", op.Bias, 1, op.Out.Cols, bias)
	is.holds(!op.Coarse || op.ConstantB && op.TransposeB && !op.TransposeA && !op.Accumulate, "a coarse product is a linear layer in inference")
	is.holds(!op.Accumulate || !op.Bias.Present() && op.Activation == Identity, "Accumulate excludes a bias and an activation")
}

// Activate computes Out = dropout(f(X)).
type Activate struct {
	Out, X     Tensor // both compute, or both F32
	Activation Activation
	Dropout    Dropout
}

// Check implements [Op].
func (op Activate) Check() {
	const is = shapes("Activate")
	is.like("Out", op.Out, op.X)
	op.Dropout.check(is)
}

// ActivateBackward computes DX = f'(X) dropout(DOut), and DBias = the sum of DX's rows.
// With Identity and without DX, it is the gradient of a bias alone.
type ActivateBackward struct {
	DX         Tensor // optional, compute
	DBias      Tensor // optional, F32 [1 x DOut.Cols]
	DOut       Tensor // compute
	X          Tensor // compute; optional with Identity
	Activation Activation
	Dropout    Dropout
}

// Check implements [Op].
func (op ActivateBackward) Check() {
	const is = shapes("ActivateBackward")
	is.allowLike("DX", op.DX, op.DOut)
	is.allow("DBias", op.DBias, 1, op.DOut.Cols, F32)
	if op.Activation != Identity {
		is.like("X", op.X, op.DOut)
	}
	op.Dropout.check(is)
}

// Add computes Out = A + B. Out may be A.
type Add struct {
	Out, A, B Tensor // all compute, or all F32
}

// Check implements [Op].
func (op Add) Check() {
	const is = shapes("Add")
	is.like("A", op.A, op.Out)
	is.like("B", op.B, op.Out)
}

// Convert copies X to Out, rounding to nearest even.
type Convert struct {
	Out, X Tensor // each compute or F32
	// On a device that rounds to F8, Out may have that type. It is then X / Step, held within F8's range.
	Step float32
}

// MaxF8 is the largest finite F8.
const MaxF8 = 448

// Check implements [Op].
func (op Convert) Check() { shapes("Convert").need("Out", op.Out, op.X.Rows, op.X.Cols, F32, BF16, F8) }

// Clear sets every byte of Out to zero.
type Clear struct {
	Out Tensor
}

// Check implements [Op].
func (op Clear) Check() { shapes("Clear").holds(op.Out.Present(), "Out is missing") }
