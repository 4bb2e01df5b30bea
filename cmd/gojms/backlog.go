package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/jms"
)

const (
	// After a pause without a message the broker is asked whether any is left. Where it cannot say,
	// the backlog has been taken once none has come for as long as patience.
	pause, patience = 100 * time.Millisecond, time.Second
	// maxNewInARow is how many new messages may overtake the backlog, as by priority, at one time.
	maxNewInARow = 100
)

var errBacklogTaken = errors.New("the backlog has been taken")

// backlog tells the messages that were on a queue when a transfer began from those that came later.
// So a transfer ends even if a producer keeps going, or its own copies come back: a copy's timestamp
// is from this machine's clock. A timestamp in the future is from another, and says nothing.
type backlog struct{ cutoff time.Time }

func (b *backlog) begin() {
	b.cutoff = time.Now().Truncate(time.Millisecond).Add(time.Millisecond) // timestamps have no more digits
	time.Sleep(time.Until(b.cutoff))
}

func (b *backlog) has(m *jms.Message) bool {
	return m.Timestamp().Before(b.cutoff) || m.Timestamp().After(time.Now())
}

// nextOfBacklog returns the next message that is not new, or errBacklogTaken.
func (t *transfer) nextOfBacklog(ctx context.Context) (*jms.Message, error) {
	began := time.Now()
	for range maxNewInARow {
		m, err := t.receive(ctx)
		if err != nil || t.backlog.has(m) {
			return m, err
		}
		if err := t.hold(m); err != nil {
			return nil, err
		}
		if time.Since(began) > patience {
			break
		}
	}
	return nil, t.overtaken(ctx)
}

// overtaken ends a transfer that gets only new messages. It returns errBacklogTaken, unless old ones
// wait behind those: at a lower priority, or on another queue of a wildcard.
func (t *transfer) overtaken(ctx context.Context) error {
	if err := t.settled(ctx); err != nil {
		return err
	}
	if caps, err := t.from.Capabilities(ctx); err != nil || !caps.Browse {
		return cmp.Or(err, errBacklogTaken)
	}
	if err := t.consumer.Close(ctx); err != nil { // over STOMP, a browse misses some of what it holds
		return err
	}
	old := 0
	for m, err := range t.from.Browse(ctx, t.source.dest, t.source.selector) {
		if err != nil {
			return err
		}
		if t.backlog.has(m) {
			if old++; old > t.kept {
				return codedError{exitIncomplete, fmt.Errorf("%s still has older messages: "+
					"new ones have overtaken them, or other consumers hold them", t.source.dest)}
			}
		}
	}
	return errBacklogTaken
}

// receive returns the next message, or errBacklogTaken. An outage is not mistaken for an empty queue.
func (t *transfer) receive(ctx context.Context) (*jms.Message, error) {
	for {
		m, err := receiveWithin(ctx, t.consumer, pause)
		if errors.Is(err, jms.ErrNoMessage) {
			m, err = t.lastCall(ctx)
		}
		if !errors.Is(err, jms.ErrDisconnected) || t.consumer.Err() != nil || ctx.Err() != nil {
			return m, err
		}
	}
}

// lastCall waits for a message that the broker may still have.
func (t *transfer) lastCall(ctx context.Context) (*jms.Message, error) {
	if err := t.settled(ctx); err != nil {
		return nil, err
	}
	if _, err := t.head(ctx); err != nil && t.consumer.Stats().Buffered == 0 {
		return nil, err
	}
	m, err := receiveWithin(ctx, t.consumer, patience)
	if !errors.Is(err, jms.ErrNoMessage) {
		return m, err
	}
	head, err := t.head(ctx)
	switch stats := t.consumer.Stats(); {
	case err != nil:
		return nil, err
	case !stats.Subscribed || stats.Buffered > 0:
		return nil, jms.ErrDisconnected // to have another go
	case head != nil && t.held == 0 && t.backlog.has(head):
		return nil, codedError{exitIncomplete, fmt.Errorf("%s still has messages that the broker does not hand over: "+
			"other consumers may hold them", t.source.dest)}
	}
	return nil, errBacklogTaken
}

// head returns the queue's first message, or errBacklogTaken if there is none. On a broker that
// cannot browse it only makes a round trip, and returns nil.
func (t *transfer) head(ctx context.Context) (*jms.Message, error) {
	caps, err := t.from.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	if !caps.Browse {
		return nil, t.from.Ping(ctx)
	}
	for m, err := range t.from.Browse(ctx, t.source.dest, t.source.selector) {
		return m, err
	}
	return nil, errBacklogTaken
}
