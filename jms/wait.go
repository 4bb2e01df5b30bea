package jms

import (
	"context"
	"errors"
	"fmt"
)

// signal wakes all who wait for something to change. The connection's lock guards it.
type signal struct{ ch chan struct{} }

// next returns a channel that the next broadcast closes.
func (s *signal) next() <-chan struct{} {
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) broadcast() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// contextErr returns an error that matches both ctx.Err and the cause, or nil if ctx is alive.
func contextErr(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(ctx)
	for _, outcome := range [...]error{ErrNotSent, ErrRefused, ErrOutcomeUnknown, ErrRolledBack, ErrStale, ErrDisconnected} {
		if errors.Is(cause, outcome) { // another call's, as an errgroup passes on, which must not pass for this one's
			return fmt.Errorf("%w: %s", err, cause.Error())
		}
	}
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}
