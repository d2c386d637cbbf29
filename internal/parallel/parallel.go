// Package parallel spreads a loop over the processors.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls visit for 0 to count - 1, with one stretch of them for each processor.
func Each(count int, visit func(i int)) {
	workers := min(runtime.GOMAXPROCS(0), count)
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			for i := w * count / workers; i < (w+1)*count/workers; i++ {
				visit(i)
			}
		})
	}
	group.Wait()
}

// Try is Each for visits that take long, and uneven, times. It stops with the context, and otherwise
// returns the error of the lowest index, whichever came first.
func Try(ctx context.Context, count int, visit func(i int) error) error {
	var claimed atomic.Int64
	errs := make([]error, count)
	Each(count, func(int) {
		for i := int(claimed.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(claimed.Add(1)) - 1 {
			errs[i] = visit(i)
		}
	})
	return cmp.Or(context.Cause(ctx), cmp.Or(errs...))
}
