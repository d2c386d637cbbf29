package kernels

// ChainOps are a linear-chain conditional random field. They work in float32 on logarithms, shifted
// at each row, so neither a sequence's length nor the size of its scores costs accuracy.
type ChainOps interface {
	ChainLoss(ChainLoss)
	ChainDecode(ChainDecode)
}

const (
	// MaxTags is the most tags that a chain takes.
	MaxTags = 1023
	// Negligible is the probability below which a tag may count as impossible.
	Negligible = 1e-12
)

// Chain gives each path y through a sequence a probability in proportion to exp of its score: the
// sum of Emissions[t][y(t)], and of Moves + Allowed from the start, between its tags and to the end.
// A sequence with an emission that is not finite, or with no allowed path, has NaN probabilities.
type Chain struct {
	Emissions      Tensor // F32 [rows x tags]
	Moves, Allowed Tensor // optional, F32 [tags + 1 x tags + 1], from by to; the last row is the start and the last column the end
	Saved          Tensor // F32 [rows x 2 tags], the back end's working space
	Sequences      Sequences
}

// Tags returns the number of tags.
func (c Chain) Tags() int { return c.Emissions.Cols }

func (c Chain) check(op shapes) {
	tags := c.Tags()
	op.holds(tags > 0 && tags <= MaxTags, "%d tags, want 1 to %d", tags, MaxTags)
	op.need("Emissions", c.Emissions, c.Emissions.Rows, tags, F32)
	op.allow("Moves", c.Moves, tags+1, tags+1, F32)
	op.allow("Allowed", c.Allowed, tags+1, tags+1, F32)
	op.perRow("Saved", c.Saved, c.Emissions, 2*tags, F32)
	c.Sequences.check(op)
}

// ChainLoss computes Loss = Scale times the sum of -log P(Gold) over the sequences that are not
// empty, and its gradients. The host has checked that Gold is in range; if it makes a forbidden
// move, the loss is +Inf.
type ChainLoss struct {
	Loss       Tensor // F32 [1 x 1]
	DEmissions Tensor // compute [rows x tags]
	DMoves     Tensor // optional, F32 [tags + 1 x tags + 1]
	Gold       Tensor // I32 [rows x 1]
	Scale      Tensor // F32 [1 x 1]
	Chain
}

// Check implements [Op].
func (op ChainLoss) Check() {
	const is = shapes("ChainLoss")
	op.check(is)
	is.need("Loss", op.Loss, 1, 1, F32)
	is.need("DEmissions", op.DEmissions, op.Emissions.Rows, op.Tags(), F32, BF16)
	is.allow("DMoves", op.DMoves, op.Tags()+1, op.Tags()+1, F32)
	is.perRow("Gold", op.Gold, op.Emissions, 1, I32)
	is.need("Scale", op.Scale, 1, 1, F32)
}

// ChainDecode finds each sequence's most probable path; among equals, lower tags win from the end
// backwards. Whatever the scores are, the tags are in range. A row of Probabilities holds
//
//	P(y(t) = Path[t])
//	P(y(t) = Path[t] | y(t-1) = Path[t-1]), or the first again at a sequence's start
//
// The second is 0 where its condition is impossible.
type ChainDecode struct {
	Path          Tensor // I32 [rows x 1]
	Probabilities Tensor // optional, F32 [rows x 2]
	Chain
}

// Check implements [Op].
func (op ChainDecode) Check() {
	const is = shapes("ChainDecode")
	op.check(is)
	is.perRow("Path", op.Path, op.Emissions, 1, I32)
	is.allow("Probabilities", op.Probabilities, op.Emissions.Rows, 2, F32)
}
