// Package relation finds relations between the entities of tagged documents.
//
// Each candidate pair is read once, in a window centred on it. Its classes are "no relation" and each
// label in each direction. The network is a BERT encoder with entity markers, or a piecewise CNN.
package relation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/models/internal/learn"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/train"
)

// Task is the task's name in manifests and on the command line.
const Task = "relation"

// Files lists what a saved model may hold, the manifest first.
var Files = append([]string{manifest.File, lexiconFile}, bert.SavedFiles...)

const encoderArch, piecewiseArch = "encoder", "piecewise-cnn"

// settings are a model's part of the manifest.
type settings struct {
	Arch    string `json:"arch"`
	Base    string `json:"base,omitempty"`
	Without []Part `json:"without,omitempty"`
	windowing
	Limits     limits      `json:"limits"`
	Signatures []signature `json:"signatures"`
	Threshold  float64     `json:"threshold"`
	learn.Record
}

func (s settings) has(part Part) bool { return !slices.Contains(s.Without, part) }

type (
	fill   = train.Fill[*pair]
	shared = train.Step[*pair]
)

// network is the part of a model below the classifier.
type network interface {
	// encode gives a passage its tokens.
	encode(p *passage)
	// extra is the number of tokens that it adds to a window.
	extra() int
	// forward returns a row for each pair, with the rows and live count of rowsOf.
	forward(g *engine.Graph, bucket engine.Bucket, mode engine.Mode, rowsOf kernels.Tensor) (engine.Tensor, fill)
	save(dir string, parameters []*engine.Parameter) error
}

// Model is a relation model on a device. It is safe for concurrent use.
type Model struct {
	manifest   manifest.Manifest[settings]
	schema     schema
	network    network
	classifier nn.Linear

	device          *engine.Device
	trained, frozen engine.Parameters
	steps           *engine.Steps[engine.Bucket, ports]
}

// ports move a batch into a step, and its logits out.
type ports struct {
	fill   fill
	logits engine.Tensor
}

// newModel returns a model that has no layers yet.
func newModel(device *engine.Device, saved manifest.Manifest[settings]) (*Model, error) {
	s := saved.Settings
	schema, err := newSchema(saved.Labels, s.Signatures)
	if err = cmp.Or(err, s.validate(), checkParts(s.Without, s.Arch == encoderArch)); err != nil {
		return nil, err
	}
	m := &Model{manifest: saved, schema: schema, device: device}
	m.steps = engine.NewSteps(device, engine.Inference, func(g *engine.Graph, bucket engine.Bucket) ports {
		p := m.forward(g, bucket, engine.Inference)
		g.Output(p.logits)
		return p
	})
	return m, nil
}

func (m *Model) setNetwork(n network, width int) {
	m.network, m.classifier = n, nn.NewLinear(&m.trained, "relation", width, m.schema.classes())
}

func (m *Model) forward(g *engine.Graph, bucket engine.Bucket, mode engine.Mode) ports {
	count := g.Input(engine.Scalar(kernels.I32))
	features, fill := m.network.forward(g, bucket, mode, kernels.Tensor{Rows: bucket.Sequences, Live: count.Buffer})
	return ports{logits: m.classifier.Logits(g, features), fill: func(run *engine.Run, batch []*pair, step shared) {
		run.Ints(count)[0] = int32(len(batch))
		fill(run, batch, step)
	}}
}

func (m *Model) tokens(p *pair) int { return p.window.tokens() + m.network.extra() }

func (m *Model) bucket(batch []*pair) engine.Bucket {
	bucket, _ := nn.BucketFor(len(batch), func(i int) int { return m.tokens(batch[i]) })
	return bucket
}

func (m *Model) weights() learn.Weights { return learn.Weights{Trained: &m.trained, Frozen: &m.frozen} }

// Open loads a model from its folder.
func Open(device *engine.Device, dir string, casing wordpiece.Casing) (*Model, error) {
	saved, err := manifest.Read[settings](dir)
	if err != nil {
		return nil, err
	}
	open := map[string]func(*Model) error{
		encoderArch:   func(m *Model) error { return m.openEncoder(dir, casing) },
		piecewiseArch: func(m *Model) error { return m.openPiecewise(dir) },
	}[saved.Settings.Arch]
	if saved.Task != Task || open == nil {
		return nil, fmt.Errorf("%s is a %s model with architecture %q, which this medley cannot find relations with", dir, saved.Task, saved.Settings.Arch)
	}
	m, err := newModel(device, saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if err := open(m); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Labels returns the kinds of relation that the model finds.
func (m *Model) Labels() []string { return slices.Clone(m.manifest.Labels) }

// Save writes the model into a folder. If it has an encoder, transformers can load that too.
func (m *Model) Save(dir string) error {
	return cmp.Or(m.network.save(dir, slices.Concat(m.frozen.All(), m.trained.All())), m.manifest.Write(dir))
}

// Close releases the model's memory on the device.
func (m *Model) Close() {
	m.steps.Free()
	m.trained.Free()
	m.frozen.Free()
}
