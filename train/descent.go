package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/progress"
)

// maxBadRun is how many steps in a row may have a gradient that is not finite.
const maxBadRun = 10

// ErrDiverged ends a descent whose gradients stay infinite or NaN.
var ErrDiverged = errors.New("training diverged")

// ErrNotFinite means that weights give no answer. From [Plan.Score] it spoils that epoch only.
// Together with [ErrDiverged] it means that no good weights are left.
var ErrNotFinite = errors.New("the model's output is not finite, so its weights are of no use")

// Plan is everything that a [Descent] needs.
type Plan[Example any] struct {
	Settings
	Objective Objective[Example]
	Examples  []Example
	// Score rates the current weights on held-out data, higher being better. Of epochs that tie,
	// the last is kept. Without a name, scores are not shown.
	Score     func(ctx context.Context) (float64, error)
	ScoreName string
	// Identity names the data and the starting weights. A checkpoint with another one is refused.
	Identity string
	Report   progress.Reporter
}

// Epoch is the record of one finished pass over the examples.
type Epoch struct {
	Loss  float64 `json:"loss"`
	Score float64 `json:"score"`
}

// History is how far a descent has come.
type History struct {
	Steps   int     `json:"steps"`
	Skipped int     `json:"skipped"` // steps whose gradient was not finite
	Epochs  []Epoch `json:"epochs"`
	Best    int     `json:"best"` // the epoch whose weights are kept, from 1; 0 if there is none yet
}

// state is all of a descent that is not on the device.
type state struct {
	History
	Batch   int     `json:"batch"` // the next one of the current epoch
	BadRun  int     `json:"bad_run"`
	LossSum float64 `json:"loss_sum"` // over the current epoch's good steps
	Losses  int     `json:"losses"`
	Shown   float64 `json:"shown_loss"` // smoothed
}

// Descent is a [Job] that trains for some epochs, and ends with the weights of the best one.
type Descent[Example any] struct {
	plan    Plan[Example]
	set     *engine.Parameters
	stepper *Stepper[Example]
	best    *engine.Array
	steps   int // in all epochs
	state   state

	batches [][]Example // of the current epoch
	update  progress.Update
}

// NewDescent allocates the optimiser. Free releases it.
func NewDescent[Example any](plan Plan[Example]) (_ *Descent[Example], err error) {
	d := &Descent[Example]{plan: plan, set: plan.Objective.Parameters()}
	for epoch := range plan.Epochs {
		d.steps += len(d.batchesOf(epoch))
	}
	d.update = progress.Update{Stage: "training", Unit: "steps", Total: int64(d.steps)}
	if d.best, err = d.set.NewFlat(); err != nil {
		return nil, fmt.Errorf("making room for the best weights: %w", err)
	}
	if d.stepper, err = NewStepper(plan.Objective, DefaultAdam(), plan.Seed, d.record); err != nil {
		d.best.Free()
		return nil, err
	}
	return d, nil
}

// Free releases all but the weights.
func (d *Descent[Example]) Free() {
	d.stepper.Free()
	d.best.Free()
}

// History returns the record so far.
func (d *Descent[Example]) History() History { return d.state.History }

// Team returns the ranks that share each batch.
func (d *Descent[Example]) Team() kernels.Team { return d.stepper.team }

// Fingerprint tells this descent, as far as it has come, from any other.
func (d *Descent[Example]) Fingerprint() string {
	return fmt.Sprint(d.plan.Identity, d.plan.Settings, d.state.Steps, len(d.state.Epochs))
}

func (d *Descent[Example]) batchesOf(epoch int) [][]Example {
	return Batches(d.plan.Settings, epoch, d.plan.Examples, d.plan.Objective.Tokens)
}

// Step implements [Job]: it launches one batch, or closes an epoch.
// After [ErrDiverged], the weights are the best epoch's, or else those of the last good step.
func (d *Descent[Example]) Step(ctx context.Context) (done bool, err error) {
	s := &d.state
	switch ended := len(s.Epochs) == d.plan.Epochs; {
	case s.BadRun >= maxBadRun:
		return true, d.diverge(ctx, fmt.Sprintf("the gradient was not finite for %d steps in a row", s.BadRun))
	case ended && s.Best == 0:
		return true, d.diverge(ctx, "no epoch ended well")
	case ended:
		return true, d.set.Copy(d.set.Values, d.best)
	}
	if d.batches == nil {
		d.batches = d.batchesOf(len(s.Epochs))
	}
	if s.Batch >= len(d.batches) {
		return false, d.closeEpoch(ctx)
	}
	if err := d.stepper.Step(s.Steps, d.plan.rate(s.Steps, d.steps), d.batches[s.Batch]); err != nil {
		return false, err
	}
	s.Steps++
	s.Batch++
	return false, nil
}

func (d *Descent[Example]) record(outcome Outcome) {
	s, loss := &d.state, float64(outcome.Loss)
	d.update.Done++
	d.update.Tokens += int64(outcome.Tokens)
	if outcome.Finite() {
		const smoothing = 0.05
		s.BadRun, s.LossSum, s.Losses = 0, s.LossSum+loss, s.Losses+1
		s.Shown = cmp.Or(s.Shown, loss)*(1-smoothing) + loss*smoothing
	} else {
		s.BadRun++
		s.Skipped++
		d.plan.Report.Notef("skipped step %d: its gradient is not finite", d.update.Done)
	}
	d.update.Loss = s.Shown
	d.plan.Report.Update(d.update)
}

func (d *Descent[Example]) closeEpoch(ctx context.Context) (err error) {
	s := &d.state
	if err := d.stepper.Drain(); err != nil || s.BadRun >= maxBadRun {
		return err
	}
	epoch := Epoch{Loss: s.LossSum / float64(max(s.Losses, 1))}
	note := fmt.Sprintf("epoch %d of %d: loss %.4f", len(s.Epochs)+1, d.plan.Epochs, epoch.Loss)
	epoch.Score, err = d.plan.Score(ctx)
	spoilt := errors.Is(err, ErrNotFinite) || s.Losses == 0
	switch {
	case spoilt:
		note = fmt.Sprintf("epoch %d of %d: not finite", len(s.Epochs)+1, d.plan.Epochs)
	case err != nil:
		return err
	case d.plan.ScoreName != "":
		note += fmt.Sprintf(", %s %.4f", d.plan.ScoreName, epoch.Score)
		scored := d.update
		scored.ScoreName, scored.Score = d.plan.ScoreName, epoch.Score
		d.plan.Report.Update(scored)
	}
	if !spoilt && (s.Best == 0 || epoch.Score >= s.Epochs[s.Best-1].Score) {
		if err := d.set.Copy(d.best, d.set.Values); err != nil {
			return err
		}
		s.Best = len(s.Epochs) + 1
	}
	s.Epochs, s.Batch, s.LossSum, s.Losses, d.batches = append(s.Epochs, epoch), 0, 0, 0, nil
	d.plan.Report.Notef("%s", note)
	return nil
}

func (d *Descent[Example]) diverge(ctx context.Context, how string) error {
	if err := d.stepper.Drain(); err != nil {
		return err
	}
	diverged := fmt.Errorf("%w: %s, so try a lower learning rate", ErrDiverged, how)
	if d.state.Best > 0 {
		return cmp.Or(d.set.Copy(d.set.Values, d.best), diverged)
	}
	_, err := d.plan.Score(ctx)
	if errors.Is(err, ErrNotFinite) {
		return fmt.Errorf("%w; %w", diverged, ErrNotFinite)
	}
	return cmp.Or(err, diverged)
}
