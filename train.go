package medley

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/output"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/train"
)

// trainingJob is what a task's train function works from.
type trainingJob struct {
	TrainOptions
	data, dev   []input.File
	device      func() (*engine.Device, error)
	checkpoints train.Checkpoints
	folder      *output.Folder
}

// Train trains a model and writes its folder, which appears whole or not at all.
// It replaces an earlier model there, but nothing else.
func Train(ctx context.Context, options TrainOptions) (err error) {
	t, known := tasks[options.Task]
	switch {
	case !known:
		return UsageError{fmt.Errorf("unknown task %q: use one of %v", options.Task, Tasks())}
	case len(options.Data) == 0 || options.Out == "":
		return UsageError{errors.New("training needs data, and a folder for the model")}
	}
	job := &trainingJob{TrainOptions: options}
	if job.data, err = input.Expand(options.Data); err == nil && len(options.Dev) > 0 {
		job.dev, err = input.Expand(options.Dev)
	}
	if err != nil {
		return err
	}
	if job.folder, err = output.NewFolder(options.Out, t.files); err != nil {
		return err
	}
	defer job.folder.Close()
	job.checkpoints = train.Checkpoints{Path: job.folder.Work("checkpoint.safetensors"), Every: options.CheckpointEvery, Resume: options.Resume}
	if err := job.checkpoints.Check(); err != nil {
		return err
	}
	job.device = options.openDevice()
	defer func() {
		if device, deviceErr := job.device(); deviceErr == nil {
			err = cmp.Or(err, device.Close())
		}
	}()
	return t.train(ctx, job)
}

// finish saves the model that a run ended with. A diverged run's stays in the work space.
func (j *trainingJob) finish(outcome error, save func(dir string) error) error {
	if outcome == nil {
		return j.folder.Commit(save)
	}
	draft, err := j.folder.Draft(save)
	if err != nil {
		return fmt.Errorf("%w; saving the last good weights failed too: %w", outcome, err)
	}
	return fmt.Errorf("%w; the last good weights are in %s", outcome, draft)
}

// UsageError marks a mistake in the options, which no input could make right.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

func (e UsageError) Unwrap() error { return e.Err }
