package jms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// An acknowledgement waits this long at most, or for this many others, to go as one range.
const (
	ackDelay, lazyAckDelay = 5 * time.Millisecond, 50 * time.Millisecond
	ackRun                 = 128
)

// dueAcks are the acknowledgements that a consumer has yet to send.
type dueAcks struct {
	list  []*delivery
	timer *time.Timer
	armed bool
}

// consume acknowledges a message that the application has dealt with.
func (k *Consumer) consume(d *delivery) {
	k.consumed(d)
	k.acknowledge(d)
}

func (k *Consumer) consumed(d *delivery) {
	k.totals.Consumed++
	if d.setback == nil {
		d.custody.end()
	} else { // those who saw it fail may still have it
		k.conn.setbacks.forget(d.setback)
	}
}

func (k *Consumer) acknowledge(d *delivery) {
	a := &k.acks
	d.set(due)
	a.list = append(a.list, d)
	switch {
	case d.tag == nil || len(a.list) >= min(ackRun, k.window.base/2):
		k.flushAcks()
	case !a.armed:
		delay := ackDelay
		if k.session.mode == DupsOKAck {
			delay = lazyAckDelay
		}
		a.armed = true
		k.conn.reset(&a.timer, delay, func() {
			a.armed = false
			k.flushAcks()
		})
	}
}

func (k *Consumer) flushAcks() {
	list := k.acks.list
	if len(list) == 0 {
		return
	}
	k.fitWindow(false) // before the acknowledgements make room in a window that is too wide
	acks := runs(list)
	for i := range acks {
		k.subscription.link.raw.Submit(&acks[i], nil)
	}
	for _, d := range list {
		d.set(settled)
	}
	clear(list)
	k.acks.list = list[:0]
}

func (k *Consumer) expired(d *delivery) bool {
	at := d.env.Expiration
	return !at.IsZero() && !k.conn.cfg.DeliverExpired && k.purpose != browsing && time.Now().After(at)
}

func (k *Consumer) expire(d *delivery) {
	if s := &k.subscription; d.tag != nil {
		s.link.raw.Submit(&Ack{Subscription: s.id, Kind: Expired, Tags: []Tag{d.tag}}, nil)
	}
	k.totals.Expired++
	k.conn.setbacks.forget(d.setback)
	d.set(settled)
}

// unacknowledged returns the messages that Receive has returned, or a handler has left, unsettled.
func (k *Consumer) unacknowledged() []*delivery {
	var ds []*delivery
	for d, n := k.first, k.counts[handed]+k.counts[left]; n > 0; d = d.next {
		if d.state == handed || d.state == left {
			n--
			if d.running == 0 {
				ds = append(ds, d)
			}
		}
	}
	return ds
}

// Ack acknowledges a received message, as [AckMode] describes, and waits until the broker has read
// that. It fails with [ErrStale] if the message has gone back to the broker, as after a reconnect, and
// with [ErrOutcomeUnknown] if no answer comes. Either way the message may be delivered again.
func (m *Message) Ack(ctx context.Context) error {
	d := m.delivery
	if d == nil || d.consumer.purpose == browsing {
		return errors.New("acknowledge: the message did not come from a consumer")
	}
	if err := d.ack(ctx); err != nil {
		return fmt.Errorf("acknowledge %s: %w", m, err)
	}
	return nil
}

func (d *delivery) ack(ctx context.Context) error {
	k := d.consumer
	c, s := k.conn, k.session
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case s.mode == Transacted:
		return errors.New("the session is transacted, so a commit consumes its messages")
	case d.state == settled && d.ackedOn == nil:
		return nil
	case d.state == settled, d.state == due:
	case d.state != handed && d.state != left:
		return ErrStale
	case s.mode == ClientAck && d.received:
		for _, other := range s.consumers {
			for _, earlier := range other.unacknowledged() {
				if earlier.received {
					other.consume(earlier)
				}
			}
			other.flushAcks()
		}
	default:
		k.consume(d)
	}
	l := cmp.Or(d.ackedOn, k.subscription.link)
	if l == nil {
		return nil
	}
	d.ackedOn = l
	answer := make(chan error, 1)
	l.ackers = append(l.ackers, acker{k, answer})
	l.confirmAcks()
	if err := l.wait(ctx, answer); err != nil {
		return &outcomeError{outcome: ErrOutcomeUnknown, cause: err}
	}
	d.ackedOn = nil
	return nil
}

// acker is a call of [Message.Ack] that waits for its turn.
type acker struct {
	consumer *Consumer
	answer   chan<- error
}

// confirmAcks sends the acknowledgements of all who wait, and one ping to answer them. Those who
// come while it is under way share the next.
func (l *link) confirmAcks() {
	ackers := l.ackers
	if l.confirming || len(ackers) == 0 {
		return
	}
	l.ackers, l.confirming = nil, true
	for _, a := range ackers {
		a.consumer.flushAcks()
	}
	l.submit(&Ping{}, func(err error) {
		for _, a := range ackers {
			a.answer <- err
		}
		l.confirming = false
		l.confirmAcks()
	})
}
