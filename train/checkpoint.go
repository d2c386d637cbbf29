package train

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/medley/medley/data/weights"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
)

// A checkpoint is a safetensors file. Its tensors are named by role and parameter, so they do not
// depend on the layout in memory, and its metadata has the header as JSON under headerKey.
const (
	checkpointFormat = 1
	headerKey        = "medley"
)

type header struct {
	Format   int      `json:"format"`
	Identity string   `json:"identity"`
	Settings Settings `json:"settings"`
	State    state    `json:"state"`
	Updates  [1]int32 `json:"updates"` // that the optimiser has applied
}

type savedArray struct {
	role string
	flat *engine.Array
}

func (d *Descent[Example]) savedArrays() []savedArray {
	o := d.stepper.optimizer
	return []savedArray{{"weights/", d.set.Values}, {"mean/", o.mean}, {"variance/", o.variance}, {"best/", d.best}}
}

// Save implements [Job].
func (d *Descent[Example]) Save(w io.Writer) error {
	if err := d.stepper.Drain(); err != nil {
		return err
	}
	h := header{Format: checkpointFormat, Identity: d.plan.Identity, Settings: d.plan.Settings, State: d.state}
	if err := d.set.Device().Read(raw.Bytes(h.Updates[:]), d.stepper.optimizer.steps.Tensor); err != nil {
		return err
	}
	encoded, err := json.Marshal(h)
	if err != nil {
		return err
	}
	var entries []weights.Entry
	for _, saved := range d.savedArrays() {
		for _, p := range d.set.All() {
			entries = append(entries, weights.Entry{Name: saved.role + p.Name, Shape: []int{p.Rows, p.Cols}})
		}
	}
	file, err := weights.Create(w, entries, map[string]string{headerKey: string(encoded)})
	if err != nil {
		return err
	}
	for _, saved := range d.savedArrays() {
		if err := d.set.Export(saved.flat, func(_ *engine.Parameter, values []float32) error { return file.Write(values) }); err != nil {
			return err
		}
	}
	return file.Close()
}

// Restore implements [Job].
func (d *Descent[Example]) Restore(path string) (err error) {
	file, err := weights.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	var h header
	switch err := json.Unmarshal([]byte(file.Metadata()[headerKey]), &h); {
	case err != nil || h.Format != checkpointFormat:
		return fmt.Errorf("%s is not a checkpoint that this medley can read", path)
	case h.Settings != d.plan.Settings:
		return fmt.Errorf("cannot resume from %s: its settings were %+v, and are now %+v", path, h.Settings, d.plan.Settings)
	case h.Identity != d.plan.Identity:
		return fmt.Errorf("cannot resume from %s: the data or the base model has changed, or the architecture", path)
	}
	for _, saved := range d.savedArrays() {
		if err := d.set.Import(saved.flat, func(p *engine.Parameter, values []float32) error { return file.Read(saved.role+p.Name, values) }); err != nil {
			return err
		}
	}
	d.state, d.batches, d.update.Done = h.State, nil, int64(h.State.Steps)
	d.plan.Report.Notef("resuming after step %d of %d", h.State.Steps, d.steps)
	return d.set.Device().Write(d.stepper.optimizer.steps.Tensor, raw.Bytes(h.Updates[:]))
}
