package hub

import (
	"context"
	"errors"
	"time"
)

const maxAttempts = 4

// firstPause doubles after each failed attempt.
var firstPause = 250 * time.Millisecond

// transientError is a failure that another attempt may not meet.
type transientError struct {
	error
	advanced bool // the attempt got further than any before it, so it does not count
}

func (e transientError) Unwrap() error { return e.error }

func retry(ctx context.Context, attempts int, attempt func() error) error {
	for failures := 0; ; failures++ {
		err := attempt()
		transient, ok := errors.AsType[transientError](err)
		if transient.advanced {
			failures = 0
		}
		if !ok || failures+1 >= attempts {
			return err
		}
		if err := sleep(ctx, firstPause<<failures); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
