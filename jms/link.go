package jms

import (
	"context"
	"fmt"

	"github.com/gojms/gojms/internal/deque"
)

// link is the connection's record of a [Link]. Once it has ended, whatever the Link says is ignored.
type link struct {
	channel *channel
	raw     Link
	info    LinkInfo
	ctx     context.Context // ends with the link
	cancel  context.CancelFunc
	cause   error // of the end

	subscriptions    map[uint64]*Consumer
	lastSubscription uint64
	paced            int                 // unanswered
	held             deque.Deque[func()] // paced commands that wait their turn
	ackers           []acker
	confirming       bool // a ping for earlier ackers is under way
	blocked          bool // the broker has announced flow control
	restoring        int  // temporary destinations that the broker has yet to create again
	schedulerOK      bool
}

func newLink(ch *channel) *link {
	l := &link{channel: ch, subscriptions: map[uint64]*Consumer{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *link) ended() bool { return l.cause != nil }

func (l *link) end(cause error) {
	if l.cause == nil {
		l.cause = cause
		l.cancel()
	}
}

func (l *link) lostErr() error { return fmt.Errorf("%w: %w", ErrDisconnected, l.cause) }

// cut closes the socket of a link that has ended, without a goodbye.
func (l *link) cut() {
	l.channel.conn.goroutines.Go(func() { _ = l.raw.Close(l.ctx) })
}

// locked runs fn with the connection's lock held, unless the link has ended.
func (l *link) locked(fn func()) {
	c := l.channel.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if !l.ended() {
		fn()
	}
}

// submit sends cmd, and runs done with the lock held if the answer comes before the link ends.
func (l *link) submit(cmd Command, done func(error)) {
	l.raw.Submit(cmd, l.guard(done))
}

func (l *link) guard(done func(error)) func(error) {
	return func(err error) { l.locked(func() { done(err) }) }
}

// call sends cmd, and lets go of the lock until the answer comes.
func (l *link) call(ctx context.Context, cmd Command) error {
	answer := make(chan error, 1)
	l.raw.Submit(cmd, func(err error) { answer <- err })
	if err := l.wait(ctx, answer); err != nil {
		return fmt.Errorf("%s: %w", cmd.Op(), err)
	}
	return nil
}

// wait lets go of the lock until an answer comes, or no longer can.
func (l *link) wait(ctx context.Context, answer <-chan error) error {
	c := l.channel.conn
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case err := <-answer:
		return err
	case <-l.ctx.Done():
		return l.lostErr()
	case <-ctx.Done():
		return contextErr(ctx)
	}
}

func (l *link) events() Events {
	c := l.channel.conn
	forConsumer := func(id uint64, fn func(*Consumer)) {
		l.locked(func() {
			if k := l.subscriptions[id]; k != nil {
				fn(k)
			}
		})
	}
	var filling []*Consumer // belongs to the goroutine that sets Delivery.More
	return Events{
		Deliver: func(id uint64, in *Delivery) {
			d := newDelivery(in)
			forConsumer(id, func(k *Consumer) {
				if in.More && !k.buffer.filling {
					k.buffer.filling, filling = true, append(filling, k)
				}
				k.deliver(d)
			})
		},
		CaughtUp: func() {
			if len(filling) == 0 {
				return
			}
			l.locked(func() {
				for _, k := range filling {
					k.buffer.filling = false
					k.wake()
				}
			})
			clear(filling)
			filling = filling[:0]
		},
		Drained: func(id uint64) { forConsumer(id, (*Consumer).drained) },
		Cancelled: func(id uint64, cause error) {
			forConsumer(id, func(k *Consumer) { k.resubscribe(cause) })
		},
		Blocked: func(blocked bool) {
			l.locked(func() {
				l.blocked = blocked
				c.updateBlocked()
			})
		},
		Fault: func(err error) {
			l.locked(func() {
				if l.channel.stream != nil {
					c.sendFault(fmt.Errorf("a send failed: %w", err))
				} else {
					c.fault(err)
				}
			})
		},
		Cluster: func(ClusterUpdate) {}, // it concerns the failover transport alone
		DialFailed: func(err error) {
			l.locked(func() {
				c.lastErr = err
				c.changed.broadcast()
			})
		},
		Lost: func(cause error) {
			l.locked(func() {
				if cause == nil {
					cause = ErrClosed
				}
				if l.channel.link == l {
					c.interrupt(cause)
				}
				l.end(cause)
			})
		},
	}
}
