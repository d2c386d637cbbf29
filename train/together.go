package train

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/progress"
)

// sharedJob is a job of which every rank has an equal copy.
type sharedJob interface {
	Job
	Team() kernels.Team
	// Fingerprint is equal on ranks that are about to do the same work.
	Fingerprint() string
}

// runTogether asks before each step whether any rank wants to stop, since signals reach them at
// different moments. Only rank 0 writes checkpoints.
func runTogether(ctx context.Context, job sharedJob, c Checkpoints, report progress.Reporter) error {
	team := job.Team()
	prints, err := team.Gather(job.Fingerprint())
	if err != nil {
		return err
	}
	if other := slices.IndexFunc(prints, func(other string) bool { return other != prints[0] }); other > 0 {
		return fmt.Errorf("ranks 0 and %d differ in their data, base model, settings or checkpoint", other)
	}
	if team.Rank() > 0 {
		c.Path = ""
	}
	// The first checkpoint is due at once: a rank that is lost within a step leaves no chance of another.
	var saved time.Time
	for steady := context.WithoutCancel(ctx); ; {
		saved = c.saveIfDue(job, saved, report)
		wish := ""
		if ctx.Err() != nil {
			wish = context.Cause(ctx).Error()
		}
		wishes, err := team.Gather(wish)
		if stopper := slices.IndexFunc(wishes, func(wish string) bool { return wish != "" }); stopper >= 0 {
			err = context.Cause(ctx)
			if err == nil {
				err = errors.New(wishes[stopper])
			}
		}
		if err != nil {
			err = c.stop(job, err)
			_, _ = team.Gather("") // a launcher kills all ranks when the first one ends
			return err
		}
		if done, err := job.Step(steady); done || err != nil {
			return err
		}
	}
}
