package cpu

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

// spinTime is how long an idle thread polls before it sleeps. It covers the gap between two
// operations of a step, since waking a thread takes as long as a small operation.
const spinTime = 200 * time.Microsecond

// worker is one thread's working space.
type worker struct {
	simd             *simd.Set
	blocks           *memory
	packedB, turnedA []float32 // within blocks
	scratch          scratch
}

// pool shares numbered tasks among its workers. The caller of run is the first of them.
type pool struct {
	workers []*worker
	stopped sync.WaitGroup

	task                  func(w *worker, index int)
	tasks                 int
	unclaimed, unfinished atomic.Int64
	wake, finished        chan struct{} // tokens that only end a sleep; the counters hold the state
}

func newPool(threads int, set *simd.Set) (*pool, error) {
	p := &pool{wake: make(chan struct{}, threads), finished: make(chan struct{}, 1)}
	for i := range threads {
		blocks, err := mapMemory(4 * (packedBFloats + turnedAFloats))
		if err != nil {
			p.close()
			return nil, err
		}
		all := raw.As[float32](blocks.bytes)
		w := &worker{simd: set, blocks: blocks, packedB: all[:packedBFloats], turnedA: all[packedBFloats:]}
		p.workers = append(p.workers, w)
		if i > 0 {
			p.stopped.Go(func() { p.serve(w) })
		}
	}
	return p, nil
}

func (p *pool) close() {
	close(p.wake)
	p.stopped.Wait()
	for _, w := range p.workers {
		w.blocks.Free()
	}
}

// reserve gives each worker's scratch at least that many floats.
func (p *pool) reserve(floats int) {
	for _, w := range p.workers {
		w.scratch.reserve(floats)
	}
}

// run calls task for each index below tasks, and returns when all calls have.
func (p *pool) run(tasks int, task func(w *worker, index int)) {
	if tasks == 1 {
		task(p.workers[0], 0)
		return
	}
	p.task, p.tasks = task, tasks
	p.unfinished.Store(int64(tasks))
	p.unclaimed.Store(int64(tasks))
	for range min(tasks, len(p.workers)) - 1 - len(p.wake) {
		signal(p.wake)
	}
	p.drain(p.workers[0])
	for !spinUntil(func() bool { return p.unfinished.Load() == 0 }) {
		<-p.finished
	}
}

func (p *pool) serve(w *worker) {
	for range p.wake {
		for spinUntil(func() bool { return p.unclaimed.Load() > 0 }) {
			p.drain(w)
		}
	}
}

func (p *pool) drain(w *worker) {
	for left := p.unclaimed.Load(); left > 0; left = p.unclaimed.Load() {
		if p.unclaimed.CompareAndSwap(left, left-1) {
			p.task(w, p.tasks-int(left))
			if p.unfinished.Add(-1) == 0 {
				signal(p.finished)
			}
		}
	}
}

func signal(tokens chan struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}

func spinUntil(condition func() bool) bool {
	for start := time.Now(); !condition(); {
		if time.Since(start) > spinTime {
			return false
		}
	}
	return true
}
