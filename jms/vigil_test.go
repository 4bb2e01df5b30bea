package jms_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

// crowd starts 64 sends to a full queue, and returns their results so far.
func (r *rig) crowd(ctx context.Context) *journal[error] {
	results := new(journal[error])
	var senders sync.WaitGroup
	for _, msg := range numbered(64) {
		senders.Go(func() { results.add(r.conn.Send(ctx, full, msg)) })
	}
	r.Cleanup(senders.Wait)
	elapse(0)
	return results
}

func TestSendersWhoShareAContextAllEndWithIt(t *testing.T) {
	for _, after := range []time.Duration{0, 130 * time.Millisecond, 7 * time.Second} {
		withRig(t, func(r *rig) {
			r.seed(full, 20)
			var cancels []context.CancelCauseFunc
			var crowds []*journal[error]
			for range 3 {
				ctx, cancel := context.WithCancelCause(r.ctx)
				cancels, crowds = append(cancels, cancel), append(crowds, r.crowd(ctx))
			}
			elapse(after)
			for i := range 5 {
				assert.Empty(r, crowds[i].all(), "the end of another context has reached crowd %d", i)
				cause := fmt.Errorf("cause %d", i)
				cancels[i](cause)
				elapse(0)
				require.Len(r, crowds[i].all(), 64)
				for _, err := range crowds[i].all() {
					assert.ErrorIs(r, err, context.Canceled)
					assert.ErrorIs(r, err, cause)
					assert.True(r, errors.Is(err, jms.ErrNotSent) || errors.Is(err, jms.ErrOutcomeUnknown), err)
				}
				ctx, cancel := context.WithCancelCause(r.ctx)
				cancels, crowds = append(cancels, cancel), append(crowds, r.crowd(ctx))
			}
		}, limited)
	}
}

func TestASharedDeadlineEndsAWaitOnTime(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(full, 20)
		const limit = 1234 * time.Millisecond
		began := time.Now()
		ctx, cancel := context.WithTimeout(r.ctx, limit)
		defer cancel()
		for _, msg := range numbered(100) {
			require.NoError(r, r.conn.Send(ctx, orders, msg))
		}
		assert.ErrorIs(r, r.conn.Send(ctx, full, jms.NewEmptyMessage()), context.DeadlineExceeded)
		assert.Equal(r, limit, time.Since(began))
	}, limited)
}

// request is a context that a server uses again after each call. All have one channel, which never closes.
type request struct {
	context.Context
	tb     testing.TB
	done   chan struct{}
	served atomic.Bool
}

func (c *request) Done() <-chan struct{} {
	assert.False(c.tb, c.served.Load(), "the context was used after its call")
	return c.done
}

func (c *request) Err() error {
	c.Done()
	return nil
}

// Close waits for the connection's goroutines, so it would hang if one still watched the channel.
func TestAContextIsLeftAloneOnceItsCallHasReturned(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(full, 20)
		done := make(chan struct{})
		send := func(dest jms.Destination) error {
			ctx := &request{Context: context.Background(), tb: r, done: done}
			defer ctx.served.Store(true)
			return r.conn.Send(ctx, dest, jms.NewEmptyMessage())
		}
		for _, next := range []func(){
			func() { elapse(time.Second) },
			func() { assertOutcome(r, jms.ErrOutcomeUnknown, send(full)) },
			func() { assert.NoError(r, r.conn.Close(r.ctx)) },
		} {
			for range 100 {
				require.NoError(r, send(orders))
			}
			next()
		}
	}, limited)
}
