// Package timeout bounds the calls whose contexts have no deadline.
package timeout

import (
	"context"
	"fmt"
	"time"
)

// Default gives ctx a timeout of d, unless it has a deadline or d is 0.
func Default(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok || d == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, d, Error(d))
}

// Error says how long a wait has lasted. It matches [context.DeadlineExceeded].
type Error time.Duration

func (e Error) Error() string {
	return fmt.Sprintf("waited %v: %v", time.Duration(e), context.DeadlineExceeded)
}

func (Error) Unwrap() error { return context.DeadlineExceeded }
