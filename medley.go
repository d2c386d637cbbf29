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
	"sync"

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
	return o.Engine.Validate()
}

// openDevice starts the device in the background, since a GPU takes a while and files can be read
// meanwhile. The result must be asked for, and closed.
func (o Options) openDevice() func() (*engine.Device, error) {
	result := sync.OnceValues(func() (*engine.Device, error) { return engine.Open(o.Engine) })
	go func() { _, _ = result() }()
	return result
}

// Model is a trained model on its device. It is safe for concurrent use.
type Model struct {
	task, dir string
	model     taskModel
	device    *engine.Device
	report    progress.Reporter
}

// Load opens a model's folder, or a token classifier on the Hugging Face Hub by its name.
func Load(ctx context.Context, name string, options Options) (*Model, error) {
	started := options.openDevice()
	m := &Model{report: options.Report}
	dir, err := bert.Fetch(ctx, name, options.Report)
	if err == nil {
		m.dir = dir
		m.task, err = taskOf(dir)
	}
	device, deviceErr := started()
	if deviceErr != nil {
		return nil, deviceErr
	}
	if m.device = device; err == nil {
		m.model, err = tasks[m.task].open(device, dir, options)
	}
	if err != nil {
		return nil, cmp.Or(err, device.Close())
	}
	options.Report.Notef("using %v", device)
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
func (m *Model) Close() error {
	m.model.Close()
	return m.device.Close()
}

// Scores are a task's scores. As JSON, they are one object with the main figures at its top level.
type Scores interface {
	WriteTable(w io.Writer) error
}

// Evaluate scores the model on labelled files.
func (m *Model) Evaluate(ctx context.Context, options EvaluateOptions) (Scores, error) {
	files, err := input.Expand(options.Gold)
	if err != nil {
		return nil, err
	}
	return m.model.evaluate(ctx, files, options)
}
