package kge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/medley/medley/data/graph"
	"github.com/medley/medley/data/weights"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

// Options describe a training run. The zero value is a good one.
type Options struct {
	Settings
	// Dev, if not nil, chooses by MRR among the weights at each fifth of the run.
	Dev         iter.Seq2[graph.Triple, error]
	Checkpoints train.Checkpoints
	Report      progress.Reporter
}

const validations = 5

func checkSize(entities, triples int) error {
	switch {
	case entities < 2:
		return errors.New("training needs triples about two entities or more")
	case entities >= 1<<30 || triples >= 1<<30:
		return errors.New("training takes under 2^30 entities, and under 2^30 triples")
	}
	return nil
}

// Train embeds the facts.
func Train(ctx context.Context, device *engine.Device, facts *Facts, o Options) (*Model, error) {
	s, err := NewStepper(device, facts, o.Settings)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	m, j := s.model, &job{Stepper: s, report: o.Report}
	o.Report.Notef("training %s on %d triples, with %d entities and %d relations", m.Settings.Arch, len(m.known), len(m.entities), len(m.relations))
	if o.Dev != nil {
		if err := j.readDev(ctx, o.Dev); err != nil {
			return nil, err
		}
		defer j.ranker.free()
	}
	m.dataHash = j.hash()
	if err := train.Run(ctx, j, o.Checkpoints, o.Report); err != nil {
		return nil, err
	}
	if err := device.Write(m.weights.Tensor, raw.Bytes(j.best)); err != nil {
		return nil, err
	}
	if best := j.state.Best; best != nil {
		m.scores = map[string]float64{"mrr": best.MRR, "hits1": best.Hits1, "hits3": best.Hits3, "hits10": best.Hits10}
	}
	m.known, s.model = distinct(m.known, j.dev.triples), nil
	return m, nil
}

// job implements [train.Job].
type job struct {
	*Stepper
	report progress.Reporter
	dev    gold
	ranker *ranker // nil without validation
	best   []float32
	state  state
}

// state is what a checkpoint holds besides tensors.
type state struct {
	Settings Settings `json:"settings"`
	DataHash string   `json:"data_hash"`
	Steps    int      `json:"steps"`
	Judged   int      `json:"judged"` // how many fifths have been validated
	Best     *Scores  `json:"best"`
}

func (j *job) readDev(ctx context.Context, dev iter.Seq2[graph.Triple, error]) (err error) {
	if j.dev, err = j.model.readGold(ctx, dev); err != nil {
		return err
	}
	if len(j.dev.triples) == 0 {
		return errors.New("no validation triple has both entities and its relation in the training data")
	}
	if j.dev.unseen > 0 {
		j.report.Notef("%d validation triples have an entity or a relation that training lacks, and count as misses", j.dev.unseen)
	}
	j.ranker, err = j.model.newRanker(j.model.known, j.dev.triples)
	return err
}

func (j *job) hash() string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{j.model.entities, j.model.relations, len(j.model.known)}) // a hash takes anything
	sum.Write(bytesOf(j.model.known))
	sum.Write(bytesOf(j.dev.triples))
	return hex.EncodeToString(sum.Sum(nil))
}

// Step launches some steps, or judges the weights at the end of a fifth.
func (j *job) Step(ctx context.Context) (done bool, err error) {
	if err := context.Cause(ctx); err != nil {
		return false, err
	}
	if j.ranker == nil {
		j.state.Judged = validations - 1
	}
	if left := (j.state.Judged+1)*j.total/validations - j.done; left > 0 {
		err = j.Advance(min(left, j.launchSteps()))
		j.report.Update(progress.Update{Stage: "training", Done: int64(j.done), Total: int64(j.total), Unit: "steps", Loss: j.loss})
		return false, err
	}
	if err := cmp.Or(j.Drain(), j.judge(ctx)); err != nil {
		return false, err
	}
	j.state.Judged++
	return j.state.Judged == validations, nil
}

func (j *job) judge(ctx context.Context) error {
	table, err := j.model.read(j.model.weights)
	if err == nil && (!allFinite(table) || math.IsNaN(j.loss)) {
		err = errors.New("training diverged: try a lower learning rate")
	}
	if err != nil || j.ranker == nil {
		j.best = table
		return err
	}
	scores, err := j.ranker.score(ctx, j.dev)
	if err != nil {
		return err
	}
	j.report.Notef("epoch %d: validation MRR %.4f, Hits@10 %.4f", j.done/j.perEpoch, scores.MRR, scores.Hits10)
	if j.state.Best == nil || scores.MRR >= j.state.Best.MRR {
		j.state.Best, j.best = scores, table
	}
	return nil
}

const checkpointKey = "medley.graph"

// tensors names what a checkpoint holds. The best weights, which the host keeps, come last.
func (j *job) tensors() (entries []weights.Entry, arrays []*engine.Array) {
	names := []string{"weights", "mean", "variance"}
	if j.state.Best != nil {
		names = append(names, "best")
	}
	for _, name := range names {
		entries = append(entries, weights.Entry{Name: name, Shape: []int{j.mean.Rows, j.mean.Cols}})
	}
	return entries, []*engine.Array{j.model.weights, j.mean, j.variance}
}

// Save implements [train.Job].
func (j *job) Save(w io.Writer) error {
	j.state.Settings, j.state.DataHash, j.state.Steps = j.model.Settings, j.model.dataHash, j.done
	header, err := json.Marshal(j.state)
	if err = cmp.Or(err, j.Drain()); err != nil {
		return err
	}
	entries, arrays := j.tensors()
	file, err := weights.Create(w, entries, map[string]string{checkpointKey: string(header)})
	for i := 0; i < len(entries) && err == nil; i++ {
		values := j.best
		if i < len(arrays) {
			values, err = j.model.read(arrays[i])
		}
		err = cmp.Or(err, file.Write(values))
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Restore implements [train.Job].
func (j *job) Restore(path string) (err error) {
	file, err := weights.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	switch err := json.Unmarshal([]byte(file.Metadata()[checkpointKey]), &j.state); {
	case err != nil || j.state.Steps < 0 || j.state.Judged < 0 || j.state.Judged >= validations:
		return fmt.Errorf("%s is not a checkpoint of a graph's embedding", path)
	case j.state.DataHash != j.model.dataHash:
		return fmt.Errorf("cannot resume from %s: the data has changed", path)
	case j.state.Settings != j.model.Settings:
		return fmt.Errorf("cannot resume from %s: its settings were %+v, and are now %+v", path, j.state.Settings, j.model.Settings)
	}
	entries, arrays := j.tensors()
	values := make([]float32, j.mean.Len())
	for i := 0; i < len(entries) && err == nil; i++ {
		if err = file.Read(entries[i].Name, values); err == nil && i < len(arrays) {
			err = j.model.device.Write(arrays[i].Tensor, raw.Bytes(values))
		}
	}
	j.best, j.done = values, j.state.Steps
	j.report.Notef("resuming after step %d of %d", j.done, j.total)
	return err
}
