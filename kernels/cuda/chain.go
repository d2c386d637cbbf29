package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// chain is chain.cu's Chain.
type chain struct {
	emissions, moves, saved uintptr
	sequences               sequences
}

func chainModule(dtype kernels.DType, tags int) module {
	return module{"chain.cu", fmt.Sprintf("T=%s TAGS=%d", typeNames[dtype], tags)}
}

// joinMoves puts two tables of moves at the start of the workspace. It returns what the kernels that
// read them are launched with.
func (r *recorder) joinMoves(op kernels.Chain) (m module, block dim, c chain) {
	m, side := chainModule(r.info.Compute, op.Tags()), op.Tags()+1
	r.launch(m, "join_moves", dim{X: ceilDiv(side*side, blockThreads)}, dim{X: blockThreads}, r.workspace, op.Moves, op.Allowed)
	c = chain{addressOf(op.Emissions), r.workspace, addressOf(op.Saved), sequencesOf(op.Sequences, op.Emissions)}
	return m, dim{X: ceilDiv(op.Tags(), warpSize) * warpSize}, c
}

func (r *recorder) ChainLoss(op kernels.ChainLoss) {
	m, block, c := r.joinMoves(op.Chain)
	sums := (op.Tags()+1)*(op.Tags()+1) + 1
	partials := r.workspace + uintptr(2*4*sums)
	blocks := min(op.Sequences.Capacity(), 4*r.card.Multiprocessors, workspaceBytes/(4*sums)-2)
	r.launch(m, "chain_loss", dim{X: blocks}, block, c, partials, op.DEmissions, op.Gold, op.Scale)
	r.launch(m, "add_chains", dim{X: ceilDiv(sums, blockThreads)}, dim{X: blockThreads}, op.Loss, op.DMoves, partials, blocks, op.Scale)
}

func (r *recorder) ChainDecode(op kernels.ChainDecode) {
	m, block, c := r.joinMoves(op.Chain)
	grid := dim{X: op.Sequences.Capacity()}
	r.launch(m, "viterbi", grid, block, c, op.Path)
	if op.Probabilities.Present() {
		r.launch(m, "confidence", grid, block, c, op.Probabilities, op.Path)
	}
}
