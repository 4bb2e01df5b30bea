// Package lease keeps up a claim that would lapse if its holder died.
package lease

import (
	"context"
	"errors"
	"time"
)

// Shortest is the least term that leaves time for renewals.
const Shortest = 100 * time.Millisecond

var errLapsed = errors.New("the lease has lapsed")

// Keep calls renew three times in each term, until stop is called or renew reports that the lease
// has lapsed. A renewal that fails is left to the next. The returned context ends when the renewals
// do, and does not end with ctx. Stop waits for a renewal that is under way.
func Keep(ctx context.Context, term time.Duration, renew func(context.Context) (held bool, err error)) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(term / 3)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			attempt, end := context.WithTimeout(ctx, term)
			held, err := renew(attempt)
			end()
			if err == nil && !held {
				cancel(errLapsed)
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}
