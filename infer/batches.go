package infer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// launched is a batch on the device or, with no run, the end of a block's batches.
type launched struct {
	run  *engine.Run
	then func()
}

// batcher keeps the device's queue full, also from one block to the next.
type batcher[In, Item, Out any] struct {
	task   Task[In, Item, Out]
	budget int // tokens in a batch; it shrinks if they do not fit in memory
	depth  int
	queue  []launched
}

func runBlocks[In, Item, Out any](ctx context.Context, device kernels.Info, task Task[In, Item, Out], encoded <-chan *block[In, Item, Out], finished chan<- *block[In, Item, Out]) {
	defer close(finished)
	b := &batcher[In, Item, Out]{task: task, budget: device.BatchTokens, depth: device.Queue}
	defer b.abandon()
	for {
		next, err := b.receive(ctx, encoded)
		if next != nil && err == nil {
			err = b.launchAll(ctx, next)
			b.queue = append(b.queue, launched{then: func() { send(ctx, finished, next) }})
		} else if err == nil {
			err = b.settle(0)
		}
		if err != nil {
			send(ctx, finished, &block[In, Item, Out]{err: err})
		}
		if next == nil || err != nil {
			return
		}
	}
}

// receive returns nil at the end. While no block is ready, it finishes the batches in the queue.
func (b *batcher[In, Item, Out]) receive(ctx context.Context, encoded <-chan *block[In, Item, Out]) (*block[In, Item, Out], error) {
	for len(b.queue) > 0 {
		select {
		case next := <-encoded:
			return next, nil
		default:
			if err := b.settle(len(b.queue) - 1); err != nil {
				return nil, err
			}
		}
	}
	select {
	case next := <-encoded:
		return next, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// launchAll packs a block's items longest first, so that few batches need room for a long one.
func (b *batcher[In, Item, Out]) launchAll(ctx context.Context, next *block[In, Item, Out]) error {
	var items []Item
	for _, e := range next.entries {
		items = append(items, e.items...)
	}
	slices.SortStableFunc(items, func(x, y Item) int { return cmp.Compare(b.task.Tokens(y), b.task.Tokens(x)) })
	for len(items) > 0 {
		if err := cmp.Or(context.Cause(ctx), b.settle(b.depth-1)); err != nil {
			return err
		}
		count, tokens := 1, b.task.Tokens(items[0])
		for ; count < len(items) && tokens+b.task.Tokens(items[count]) <= b.budget; count++ {
			tokens += b.task.Tokens(items[count])
		}
		run, collect, err := b.task.Launch(items[:count])
		switch {
		case engine.IsOutOfMemory(err) && count > 1:
			b.budget = tokens / 2
		case err != nil:
			return fmt.Errorf("running %d tokens: %w", tokens, err)
		default:
			b.queue, items = append(b.queue, launched{run, collect}), items[count:]
		}
	}
	return nil
}

// settle finishes the oldest entries of the queue until no more than keep are left.
func (b *batcher[In, Item, Out]) settle(keep int) error {
	for len(b.queue) > keep {
		oldest := b.queue[0]
		if oldest.run != nil {
			if err := oldest.run.Wait(); err != nil {
				return err
			}
		}
		oldest.then()
		if b.queue = slices.Delete(b.queue, 0, 1); oldest.run != nil {
			oldest.run.Release()
		}
	}
	return nil
}

func (b *batcher[In, Item, Out]) abandon() {
	for _, l := range b.queue {
		if l.run != nil {
			l.run.Release()
		}
	}
}
