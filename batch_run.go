package medley

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/progress"
)

// batch is one call of [Model.Predict]. Each card runs the task's predict method on blocks that it
// takes from one reader, and the blocks' results are put back in order.
type batch struct {
	PredictOptions
	model     *Model
	replicas  []replica
	files     []input.File
	shard     shard
	resumable bool
	began     time.Time

	dealing sync.Once
	blocks  any   // the channel of blocks, whose type depends on the task
	refusal error // in its place

	settled, tokens atomic.Int64 // for progress

	mutex    sync.Mutex // with several cards, it guards the rest
	advanced sync.Cond
	results  *results
	next     int // the block whose results are due
	early    map[int]*heldBlock
}

// heldBlock is the results of a block that may not be due yet.
type heldBlock struct {
	text    bytes.Buffer
	written int
	rejects []*data.RecordError
	end     *edge
}

// A card may run this many blocks ahead of the slowest, for each card that there is.
const blocksAhead = 8

func (b *batch) run(ctx context.Context) error {
	b.began, b.advanced.L, b.early = time.Now(), &b.mutex, map[int]*heldBlock{}
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.advanced.Broadcast()
	})()
	common := newJob(b.PredictOptions)
	for _, r := range b.replicas {
		w := &worker{batch: b, ctx: ctx}
		if len(b.replicas) > 1 {
			w.held = &heldBlock{}
		}
		job := new(common)
		job.files, job.out, job.worker = b.files, w, w
		job.report = progress.Reporter{OnUpdate: w.update, OnNote: b.model.report.OnNote}
		group.Go(func() error {
			if err := r.model.predict(ctx, job); err != nil {
				return err
			}
			if w.held != nil && w.held.text.Len() > 0 {
				return b.unshared()
			}
			return w.begin()
		})
	}
	return group.Wait()
}

func (b *batch) unshared() error {
	return UsageError{fmt.Errorf("this work of the task %s cannot be shared among ranks or cards", b.model.task)}
}

// summarize closes a job that ran to its end.
func (b *batch) summarize() error {
	r, seconds := b.results, time.Since(b.began).Seconds()
	summary := fmt.Sprintf("%d records written and %d rejected", r.Written, r.Rejected)
	if b.shard.count > 1 {
		summary = fmt.Sprintf("shard %d/%d: %s", b.shard.index, b.shard.count, summary)
	}
	switch now := r.Written + r.Rejected - r.inherited; {
	case r.Complete && r.inherited > 0 && now == 0:
		summary += " by an earlier run"
	case r.inherited > 0:
		summary += fmt.Sprintf("; the last %d took %.1f s, %.0f a second", now, seconds, float64(now)/seconds)
	default:
		summary += fmt.Sprintf(" in %.1f s, %.0f a second", seconds, float64(now)/seconds)
	}
	if b.model.report.Notef("%s", summary); r.Rejected > 0 {
		return &RejectsError{r.Rejected, r.Written, r.First, r.rejectsPath}
	}
	return nil
}

// worker is one card's side of a batch job, and the writer that its task sees.
type worker struct {
	batch *batch
	ctx   context.Context

	dealt   atomic.Bool // its task takes the records from deal
	begun   bool
	header  []byte     // what was written before that
	held    *heldBlock // nil if there is one card, whose results go straight out
	records int        // settled since the last edge
	tokens  atomic.Int64
}

func (w *worker) Write(p []byte) (int, error) {
	switch {
	case !w.begun:
		w.header = append(w.header, p...)
		return len(p), nil
	case w.held != nil:
		return w.held.text.Write(p)
	}
	return w.batch.results.out.Write(p)
}

// begin is put off until there is a result, so that a mistake in the options costs no earlier work.
func (w *worker) begin() error {
	if w.begun {
		return nil
	}
	b := w.batch
	if !w.dealt.Load() && (b.shard.count > 1 || w.held != nil) {
		return b.unshared()
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	w.begun = true
	return b.results.begin(w.header)
}

func (w *worker) settle(bad *data.RecordError, write func() error) error {
	if err := w.begin(); err != nil {
		return err
	}
	w.records++
	w.batch.settled.Add(1)
	switch {
	case bad != nil && w.held != nil:
		w.held.rejects = append(w.held.rejects, bad)
		return nil
	case bad != nil:
		return w.batch.results.reject(bad)
	case w.held != nil:
		w.held.written++
	default:
		w.batch.results.Written++
	}
	return write()
}

func (w *worker) endBlock(mark error) error {
	b := w.batch
	end, ok := errors.AsType[*edge](mark)
	if ok {
		w.records -= end.records
	}
	// A checkpoint after a missing block would lose its records for good.
	if ok && w.held == nil {
		if b.next++; end.number != b.next-1 {
			return cmp.Or(context.Cause(w.ctx), fmt.Errorf("the results of block %d are missing", b.next-1))
		}
	}
	switch inStep := ok && w.records == 0; {
	case inStep && w.held == nil:
		return b.results.reach(end.next)
	case w.held == nil: // a task that settles out of turn gets no checkpoint here
		return nil
	case !inStep:
		return b.unshared()
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for end.number >= b.next+blocksAhead*len(b.replicas) && w.ctx.Err() == nil {
		b.advanced.Wait()
	}
	defer b.advanced.Broadcast()
	w.held.end = end
	b.early[end.number], w.held = w.held, &heldBlock{}
	for due := b.early[b.next]; due != nil; due = b.early[b.next] {
		delete(b.early, b.next) // after a failure, no later block is ever due
		_, err := b.results.out.Write(due.text.Bytes())
		for _, bad := range due.rejects {
			err = cmp.Or(err, b.results.reject(bad))
		}
		if b.results.Written += due.written; err == nil {
			err = b.results.reach(due.end.next)
		}
		if err != nil {
			return err
		}
		b.next++
	}
	return context.Cause(w.ctx)
}

// update passes on the task's progress, with the records and tokens of the whole job.
func (w *worker) update(u progress.Update) {
	u.Done, u.Total, u.Tokens = w.batch.settled.Load(), 0, w.batch.tokens.Add(u.Tokens-w.tokens.Swap(u.Tokens))
	w.batch.model.report.Update(u)
}
