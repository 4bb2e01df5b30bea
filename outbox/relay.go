package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/internal/lease"
	"github.com/gojms/gojms/jms"
)

// ErrParked is matched by the error that [OnError] gets when the relay gives up on a message.
var ErrParked = errors.New("parked")

const (
	// roundRows and roundBytes bound what is read from the table at once.
	roundRows, roundBytes = 1000, 4 << 20
	// patience is how long a round waits for a destination before the others go on without it.
	patience = 250 * time.Millisecond
	// maxBusy is the number of such destinations at which nothing more is read.
	maxBusy = 64
	// grace is how long a relay that is told to stop waits for the broker, and then for the database.
	grace = 3 * time.Second
)

// Run relays stored messages until ctx ends, and then returns nil. It lives through outages of the
// broker and the database, and fails only if the connection is closed or gives up.
//
// Any number of relays may run, in one process or many. They take turns, so order is kept. A relay
// that dies between the broker's confirmation and the row's deletion leaves the message to be sent
// again, under the same id.
func (o *Outbox) Run(ctx context.Context) error {
	if err := o.relay(ctx, false); ctx.Err() == nil {
		return err
	}
	return nil
}

// Drain is [Outbox.Run] until no message is pending. It suits a short-lived program, or a test.
// Parked messages stay behind.
func (o *Outbox) Drain(ctx context.Context) error { return o.relay(ctx, true) }

func (o *Outbox) relay(ctx context.Context, untilEmpty bool) error {
	name := rand.Text()
	for ctx.Err() == nil {
		wake := o.wakeup()
		worked, err := o.takeTurn(ctx, name)
		if err == nil && worked {
			continue // another relay may have been turned away just before the lease was given back
		}
		if err == nil && untilEmpty {
			var s Stats
			if s, err = o.Stats(ctx); err == nil && s.Pending == 0 {
				return nil
			}
		}
		if s := o.conn.Status(); s.State == jms.Closed || s.State == jms.GivenUp {
			return fmt.Errorf("outbox: the connection is %v: %w", s.State, errors.Join(jms.ErrClosed, s.Err))
		}
		if err != nil && ctx.Err() == nil {
			o.onError(fmt.Errorf("outbox: %w", err))
			wake = nil
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(o.poll):
		}
	}
	return fmt.Errorf("outbox: drain: %w", context.Cause(ctx))
}

// takeTurn relays all that is due, unless another relay is at it. The lease only saves duplicates:
// each relay starts from the oldest row, so the first copies are in order even if two overlap.
func (o *Outbox) takeTurn(ctx context.Context, name string) (worked bool, err error) {
	if rows, err := o.table.due(ctx, 1, nil); err != nil || len(rows) == 0 {
		return false, wrap("read the table", err)
	}
	if err := o.conn.Connect(ctx); err != nil { // until then, a relay that has a broker may go
		return false, wrap("connect", err)
	}
	hold := func(ctx context.Context) (bool, error) { return o.table.hold(ctx, name, o.lease) }
	if held, err := hold(ctx); err != nil || !held {
		return false, wrap("take the lease", err)
	}
	held, stopRenewing := lease.Keep(ctx, o.lease, hold)
	sending, stopSending := outlast(ctx, held, grace)
	storing, stopStoring := outlast(ctx, context.WithoutCancel(ctx), 2*grace)
	defer stopStoring()

	t := &turn{Outbox: o, sending: sending, storing: storing, busy: map[string]bool{}, results: make(chan result)}
	if err = t.run(ctx); err != nil {
		stopSending()
	}
	for len(t.busy) > 0 {
		err = errors.Join(err, t.settle([]result{<-t.results}))
	}
	stopSending()
	stopRenewing()
	return true, errors.Join(err, wrap("give back the lease", o.table.release(storing, name)))
}

// outlast returns a child of parent that also ends a while after ctx does.
func outlast(ctx, parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	child, cancel := context.WithCancel(parent)
	timer := time.AfterFunc(by, cancel)
	timer.Stop()
	stop := context.AfterFunc(ctx, func() { timer.Reset(by) })
	return child, func() {
		stop()
		timer.Stop()
		cancel()
	}
}

func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
