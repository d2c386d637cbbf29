// Package medley trains and runs models for medical data on GPUs and CPUs.
//
// This package works from files to files, as the medley command does: [Train] makes a model's
// folder, and [Load] opens one for [Model.Predict] and [Model.Evaluate]. Each task's own package,
// such as models/ner, has typed forms of those calls for records in memory.
package medley

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/models/ner"
	"github.com/medley/medley/progress"
)

// taskModel is a loaded model of any task.
type taskModel interface {
	predict(ctx context.Context, job *predictionJob) error
	evaluate(ctx context.Context, gold []input.File, options EvaluateOptions) (Scores, error)
	Close()
}

// Tasks returns the names of the tasks that [Train] knows.
func Tasks() []string { return slices.Sorted(maps.Keys(tasks)) }

// Options are the choices that every call shares. The zero value is a good one.
type Options struct {
	Engine engine.Options
	// Casing overrides a text model's tokenizer: "keep" or "lower".
	Casing string
	Report progress.Reporter
}

// Validate reports a choice that no machine or model could satisfy.
func (o Options) Validate() error {
	if !slices.Contains([]wordpiece.Casing{"", wordpiece.Auto, wordpiece.Keep, wordpiece.Lower}, wordpiece.Casing(o.Casing)) {
		return fmt.Errorf("unknown casing %q: use auto, keep or lower", o.Casing)
	}
	if o.Engine.Device == allCards {
		o.Engine.Device = "cuda"
	}
	return o.Engine.Validate()
}

// Model is a trained model on its device. It is safe for concurrent use.
type Model struct {
	task, dir string
	casing    string
	report    progress.Reporter
	replica             // the first of the replicas
	replicas  []replica // one for each card of "cuda:all", and otherwise just one
}

// replica is a model's copy on one device.
type replica struct {
	model  taskModel
	device *engine.Device
}

// Load opens a model's folder, or a token classifier on the Hugging Face Hub by its name.
// On the device "cuda:all" it makes a copy on each card, among which [Model.Predict] shares its work.
func Load(ctx context.Context, name string, options Options) (*Model, error) {
	devices, err := options.openDevices()
	if err != nil {
		return nil, err
	}
	m := &Model{casing: options.Casing, report: options.Report, replicas: make([]replica, len(devices))}
	dir, missing := bert.Fetch(ctx, name, options.Report)
	if m.dir = dir; missing == nil {
		m.task, missing = taskOf(dir)
	}
	var loading errgroup.Group
	for i, started := range devices {
		loading.Go(func() error {
			device, err := started()
			if m.replicas[i].device = device; err != nil || missing != nil {
				return err
			}
			model, err := tasks[m.task].open(device, dir, options)
			if err == nil {
				m.replicas[i].model = model
			}
			return err
		})
	}
	if err := cmp.Or(loading.Wait(), missing); err != nil {
		return nil, cmp.Or(err, m.Close())
	}
	for _, r := range m.replicas {
		options.Report.Notef("using %v", r.device)
	}
	m.replica = m.replicas[0]
	return m, nil
}

// taskOf takes a folder without a manifest for a tagger that transformers saved.
func taskOf(dir string) (string, error) {
	saved, err := manifest.Read[struct{}](dir)
	if errors.Is(err, fs.ErrNotExist) {
		return ner.Task, nil
	}
	if _, known := tasks[saved.Task]; err == nil && !known {
		err = fmt.Errorf("%s is a model for the task %q, which this medley does not have", dir, saved.Task)
	}
	return saved.Task, err
}

// Task returns the name of the model's task.
func (m *Model) Task() string { return m.task }

// Close releases the model and its device.
func (m *Model) Close() (err error) {
	for _, r := range m.replicas {
		if r.model != nil {
			r.model.Close()
		}
		if r.device != nil {
			err = cmp.Or(err, r.device.Close())
		}
	}
	return err
}

// Scores are a task's scores. As JSON, they are one object with the main figures at its top level.
type Scores interface {
	WriteTable(w io.Writer) error
}

// Evaluate scores the model on labelled files.
func (m *Model) Evaluate(ctx context.Context, options EvaluateOptions) (Scores, error) {
	files, err := options.inputs(options.Gold)
	if err != nil {
		return nil, err
	}
	return m.model.evaluate(ctx, files, options)
}
