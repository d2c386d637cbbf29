package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// Objective is a model's side of gradient descent over packed sequences.
type Objective[Example any] interface {
	Parameters() *engine.Parameters
	Tokens(example Example) int
	Bucket(batch []Example) engine.Bucket
	// Losses describes a step, which minimises their sum.
	Losses(g *engine.Graph, bucket engine.Bucket) ([]engine.Tensor, Fill[Example])
}

// Fill writes this rank's part of a batch, which may be empty, into a step's inputs.
type Fill[Example any] func(run *engine.Run, part []Example, step Step[Example])

// Step is what all ranks know of a training step. In inference it is zero.
type Step[Example any] struct {
	// Whole is every rank's part. A loss is weighted as a share of the whole batch's mean.
	Whole []Example
	// Any random choice must follow from the key, which is different at each step, and from a token's
	// place in the whole batch.
	Key        uint32
	FirstToken int
}

// DefaultAdam returns the settings that BERT was published with, and PyTorch's epsilon.
func DefaultAdam() kernels.AdamSettings {
	return kernels.AdamSettings{Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, Decay: 0.01, MaxNorm: 1}
}

// AdamW is the optimiser's state for one set of parameters.
type AdamW struct {
	set                   *engine.Parameters
	settings              kernels.AdamSettings
	mean, variance, steps *engine.Array
}

// NewAdamW gives the set its gradients, which makes it trainable until Free.
func NewAdamW(set *engine.Parameters, settings kernels.AdamSettings) (_ *AdamW, err error) {
	o := &AdamW{set: set, settings: settings}
	for _, flat := range []**engine.Array{&set.Gradients, &o.mean, &o.variance} {
		if err == nil {
			*flat, err = set.NewFlat()
		}
	}
	if err == nil {
		o.steps, err = set.Device().NewArray(kernels.I32, 1, 1)
	}
	if err != nil {
		o.Free()
		return nil, fmt.Errorf("making room for the optimiser: %w", err)
	}
	return o, nil
}

// Minimize appends a backward pass and an update to the step, and returns the gradient's norm.
// If that is zero or not finite, the update does nothing.
func (o *AdamW) Minimize(g *engine.Graph, rate engine.Tensor, losses ...engine.Tensor) engine.Tensor {
	g.Backward(o.set, losses...)
	g.SumGradients(o.set, losses...)
	op := kernels.AdamW{
		Weights: o.set.Values.Tensor, Gradients: o.set.Gradients.Tensor, Mean: o.mean.Tensor, Variance: o.variance.Tensor,
		Steps: o.steps.Tensor, Rate: rate.Tensor, Norm: g.Temporary(engine.Scalar(kernels.F32)),
		Decayed: o.set.Decayed, AdamSettings: o.settings,
	}
	if o.set.Rounded != nil {
		op.Rounded = o.set.Rounded.Tensor
	}
	engine.Emit(g, kernels.Recorder.AdamW, op)
	return engine.Tensor{Tensor: op.Norm}
}

// Free releases the state and the gradients.
func (o *AdamW) Free() {
	for _, a := range []*engine.Array{o.set.Gradients, o.mean, o.variance, o.steps} {
		a.Free()
	}
	o.set.Gradients = nil
}

// Outcome is what a finished step reports.
type Outcome struct {
	Loss, Norm float32
	Tokens     int
}

// Finite reports whether the step's gradient was. If not, the weights did not change.
func (o Outcome) Finite() bool {
	return !math.IsNaN(float64(o.Norm)) && !math.IsInf(float64(o.Norm), 0)
}

type ports[Example any] struct {
	fill       Fill[Example]
	rate, norm engine.Tensor
	losses     []engine.Tensor
}

type inFlight[Example any] struct {
	*ports[Example]
	run    *engine.Run
	tokens int
}

// Stepper launches training steps. The host runs a few steps ahead of the device, so it waits only
// when the device has a full queue, and outcomes arrive that many steps late.
type Stepper[Example any] struct {
	objective Objective[Example]
	optimizer *AdamW
	steps     *engine.Steps[engine.Bucket, *ports[Example]]
	seed      uint64
	finished  func(Outcome)
	queue     []inFlight[Example]
	team      kernels.Team
}

// NewStepper returns a stepper that passes each step's outcome, in order, to finished.
func NewStepper[Example any](objective Objective[Example], adam kernels.AdamSettings, seed uint64, finished func(Outcome)) (*Stepper[Example], error) {
	set := objective.Parameters()
	optimizer, err := NewAdamW(set, adam)
	if err != nil {
		return nil, err
	}
	steps := engine.NewSteps(set.Device(), engine.Training, func(g *engine.Graph, bucket engine.Bucket) *ports[Example] {
		p := &ports[Example]{rate: g.Input(engine.Scalar(kernels.F32))}
		p.losses, p.fill = objective.Losses(g, bucket)
		for _, loss := range p.losses {
			g.Output(loss)
		}
		p.norm = g.Output(optimizer.Minimize(g, p.rate, p.losses...))
		return p
	})
	return &Stepper[Example]{objective, optimizer, steps, seed, finished, make([]inFlight[Example], 0, set.Device().Info().Queue), set.Device().Team()}, nil
}

// Step launches one update, with this rank's part of the batch. Its index chooses the dropout.
func (s *Stepper[Example]) Step(index int, rate float64, batch []Example) error {
	if err := s.settle(cap(s.queue) - 1); err != nil {
		return err
	}
	from, to := partOf(batch, s.objective.Tokens, s.team.Rank(), s.team.Size())
	part, firstToken, tokens := batch[from:to], Sum(batch[:from], s.objective.Tokens), Sum(batch, s.objective.Tokens)
	step, ports, err := s.steps.For(s.objective.Bucket(part))
	if err != nil {
		return err
	}
	run, err := step.Launch(func(run *engine.Run) {
		run.Seed(s.seed, index)
		run.StartAt(firstToken, from)
		run.Floats(ports.rate)[0] = float32(rate)
		ports.fill(run, part, Step[Example]{batch, kernels.RowKey([2]uint32{uint32(s.seed), uint32(s.seed >> 32)}, 1, uint32(index)), firstToken})
	})
	if engine.IsOutOfMemory(err) {
		return fmt.Errorf("a batch of %d sequences and %d tokens does not fit, so lower the batch size: %w", len(part), Sum(part, s.objective.Tokens), err)
	} else if err != nil {
		return err
	}
	s.queue = append(s.queue, inFlight[Example]{ports, run, tokens})
	return nil
}

// Drain waits for every step launched so far.
func (s *Stepper[Example]) Drain() error { return s.settle(0) }

func (s *Stepper[Example]) settle(keep int) error {
	for len(s.queue) > keep {
		oldest := s.queue[0]
		s.queue = slices.Delete(s.queue, 0, 1)
		err := oldest.run.Wait()
		outcome := Outcome{Norm: oldest.run.Floats(oldest.norm)[0], Tokens: oldest.tokens}
		for _, loss := range oldest.losses {
			outcome.Loss += oldest.run.Floats(loss)[0]
		}
		if oldest.run.Release(); err != nil {
			return err
		}
		s.finished(outcome)
	}
	return nil
}

// Free releases the optimiser and the memory of the steps.
func (s *Stepper[Example]) Free() {
	for _, pending := range s.queue {
		pending.run.Release()
	}
	s.queue = s.queue[:0]
	s.steps.Free()
	s.optimizer.Free()
	s.objective.Parameters().Device().Trim()
}
