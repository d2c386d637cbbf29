package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// gru is gru.cuh's Gru.
type gru struct {
	states, inputs, saved uintptr
	own                   [kernels.Directions]uintptr
	weight, bias          uintptr
	sequences             sequences
}

func (r *recorder) GRU(op kernels.GRU) { r.recur(false, op, op.Out, op.Inputs, op.Previous) }

func (r *recorder) GRUBackward(op kernels.GRUBackward) {
	r.recur(true, op.Forward, op.DOut, op.DInputs, op.DRecurrent)
}

func (r *recorder) recur(back bool, op kernels.GRU, states, inputs kernels.Tensor, own []kernels.Tensor) {
	g := gru{
		states: addressOf(states), inputs: addressOf(inputs), saved: addressOf(op.Saved),
		weight: addressOf(op.Weight), bias: addressOf(op.Bias), sequences: sequencesOf(op.Sequences, op.Out),
	}
	for direction, t := range own {
		g.own[direction] = addressOf(t)
	}
	kernel, transposed, hidden := "gru", 0, op.Hidden()
	if back {
		kernel, transposed = "gru_backward", 1
	}
	grid := dim{X: op.Sequences.Capacity(), Y: kernels.Directions}
	if op.Out.DType != kernels.BF16 || hidden%32 != 0 || hidden > maxTensorHidden {
		r.launch(module{"gru_plain.cu", fmt.Sprintf("T=%s HIDDEN=%d", typeNames[op.Out.DType], hidden)}, kernel, grid, dim{X: blockThreads}, g)
		return
	}
	m, sharedBytes := tensorGRU(hidden, r.card.Capability)
	block := dim{X: 2 * hidden}
	r.launch(m, "arrange", dim{X: 3 * hidden / 16, Y: kernels.Directions}, block, r.workspace, op.Weight, transposed)
	// A block fills a multiprocessor, and takes as long for one slot as for eight.
	g.weight, grid.X = r.workspace, min(grid.X, max(r.card.Multiprocessors/kernels.Directions, 1))
	r.launchSharing(sharedBytes, m, kernel, grid, block, g)
}

// maxTensorHidden is the widest state whose operands fit in static shared memory.
const maxTensorHidden = 480

// tensorGRU keeps as many of the weights on the multiprocessor as the card has room for.
func tensorGRU(hidden, capability int) (m module, sharedBytes int) {
	const (
		registerFile, mostRegisters = 64 << 10, 255
		otherRegisters              = 72 // that a thread needs besides its weights
	)
	room := 99 << 10
	switch capability {
	case 80, 87:
		room = 163 << 10
	case 90, 100, 103:
		room = 227 << 10
	}
	threads, squares, operandBytes := 2*hidden, 3*hidden/16, 2*8*2*(3*hidden+32)
	registers := min(registerFile/(ceilDiv(threads, 4*warpSize)*4*warpSize), mostRegisters) &^ 7
	held := min(max(registers-otherRegisters, 0)/4, squares)
	cached := min((room-operandBytes)/(16*threads), squares-held)
	return module{"gru_tensor.cu", fmt.Sprintf("T=bf16 HIDDEN=%d HELD=%d CACHED=%d", hidden, held, cached)}, cached * 16 * threads
}
