package medley

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/medley/medley/data/output"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/ranks"
	"github.com/medley/medley/internal/team"
	"github.com/medley/medley/progress"
)

// sharedTasks can train on several ranks.
var sharedTasks = []string{"ner", "relation"}

// lastWords is the time that a rank gets to save a checkpoint after another is lost. One that waits
// for the lost rank inside MPI or NCCL never comes back, and is then left behind.
const lastWords = 15 * time.Second

// together is a rank's part in a job of several.
type together struct {
	*team.Team
	leave func() error
}

func (j *trainingJob) runTogether(ctx context.Context, t task, place ranks.Place) error {
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	j.Report.Notef("this is %v", place)
	if place.Rank > 0 {
		j.Report = progress.Reporter{}
	}
	met, err := team.Meet(ctx, place.Rank, place.Size, cmp.Or(os.Getenv("MASTER_ADDR"), name), output.WorkPath(j.Out, "meeting"))
	if err != nil {
		return err
	}
	defer met.Close()
	j.together = &together{Team: met}
	ended := make(chan error, 1)
	go func() { ended <- j.run(ctx, t) }()
	select {
	case err := <-ended:
		return err
	case <-met.Lost():
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(lastWords):
	}
	if _, err := os.Stat(j.checkpoints.Path); err == nil {
		return fmt.Errorf("%w; the run can be resumed from %s", met.Err(), j.checkpoints.Path)
	}
	return met.Err()
}

// joining returns a function like open, whose device has joined the other ranks' own.
func (t *together) joining(open func() (*engine.Device, error)) func() (*engine.Device, error) {
	return sync.OnceValues(func() (*engine.Device, error) {
		device, err := open()
		if err != nil {
			return nil, err
		}
		kinds, err := t.Gather(fmt.Sprintf("%s in %v", device.Kind(), device.Info().Compute))
		for rank, kind := range kinds {
			if kind != kinds[0] {
				return nil, fmt.Errorf("rank 0 has %s, and rank %d has %s: give all the same --device and --precision", kinds[0], rank, kind)
			}
		}
		if err == nil {
			t.leave, err = device.Join(t.Team)
		}
		return device, err
	})
}

// finish has rank 0 save the model while the others wait, as a launcher kills all when one ends.
func (t *together) finish(outcome error, save func() error) error {
	failure := ""
	if t.Rank() == 0 {
		if outcome = save(); outcome != nil {
			failure = outcome.Error()
		}
	}
	failures, err := t.Gather(failure)
	if err == nil && failures[0] != "" {
		err = errors.New(failures[0])
	}
	if err := cmp.Or(outcome, err); err != nil {
		return err
	}
	return t.leave()
}
