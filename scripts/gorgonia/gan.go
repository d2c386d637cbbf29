package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	g "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// The sizes of scripts/peers/small_models.py.
const batch, features, latent, hidden, classes, components = 60, 140, 64, 256, 5, 20

// player is the generator or the critic, with a graph of its own.
type player struct {
	graph   *g.ExprGraph
	machine g.VM
	trained g.Nodes
	solver  g.Solver
}

func (p *player) matrix(value *tensor.Dense) *g.Node {
	name := fmt.Sprint("m", len(p.graph.AllNodes()))
	return g.NewMatrix(p.graph, tensor.Float32, g.WithShape(value.Shape()...), g.WithValue(value), g.WithName(name))
}

func (p *player) matrices(values []*tensor.Dense) (nodes g.Nodes) {
	for _, value := range values {
		nodes = append(nodes, p.matrix(value))
	}
	return nodes
}

func (p *player) minimize(loss *g.Node, trained g.Nodes) {
	if _, err := g.Grad(loss, trained...); err != nil {
		panic(err)
	}
	p.trained, p.machine, p.solver = trained, g.NewTapeMachine(p.graph, g.BindDualValues(trained...)), g.NewAdamSolver(g.WithLearnRate(1e-3))
}

func (p *player) step() error {
	defer p.machine.Reset()
	return cmp.Or(p.machine.RunAll(), p.solver.Step(g.NodesToValueGrads(p.trained)))
}

// layers returns a weight and a bias for each pair of widths.
func layers(widths ...int) (values []*tensor.Dense) {
	for i := 1; i < len(widths); i++ {
		weight, _ := normal(widths[i-1], widths[i]).MulScalar(float32(0.05), true)
		values = append(values, weight, tensor.New(tensor.WithShape(1, widths[i]), tensor.Of(tensor.Float32)))
	}
	return values
}

func perceptron(x, hot *g.Node, layers g.Nodes) *g.Node {
	x = g.Must(g.Concat(1, x, hot))
	for i := 0; i < len(layers); i += 2 {
		if i > 0 {
			x = g.Must(g.LeakyRelu(x, 0.2))
		}
		x = g.Must(g.BroadcastAdd(g.Must(g.Mul(x, layers[i])), layers[i+1], nil, []byte{0}))
	}
	return x
}

func meanSoftplus(x *g.Node) *g.Node { return g.Must(g.Mean(g.Must(g.Softplus(x)))) }

type gan struct {
	generator, critic  player
	picks, noise, fake *tensor.Dense
	generated          g.Value
}

func newGAN() *gan {
	n := &gan{generator: player{graph: g.NewGraph()}, critic: player{graph: g.NewGraph()},
		picks: normal(batch, classes*components), noise: normal(batch, latent), fake: normal(batch, features)}
	hot, judge := tensor.New(tensor.WithShape(batch, classes), tensor.Of(tensor.Float32)), layers(features+classes, hidden, hidden, 1)
	for row := range batch {
		hot.Float32s()[row*classes+row%classes] = 1
	}

	p := &n.generator
	means, spreads := p.matrix(normal(classes*components, latent)), p.matrix(normal(classes*components, latent))
	picks, class, own := p.matrix(n.picks), p.matrix(hot), p.matrices(layers(latent+classes, hidden, hidden, features))
	z := g.Must(g.Add(g.Must(g.Mul(picks, means)), g.Must(g.HadamardProd(g.Must(g.Mul(picks, spreads)), p.matrix(n.noise)))))
	fake := perceptron(z, class, own)
	g.Read(fake, &n.generated)
	collapse := g.Must(g.Mean(g.Must(g.Square(g.Must(g.Sub(g.NewConstant(float32(1)), spreads))))))
	p.minimize(g.Must(g.Add(meanSoftplus(g.Must(g.Neg(perceptron(fake, class, p.matrices(judge))))), collapse)), append(own, means, spreads))

	p = &n.critic
	class, own = p.matrix(hot), p.matrices(judge)
	onReal, onFake := perceptron(p.matrix(normal(batch, features)), class, own), perceptron(p.matrix(n.fake), class, own)
	p.minimize(g.Must(g.Add(meanSoftplus(g.Must(g.Neg(onReal))), meanSoftplus(onFake))), own)
	return n
}

// step trains the generator first, so that its one forward pass serves both players.
func (n *gan) step() error {
	n.picks.Zero()
	for row := range batch {
		n.picks.Float32s()[(row*classes+row%classes)*components+rand.IntN(components)] = 1
	}
	copy(n.noise.Float32s(), normal(batch, latent).Float32s())
	if err := n.generator.step(); err != nil {
		return err
	}
	copy(n.fake.Float32s(), n.generated.Data().([]float32))
	return n.critic.step()
}
