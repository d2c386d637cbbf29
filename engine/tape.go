package engine

import (
	"fmt"
	"slices"

	"github.com/medley/medley/kernels"
)

// tape lists what a step has computed from trainable parameters, in order.
type tape struct {
	nodes   []*node
	leaves  map[*Parameter]*node
	pending []contribution // made by the running rule, to be added when it returns
}

type node struct {
	op     string
	inputs []*node
	rule   func(gradient kernels.Tensor)
	shape  kernels.Tensor // of the gradient; for a parameter, its very memory

	// The state of one backward pass.
	wanted   bool
	gradient kernels.Tensor
	borrowed bool // the gradient is also something else, and must not be added to in place
}

type contribution struct {
	to     *node
	amount kernels.Tensor
}

func (t *tape) leaf(p *Parameter) *node {
	if t.leaves[p] == nil {
		t.leaves[p] = &node{shape: p.In(p.set.Gradients)}
	}
	return t.leaves[p]
}

// Result returns a new tensor, shaped as like, that the named operation computes from the inputs.
// If a gradient reaches it and it has no [Graph.Rule], the recording fails.
func (g *Graph) Result(op string, like kernels.Tensor, inputs ...Tensor) Tensor {
	result := Tensor{Tensor: g.Temporary(like)}
	n := &node{op: op, shape: Shape(like, like.Cols, g.compute)}
	for _, input := range inputs {
		if input.Tracked() {
			n.inputs = append(n.inputs, input.node)
		}
	}
	if n.inputs != nil {
		result.node = n
		g.nodes = append(g.nodes, n)
	}
	return result
}

// Rule says how a result's gradient becomes those of its inputs. The rule hands them on through
// [Graph.Gradient], [Graph.GradientSum] or [Graph.Pass]. A loss's rule gets no gradient.
func (g *Graph) Rule(result Tensor, rule func(gradient kernels.Tensor)) {
	if result.Tracked() {
		result.node.rule = rule
	}
}

// Gradient returns a tensor that the running rule must fill with its share of t's gradient, or the
// zero tensor if that gradient is not wanted.
func (g *Graph) Gradient(t Tensor) kernels.Tensor {
	n := t.node
	switch {
	case n == nil || !n.wanted:
		return kernels.Tensor{}
	case n.gradient.Present():
		share := g.Temporary(n.shape)
		g.pending = append(g.pending, contribution{n, share})
		return share
	case n.shape.Present():
		n.gradient = n.shape
	default:
		n.gradient = g.Temporary(n.shape)
	}
	return n.gradient
}

// GradientSum is Gradient for an operation that can add to its output: it must if add is true.
func (g *Graph) GradientSum(t Tensor) (gradient kernels.Tensor, add bool) {
	if n := t.node; n != nil && n.gradient.Present() && !n.borrowed {
		return n.gradient, true
	}
	return g.Gradient(t), false
}

// Pass hands on a tensor that is already computed as the running rule's share of t's gradient.
func (g *Graph) Pass(t Tensor, share kernels.Tensor) {
	if t.node != nil && t.node.wanted {
		g.pending = append(g.pending, contribution{t.node, share})
	}
}

// Backward appends the operations that set the gradients of a set of parameters to those of the
// sum of the losses. Every parameter must get one. A step may hold several backward passes.
func (g *Graph) Backward(set *Parameters, losses ...Tensor) {
	for p, n := range g.leaves {
		n.wanted, n.gradient = p.set == set, kernels.Tensor{}
	}
	for _, n := range g.nodes {
		n.wanted = slices.ContainsFunc(n.inputs, func(input *node) bool { return input.wanted })
		n.gradient, n.borrowed = kernels.Tensor{}, false
	}
	for _, n := range slices.Backward(g.nodes) {
		isLoss := slices.ContainsFunc(losses, func(loss Tensor) bool { return loss.node == n })
		if !n.wanted || !isLoss && !n.gradient.Present() {
			continue
		}
		if n.rule == nil {
			g.Fail(fmt.Errorf("%s has no gradient rule", n.op))
			return
		}
		n.rule(n.gradient)
		for _, c := range g.pending {
			g.accumulate(c.to, c.amount)
		}
		g.pending = nil
	}
	for _, p := range set.list {
		if n := g.leaves[p]; n == nil || !n.gradient.Present() {
			g.Fail(fmt.Errorf("parameter %s gets no gradient", p.Name))
		}
	}
}

func (g *Graph) accumulate(n *node, amount kernels.Tensor) {
	switch {
	case n.gradient.Present():
		sum := n.gradient
		if n.borrowed {
			sum = g.Temporary(n.shape)
		}
		if amount.DType != sum.DType {
			amount = g.convert(g.Temporary(sum), amount)
		}
		Emit(g, kernels.Recorder.Add, kernels.Add{Out: sum, A: n.gradient, B: amount})
		n.gradient, n.borrowed = sum, false
	case n.shape.Present():
		n.gradient = g.convert(n.shape, amount)
	default:
		n.gradient, n.borrowed = amount, true
	}
}

func (g *Graph) convert(out, x kernels.Tensor) kernels.Tensor {
	Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: out, X: x})
	return out
}
