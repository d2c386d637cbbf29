// Package train runs jobs that can step, save and restore, so that any of them survives an
// interruption. [Descent] is one such job: AdamW on packed batches, keeping the best epoch.
package train

import (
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
func Run(ctx context.Context, job Job, c Checkpoints, report progress.Reporter) error {
	if err := c.Check(); err != nil {
		return err
	}
	if _, err := os.Stat(c.Path); !errors.Is(err, fs.ErrNotExist) {
		if err := job.Restore(c.Path); err != nil {
			return err
		}
	}
	if c.Every == 0 {
		c.Every = 2 * time.Minute
	}
	for saved := time.Now(); ; {
		done, err := job.Step(ctx)
		stopped := ctx.Err() != nil && (err == nil || errors.Is(err, context.Cause(ctx)))
		if done || err != nil && !stopped {
			return err
		}
		if c.Path != "" && (stopped || time.Since(saved) >= c.Every) {
			if err := output.WriteFile(c.Path, job.Save); err != nil && stopped {
				return fmt.Errorf("%w, and saving a checkpoint failed: %w", context.Cause(ctx), err)
			} else if err != nil {
				report.Notef("going on without a new checkpoint: %v", err) // the result may still fit
			}
			saved = time.Now()
		}
		if stopped && c.Path != "" {
			return fmt.Errorf("%w; the run is saved in %s and can be resumed", context.Cause(ctx), c.Path)
		} else if stopped {
			return context.Cause(ctx)
		}
	}
}
