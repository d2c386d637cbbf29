package infer

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/kernels"
)

// doubling cuts the number n into n mod 3 items, doubles each on the device, and sums them.
type doubling struct {
	step    *engine.Step
	in, out engine.Tensor
	failAt  float32
}

var errDevice = errors.New("the device failed")

func newDoubling(t *testing.T, device *engine.Device) *doubling {
	t.Helper()
	d := &doubling{failAt: -1}
	var err error
	d.step, err = device.Record(engine.Inference, func(g *engine.Graph) {
		d.in = g.Input(kernels.Tensor{DType: kernels.F32, Rows: 1, Cols: device.Info().BatchTokens})
		d.out = g.Output(g.Result("Add", d.in.Tensor))
		engine.Emit(g, kernels.Recorder.Add, kernels.Add{Out: d.out.Tensor, A: d.in.Tensor, B: d.in.Tensor})
	})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (*doubling) Size(int) int { return 1000 }

func (*doubling) Tokens(*float32) int { return 50 }

func (*doubling) Encode(n int) (items []*float32) {
	for range n % 3 {
		items = append(items, new(float32(n)))
	}
	return items
}

func (d *doubling) Launch(batch []*float32) (*engine.Run, func(), error) {
	if *batch[0] > d.failAt && d.failAt > 0 {
		return nil, nil, errDevice
	}
	run, err := d.step.Launch(func(run *engine.Run) {
		for i, item := range batch {
			run.Floats(d.in)[i] = *item
		}
	})
	return run, func() {
		for i, item := range batch {
			*item = run.Floats(d.out)[i]
		}
	}, err
}

func (*doubling) Decode(_ int, items []*float32) (sum int, _ error) {
	for _, item := range items {
		sum += int(*item)
	}
	return sum, nil
}

var errRecord = errors.New("a bad record")

// numbers counts up, with an error in place of every hundredth.
func numbers(count int, read *atomic.Int64) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for n := range count {
			read.Add(1)
			if !yield(n, map[bool]error{true: errRecord}[n%100 == 99]) {
				return
			}
		}
	}
}

func TestResultsKeepTheirOrderAndReadingStaysNear(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		const count, block = 10_000, BlockBytes/1000 + 1
		var read atomic.Int64
		n := 0
		for got, err := range Run(t.Context(), device.Info(), newDoubling(t, device), numbers(count, &read)) {
			if bad := n%100 == 99; bad != errors.Is(err, errRecord) || !bad && (err != nil || got != 2*n*(n%3)) {
				t.Fatalf("record %d gave %d, %v", n, got, err)
			}
			if ahead := int(read.Load()) - n; ahead > (4+device.Info().Queue)*block {
				t.Fatalf("%d records are in memory", ahead)
			}
			n++
		}
		if n != count {
			t.Errorf("got %d results", n)
		}
	})
}

func TestAStreamThatEndsEarlySaysWhy(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		for _, want := range []error{errDevice, context.Canceled} {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			task := newDoubling(t, device)
			var last error
			if errors.Is(want, errDevice) {
				task.failAt = 2000
			}
			for n, err := range Run(ctx, device.Info(), task, numbers(1<<40, new(atomic.Int64))) {
				if last = err; n > 2000 && errors.Is(want, context.Canceled) {
					cancel()
				}
			}
			if !errors.Is(last, want) {
				t.Errorf("the stream ended with %v, want %v", last, want)
			}
		}
	})
}

// A batch job saves its place at each edge, so a gap before one would lose records.
func TestAnInterruptedStreamHasNoGaps(t *testing.T) {
	device := enginetest.CPU(t)
	task := newDoubling(t, device)
	edges := func(yield func(int, error) bool) {
		for n := 1; yield(3*n+1, nil) && yield(0, Edge); {
			n++
		}
	}
	for round := range 600 {
		ctx, cancel := context.WithCancel(t.Context())
		seen := 0
		for doubled, err := range Run(ctx, device.Info(), task, edges) {
			if err != nil {
				continue
			}
			if seen++; doubled != 2*(3*seen+1) {
				t.Fatalf("result %d is %d", seen, doubled)
			}
			if seen == 1+round%5 {
				time.Sleep(time.Millisecond) // so that finished blocks are waiting
				cancel()
			}
		}
		cancel()
	}
}
