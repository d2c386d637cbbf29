// Package infer runs a model over a stream of records in bounded memory, and keeps their order.
//
// Records are taken in blocks whose edges depend only on the input, so results do not depend on
// timing. Three blocks are under way at once: one is read and encoded, one is packed into batches
// and run, and one is decoded and handed to the caller.
package infer

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/medley/medley/data"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/parallel"
	"github.com/medley/medley/kernels"
)

// Task is a model's side of the work. A record is encoded as items, such as the windows of a
// document; batches are made of items. Encode and Decode are called from many goroutines.
type Task[In, Item, Out any] interface {
	// Size returns roughly the bytes that a record takes.
	Size(record In) int
	Encode(record In) []Item
	// Tokens returns an item's share of a batch.
	Tokens(item Item) int
	// Launch starts a batch. Once the run is done, collect copies its outputs into the items.
	Launch(batch []Item) (run *engine.Run, collect func(), err error)
	Decode(record In, items []Item) (Out, error)
}

// Each streams records that are already in memory.
func Each[In any](records []In) iter.Seq2[In, error] {
	return func(yield func(In, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// A block ends at an [Edge], or at whichever of these limits it reaches first.
const (
	BlockBytes   = 512 << 10
	BlockRecords = 8192
)

// Edge ends a block where it, or an error that wraps it, stands among the records. It passes through
// in its place, as a bad record does. Batches are packed within a block, so the results after an edge
// have the same bits on every device whether or not the records before it were run.
var Edge = &data.RecordError{Reason: "the end of a block"}

type entry[In, Item, Out any] struct {
	record In
	items  []Item
	result Out
	err    error
}

type block[In, Item, Out any] struct {
	entries []entry[In, Item, Out]
	err     error // of the device, which ends the stream
}

// Run returns a result or an error for each record. An error among the records passes through in
// its place. A device's error, or the context's, ends the stream.
func Run[In, Item, Out any](ctx context.Context, device kernels.Info, task Task[In, Item, Out], records iter.Seq2[In, error]) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		encoded, finished := make(chan *block[In, Item, Out]), make(chan *block[In, Item, Out], 1)
		// The reader is not waited for: it may be stuck on a pipe, and it touches no device.
		go encodeBlocks(ctx, task, records, encoded)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		running.Go(func() { runBlocks(ctx, device, task, encoded, finished) })

		var none Out
		for b := range finished {
			if b.err != nil {
				yield(none, b.err)
				return
			}
			inParallel(b.entries, func(e *entry[In, Item, Out]) { e.result, e.err = task.Decode(e.record, e.items) })
			for _, e := range b.entries {
				if !yield(e.result, e.err) {
					return
				}
			}
		}
		if ctx.Err() != nil {
			yield(none, context.Cause(ctx))
		}
	}
}

func encodeBlocks[In, Item, Out any](ctx context.Context, task Task[In, Item, Out], records iter.Seq2[In, error], encoded chan<- *block[In, Item, Out]) {
	defer close(encoded)
	b, bytes := &block[In, Item, Out]{}, 0
	flush := func() bool {
		inParallel(b.entries, func(e *entry[In, Item, Out]) { e.items = task.Encode(e.record) })
		return send(ctx, encoded, b)
	}
	for record, err := range records {
		b.entries = append(b.entries, entry[In, Item, Out]{record: record, err: err})
		if bytes += task.Size(record); bytes >= BlockBytes || len(b.entries) == BlockRecords || errors.Is(err, Edge) || ctx.Err() != nil {
			if !flush() {
				return
			}
			b, bytes = &block[In, Item, Out]{}, 0
		}
	}
	flush()
}

// send passes nothing on once the context has ended. A select alone would pick at random, and could
// let a block through after dropping the one before it.
func send[T any](ctx context.Context, channel chan<- T, value T) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case channel <- value:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// inParallel visits the entries that have no error.
func inParallel[In, Item, Out any](entries []entry[In, Item, Out], visit func(*entry[In, Item, Out])) {
	parallel.Each(len(entries), func(i int) {
		if entries[i].err == nil {
			visit(&entries[i])
		}
	})
}
