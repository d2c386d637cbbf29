// Package bench times medley on the workloads of scripts/peers, through the code that users run.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/medley/medley/engine"
)

// Options adjust the workloads.
type Options struct {
	Smoke       bool   // tiny sizes
	Model, Text string // a tagger's folder and a text file, for the workloads that read a file
}

// Result is the speed of one case, named as the peer scripts name it.
type Result struct {
	Case string  `json:"case"`
	Rate float64 `json:"rate"`
	Unit string  `json:"unit"`
}

type workload struct {
	name      string
	byDefault bool
	run       func(ctx context.Context, s *timer) error
}

var workloads = []workload{
	{"matmul", true, timeProduct},
	{"infer", true, timeInference},
	{"train", true, timeTraining},
	{"file", false, timeFile},
	{"wordpiece", false, timeWordPiece},
	{"tagger", false, timeTagger},
	{"shearlet", false, timeShearlet},
	{"pca", false, timePCA},
	{"gan", false, timeGAN},
	{"itemsets", false, timeItemsets},
	{"graph", false, timeEmbeddings},
	{"search", false, timeSearch},
	{"lda", false, timeLDA},
	{"kernels", false, timeKernels},
}

// Names lists the workloads.
func Names() (names []string) {
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}

// Run times the named workloads or, if none is named, the usual ones.
func Run(ctx context.Context, device *engine.Device, names []string, options Options, emit func(Result)) error {
	s := &timer{options, device, emit}
	for _, w := range workloads {
		if slices.Contains(names, w.name) || len(names) == 0 && w.byDefault {
			if err := w.run(ctx, s); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	return nil
}

type timer struct {
	Options
	device *engine.Device
	emit   func(Result)
}

// sized picks the workload's size: the peers give a GPU more work than a CPU.
func sized[T any](s *timer, smoke, cpu, gpu T) T {
	switch {
	case s.Smoke:
		return smoke
	case s.device.Info().Name == "cpu":
		return cpu
	}
	return gpu
}

// measure warms up, and reports the work over the median time of five runs.
func (s *timer) measure(ctx context.Context, name string, work float64, unit string, run func() error) error {
	times := make([]time.Duration, sized(s, 2, 6, 6))
	for i := range times {
		start := time.Now()
		if err := cmp.Or(context.Cause(ctx), run()); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	times = times[1:]
	slices.Sort(times)
	s.emit(Result{name, work / times[len(times)/2].Seconds(), unit})
	return nil
}
