// Package train runs jobs that can step, save and restore, so that any of them survives an
// interruption. [Descent] is one such job: AdamW on packed batches, keeping the best epoch.
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/medley/medley/data/output"
	"github.com/medley/medley/progress"
)

// Job is work that goes a step at a time. A job that is saved and restored between any two steps
// must end exactly as one that is not.
type Job interface {
	// Step does the next piece. If the context ends it, the piece must be left undone.
	Step(ctx context.Context) (done bool, err error)
	Save(w io.Writer) error
	Restore(path string) error
}

// Checkpoints say where and how often a job is saved. The zero value never saves.
type Checkpoints struct {
	Path   string
	Every  time.Duration // 0 is two minutes
	Resume bool          // go on from the file at Path, if there is one
}

// Check refuses to start afresh where that would overwrite an unfinished job.
func (c Checkpoints) Check() error {
	if _, err := os.Stat(c.Path); err == nil && !c.Resume {
		return fmt.Errorf("%s holds an unfinished run: resume it, or delete it to start again", c.Path)
	}
	return nil
}

// Run steps a job to its end. When the context ends first, it saves the job and says so.
// A job with a method Team() kernels.Team runs in step with the team's other ranks.
func Run(ctx context.Context, job Job, c Checkpoints, report progress.Reporter) error {
	if err := c.Check(); err != nil {
		return err
	}
	if _, err := os.Stat(c.Path); !errors.Is(err, fs.ErrNotExist) {
		if err := job.Restore(c.Path); err != nil {
			return err
		}
	}
	c.Every = cmp.Or(c.Every, 2*time.Minute)
	if shared, ok := job.(sharedJob); ok && shared.Team().Size() > 1 {
		return runTogether(ctx, shared, c, report)
	}
	for saved := time.Now(); ; {
		done, err := job.Step(ctx)
		if ctx.Err() != nil && !done && (err == nil || errors.Is(err, context.Cause(ctx))) {
			return c.stop(job, context.Cause(ctx))
		} else if done || err != nil {
			return err
		}
		saved = c.saveIfDue(job, saved, report)
	}
}

// saveIfDue returns the time of the last attempt.
func (c Checkpoints) saveIfDue(job Job, saved time.Time, report progress.Reporter) time.Time {
	if c.Path == "" || time.Since(saved) < c.Every {
		return saved
	}
	if err := output.WriteFile(c.Path, job.Save); err != nil {
		report.Notef("going on without a new checkpoint: %v", err) // the result may still fit
	}
	return time.Now()
}

// stop saves a job that cannot go on, and returns the cause with the outcome.
func (c Checkpoints) stop(job Job, cause error) error {
	if c.Path == "" {
		return cause
	}
	if err := output.WriteFile(c.Path, job.Save); err != nil {
		return fmt.Errorf("%w, and saving a checkpoint failed: %w", cause, err)
	}
	return fmt.Errorf("%w; the run is saved in %s and can be resumed", cause, c.Path)
}
