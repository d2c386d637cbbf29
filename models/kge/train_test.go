package kge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data/graph"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/progress"
	"github.com/medley/medley/train"
)

var archs = []string{"transe", "transh", "transr"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stream yields triples that are written as three words.
func stream(lines ...string) iter.Seq2[graph.Triple, error] {
	return func(yield func(graph.Triple, error) bool) {
		for _, line := range lines {
			if words := strings.Fields(line); !yield(graph.Triple{Head: words[0], Relation: words[1], Tail: words[2]}, nil) {
				return
			}
		}
	}
}

func factsOf(triples iter.Seq2[graph.Triple, error]) *Facts {
	facts := &Facts{}
	for t, err := range triples {
		facts.Add(must(t, err))
	}
	return facts
}

func TestStepsMatchPyTorch(t *testing.T) {
	var cases []struct {
		Settings   Settings
		Entities   int
		Triples    []Triple
		Start, End []float32
		Loss       float64
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/pytorch.json")), &cases); err != nil {
		t.Fatal(err)
	}
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		for _, c := range cases {
			facts := &Facts{Triples: c.Triples, relations: []string{"p", "q"}}
			for i := range c.Entities {
				facts.nodes.AddNode(graph.Node{Name: fmt.Sprint(i)})
			}
			s := must(NewStepper(device, facts, c.Settings))
			if err := cmp.Or(device.Write(s.model.weights.Tensor, raw.Bytes(c.Start)), device.Write(s.triples.Tensor, bytesOf(c.Triples)),
				device.Write(s.filter.Tensor, make([]byte, s.filter.Size())), s.Advance(s.total), s.Drain()); err != nil {
				t.Fatal(err)
			}
			if math.Abs(s.loss-c.Loss) > 1e-4 {
				t.Errorf("%+v: the loss is %v, want %v", c.Settings, s.loss, c.Loss)
			}
			for i, got := range must(s.model.read(s.model.weights)) {
				if !(math.Abs(float64(got-c.End[i])) < 2e-4) {
					t.Errorf("%+v: weight %d is %v, want %v", c.Settings, i, got, c.End[i])
					break
				}
			}
			s.Close()
		}
	})
}

// grid has the points of a square, each with a neighbour to the east and one to the north.
func grid(side int) (lines []string) {
	for x := range side {
		for y := range side - 1 {
			lines = append(lines, fmt.Sprintf("%d,%d north %d,%d", x, y, x, y+1), fmt.Sprintf("%d,%d east %d,%d", y, x, y+1, x))
		}
	}
	return lines
}

// Each relation sorts the same items by another of their digits, so it must overlook the rest.
func TestProjectionsLearnWhatTransECannot(t *testing.T) {
	var lines []string
	for item := range 27 {
		for place, digit := range []int{item % 3, item / 3 % 3, item / 9} {
			lines = append(lines, fmt.Sprintf("%d digit%d is%d", item, place, digit))
		}
	}
	// One seed's MRR can be 0.1 from the mean. The rate is high so that TransR's matrices, which take a thousandth of it, move.
	const seeds = 4
	device, mrr := enginetest.CPU(t), map[string]float64{}
	for _, arch := range archs {
		for seed := range uint64(seeds) {
			m := must(Train(t.Context(), device, factsOf(stream(lines...)), Options{Settings: Settings{Arch: arch, Width: 4, Negatives: 8, Epochs: 2000, LearningRate: 0.5, Seed: seed}}))
			mrr[arch] += must(m.Evaluate(t.Context(), stream(lines...))).MRR / seeds
			m.Close()
		}
	}
	if min(mrr["transh"], mrr["transr"]) < mrr["transe"]+0.04 {
		t.Errorf("the MRRs are %v", mrr)
	}
}

func TestThreadsDoNotChangeTheWeights(t *testing.T) {
	for _, arch := range archs {
		var results [][]float32
		for _, threads := range []int{1, 3} {
			device := enginetest.Open(t, engine.Options{Device: "cpu", Threads: threads})
			m := must(Train(t.Context(), device, factsOf(stream(grid(15)...)), Options{Settings: Settings{Arch: arch, Width: 70, Epochs: 1}}))
			results = append(results, must(m.read(m.weights)))
			m.Close()
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("%s depends on the threads", arch)
		}
	}
}

func TestAResumedRunEndsAsAnUnbrokenOne(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		lines := grid(4)
		facts, path := factsOf(stream(lines[2:]...)), filepath.Join(t.TempDir(), "checkpoint.safetensors")
		o := Options{Settings: Settings{Arch: "transh", Width: 5, Negatives: 3, Epochs: 5, BatchSize: 8}, Dev: stream(lines[:4]...)}
		want := must(Train(t.Context(), device, facts, o))
		defer want.Close()
		o.Checkpoints = train.Checkpoints{Path: path, Resume: true}
		for breaks := 0; ; breaks++ {
			ctx, cancel := context.WithCancel(t.Context())
			o.Report = progress.Reporter{OnUpdate: func(progress.Update) { cancel() }}
			got, err := Train(ctx, device, facts, o)
			if cancel(); errors.Is(err, context.Canceled) {
				continue
			}
			defer must(got, err).Close()
			if breaks < validations || !slices.Equal(must(got.read(got.weights)), must(want.read(want.weights))) || got.scores["mrr"] != want.scores["mrr"] {
				t.Errorf("after %d breaks, the weights or the scores differ", breaks)
			}
			break
		}
		if _, err := Train(t.Context(), device, factsOf(stream(lines[3:]...)), o); err == nil || !strings.Contains(err.Error(), "the data has changed") {
			t.Errorf("with other data: %v", err)
		}
		o.Seed++
		if _, err := Train(t.Context(), device, facts, o); err == nil || !strings.Contains(err.Error(), "its settings were") {
			t.Errorf("with another seed: %v", err)
		}
	})
}

func TestUMLS(t *testing.T) {
	dir := os.Getenv("MEDLEY_DATA")
	if dir == "" {
		t.Skip("MEDLEY_DATA is not set")
	}
	read := func(name string) iter.Seq2[graph.Triple, error] {
		return graph.ReadTriples([]input.File{{Path: filepath.Join(dir, "kg-umls", name)}})
	}
	m := must(Train(t.Context(), enginetest.CPU(t), factsOf(read("train.txt")), Options{Settings: Settings{Epochs: 30}, Dev: read("valid.txt")}))
	defer m.Close()
	if s := must(m.Evaluate(t.Context(), read("test.txt"))); s.Hits10 < 0.97 || s.MRR < 0.72 {
		t.Errorf("%+v", s)
	}
}
