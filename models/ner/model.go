// Package ner finds named entities with a fine-tuned encoder. It tags the first piece of each word,
// and reads documents of any length through windows.
package ner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/tags"
	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Task is the task's name in manifests and on the command line.
const Task = "ner"

// Files lists what a saved model may hold, the manifest first.
var Files = append([]string{manifest.File}, bert.SavedFiles...)

// settings are a model's part of the manifest.
type settings struct {
	Arch string `json:"arch"`
	Base string `json:"base,omitempty"`
	windowing
	Training *train.Settings `json:"training,omitempty"`
	History  *train.History  `json:"history,omitempty"`
}

// FineTune is the architecture in which the encoder and a linear head are trained together.
const FineTune = "finetune"

// Model is a tagger on a device. It is safe for concurrent use.
type Model struct {
	tokenizer *wordpiece.Tokenizer
	set       engine.Parameters
	encoder   *bert.Encoder
	head      nn.Linear
	steps     *engine.Steps[engine.Bucket, logitPorts]

	tags     []tags.Tag
	manifest manifest.Manifest[settings]
}

// declare builds a model for the checkpoint's encoder and the given tags, with no weights yet.
func declare(checkpoint *bert.Checkpoint, device *engine.Device, names []string) (*Model, error) {
	m := &Model{tokenizer: checkpoint.Tokenizer}
	for _, name := range names {
		tag, ok := tags.Parse(name)
		if !ok && (name == "" || name == fmt.Sprint("LABEL_", len(m.tags))) {
			return nil, errors.New("its labels have no names")
		} else if !ok {
			tag = tags.Tag{Part: 'I', Label: name} // plain labels, as in IO tagging
		}
		if m.tags = append(m.tags, tag); tag != tags.Outside && !slices.Contains(m.manifest.Labels, tag.Label) {
			m.manifest.Labels = append(m.manifest.Labels, tag.Label)
		}
	}
	if !slices.Contains(m.tags, tags.Outside) {
		return nil, errors.New("it has no O tag")
	}
	config := checkpoint.Config
	config.Classes = names
	m.encoder = bert.NewEncoder(&m.set, config)
	m.head = nn.NewLinear(&m.set, "classifier", config.Width, len(names))
	m.steps = engine.NewSteps(device, engine.Inference, m.recordLogits)
	return m, nil
}

// Open loads a model from a folder: one that medley saved, or any BERT, ERNIE or DistilBERT token
// classifier that transformers did. For a name on the hub, see [bert.Fetch].
func Open(device *engine.Device, dir string, casing wordpiece.Casing, report progress.Reporter) (m *Model, err error) {
	saved, err := manifest.Read[settings](dir)
	ours := err == nil
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if ours && (saved.Task != Task || saved.Settings.Arch != FineTune) {
		return nil, fmt.Errorf("%s is a %s model with architecture %q, which this medley cannot tag with", dir, saved.Task, saved.Settings.Arch)
	}
	checkpoint, err := bert.Open(dir, casing)
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close() //nolint:errcheck // it was only read
	noteTokenizer(checkpoint.Tokenizer, report)
	if m, err = declare(checkpoint, device, checkpoint.Config.Classes); err != nil {
		return nil, fmt.Errorf("%s is not an entity tagger (%w): fine-tune it first", dir, err)
	}
	if ours {
		m.manifest = saved
	} else {
		m.manifest.Settings.windowing = windowing{Window: checkpoint.Config.Positions, Context: foreignContext}
	}
	if err := m.manifest.Settings.validate(checkpoint.Config.Positions); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if err := checkpoint.Load(&m.set, device, 0); err != nil {
		return nil, err
	}
	return m, nil
}

func noteTokenizer(tokenizer *wordpiece.Tokenizer, report progress.Reporter) {
	for _, note := range tokenizer.Notes() {
		report.Notef("%s", note)
	}
}

// Labels returns the kinds of entity that the model finds.
func (m *Model) Labels() []string { return slices.Clone(m.manifest.Labels) }

// Save writes the model into a folder, which transformers can load too.
func (m *Model) Save(dir string) error {
	err := bert.Save(dir, "TokenClassification", m.encoder.Config, m.tokenizer, &m.set)
	if m.manifest.Task == "" { // it came from transformers, and stays as it was
		return err
	}
	return cmp.Or(err, m.manifest.Write(dir))
}

// Close releases the model's memory on the device.
func (m *Model) Close() {
	m.steps.Free()
	m.set.Free()
}

func (m *Model) logits(g *engine.Graph, bucket engine.Bucket) (engine.Tensor, bert.Input) {
	in := bert.NewInput(g, bucket)
	return m.head.Logits(g, m.encoder.Forward(g, in)), in
}
