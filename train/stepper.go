package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn"
)

// Objective is a model's side of gradient descent over packed sequences.
// Ports holds the inputs that Loss declares and Fill writes.
type Objective[Example, Ports any] interface {
	Parameters() *engine.Parameters
	Tokens(example Example) int
	Loss(g *engine.Graph, bucket engine.Bucket) (engine.Tensor, Ports)
	Fill(run *engine.Run, ports Ports, batch []Example)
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

type stepPorts[Ports any] struct {
	model            Ports
	rate, loss, norm engine.Tensor
}

type inFlight struct {
	run        *engine.Run
	loss, norm engine.Tensor
	tokens     int
}

// Stepper launches training steps. The host runs a few steps ahead of the device, so it waits only
// when the device has a full queue, and outcomes arrive that many steps late.
type Stepper[Example, Ports any] struct {
	objective Objective[Example, Ports]
	optimizer *AdamW
	steps     *engine.Steps[engine.Bucket, stepPorts[Ports]]
	seed      uint64
	finished  func(Outcome)
	queue     []inFlight
}

// NewStepper returns a stepper that passes each step's outcome, in order, to finished.
func NewStepper[Example, Ports any](objective Objective[Example, Ports], adam kernels.AdamSettings, seed uint64, finished func(Outcome)) (*Stepper[Example, Ports], error) {
	set := objective.Parameters()
	optimizer, err := NewAdamW(set, adam)
	if err != nil {
		return nil, err
	}
	steps := engine.NewSteps(set.Device(), engine.Training, func(g *engine.Graph, bucket engine.Bucket) stepPorts[Ports] {
		loss, ports := objective.Loss(g, bucket)
		rate := g.Input(engine.Scalar(kernels.F32))
		return stepPorts[Ports]{ports, rate, g.Output(loss), g.Output(optimizer.Minimize(g, rate, loss))}
	})
	return &Stepper[Example, Ports]{objective, optimizer, steps, seed, finished, make([]inFlight, 0, set.Device().Info().Queue)}, nil
}

// Step launches one update. Its index chooses the dropout.
func (s *Stepper[Example, Ports]) Step(index int, rate float64, batch []Example) error {
	if err := s.settle(cap(s.queue) - 1); err != nil {
		return err
	}
	bucket, tokens := nn.BucketFor(len(batch), func(i int) int { return s.objective.Tokens(batch[i]) })
	step, ports, err := s.steps.For(bucket)
	if err != nil {
		return err
	}
	run, err := step.Launch(func(run *engine.Run) {
		run.Seed(s.seed, index)
		run.Floats(ports.rate)[0] = float32(rate)
		s.objective.Fill(run, ports.model, batch)
	})
	if engine.IsOutOfMemory(err) {
		return fmt.Errorf("a batch of %d sequences and %d tokens does not fit, so lower the batch size: %w", len(batch), tokens, err)
	} else if err != nil {
		return err
	}
	s.queue = append(s.queue, inFlight{run, ports.loss, ports.norm, tokens})
	return nil
}

// Drain waits for every step launched so far.
func (s *Stepper[Example, Ports]) Drain() error { return s.settle(0) }

func (s *Stepper[Example, Ports]) settle(keep int) error {
	for len(s.queue) > keep {
		oldest := s.queue[0]
		s.queue = slices.Delete(s.queue, 0, 1)
		err := oldest.run.Wait()
		outcome := Outcome{oldest.run.Floats(oldest.loss)[0], oldest.run.Floats(oldest.norm)[0], oldest.tokens}
		if oldest.run.Release(); err != nil {
			return err
		}
		s.finished(outcome)
	}
	return nil
}

// Free releases the optimiser and the memory of the steps.
func (s *Stepper[Example, Ports]) Free() {
	for _, pending := range s.queue {
		pending.run.Release()
	}
	s.queue = s.queue[:0]
	s.steps.Free()
	s.optimizer.Free()
	s.objective.Parameters().Device().Trim()
}
