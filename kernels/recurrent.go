package kernels

// RecurrentOps are the part of a bidirectional GRU that steps through time. All else is products.
type RecurrentOps interface {
	GRU(GRU)
	GRUBackward(GRUBackward)
}

const (
	// Directions are first to last, and then last to first.
	Directions = 2
	// GRUNotes is how many values a GRU may save for each element of its result.
	GRUNotes = 5
	// MaxHidden is the widest state that a GRU takes.
	MaxHidden = 2048
)

// GRU runs over each sequence in both directions, from a state h of zeros. Each tensor holds one
// direction's share and then the other's. With x a row of Inputs and u = h Weight' + Bias, each in
// three parts, a step is PyTorch's:
//
//	r = logistic(x0 + u0)
//	z = logistic(x1 + u1)
//	n = tanh(x2 + r u2)
//	h = n + z (h - n), which is the row of Out
//
// As with [MatMul.ConstantB], a back end may keep a rearranged copy of Weight.
type GRU struct {
	Out       Tensor // compute [rows x 2 hidden]
	Inputs    Tensor // compute [rows x 6 hidden]
	Weight    Tensor // compute [6 hidden x hidden]
	Bias      Tensor // F32 [1 x 6 hidden]
	Sequences Sequences
	// These two are needed only for a backward pass.
	Saved    Tensor   // compute [rows x 2 GRUNotes hidden], the back end's notes
	Previous []Tensor // for each direction, compute [rows x hidden]: h before the step
}

// Hidden returns the width of one direction's state.
func (op GRU) Hidden() int { return op.Weight.Cols }

// Check implements [Op].
func (op GRU) Check() {
	const is = shapes("GRU")
	hidden, dtype := op.Hidden(), op.Out.DType
	is.holds(hidden > 0 && hidden <= MaxHidden, "the state has %d columns, want 1 to %d", hidden, MaxHidden)
	is.need("Out", op.Out, op.Out.Rows, 2*hidden, dtype)
	is.perRow("Inputs", op.Inputs, op.Out, 6*hidden, dtype)
	is.need("Weight", op.Weight, 6*hidden, hidden, dtype)
	is.need("Bias", op.Bias, 1, 6*hidden, F32)
	op.Sequences.check(is)
	if op.Saved.Present() {
		is.perRow("Saved", op.Saved, op.Out, 2*GRUNotes*hidden, dtype)
		is.perDirection("Previous", op.Previous, op.Out, hidden)
	}
}

func (op shapes) perDirection(name string, list []Tensor, rowsOf Tensor, cols int) {
	op.holds(len(list) == Directions, "%s has %d directions", name, len(list))
	for _, t := range list {
		op.perRow(name, t, rowsOf, cols, rowsOf.DType)
	}
}

// GRUBackward computes the gradients of x and u from that of Forward.Out. A direction's Weight then
// has the gradient DRecurrent' Previous, and its Bias the sum of DRecurrent's rows.
type GRUBackward struct {
	DInputs    Tensor   // compute
	DRecurrent []Tensor // for each direction, compute [rows x 3 hidden]
	DOut       Tensor   // compute
	Forward    GRU
}

// Check implements [Op].
func (op GRUBackward) Check() {
	const is = shapes("GRUBackward")
	op.Forward.Check()
	is.like("DInputs", op.DInputs, op.Forward.Inputs)
	is.like("DOut", op.DOut, op.Forward.Out)
	is.perDirection("DRecurrent", op.DRecurrent, op.DOut, 3*op.Forward.Hidden())
	is.holds(op.Forward.Saved.Present(), "the forward pass saved nothing")
}
