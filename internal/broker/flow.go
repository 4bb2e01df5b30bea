package broker

import (
	"errors"
	"time"

	"github.com/gojms/gojms/internal/openwire"
)

// probeInterval is how often a connection that flow control has stopped is written to. Since it is
// not being read, only a failed write shows that its client has gone.
const probeInterval = 200 * time.Millisecond

// errSetAside says that a send will be answered later, when there is room for it.
var errSetAside = errors.New("set aside")

// enter passes a send through flow control. A full destination sets aside a send that expects some
// answer. Any other, and any at a full store, stops its connection, if mayBlock is set.
func (b *Broker) enter(s sending, mayBlock bool) error {
	var scratch [1]routed
	for {
		targets, err := b.route(scratch[:0], s.msg, s.conn)
		switch {
		case err != nil:
			return err
		case s.tx != nil && s.tx.ended:
			return throw(classJMS, "Send transaction completed while waiting for space")
		case s.msg.expired():
			for _, r := range targets {
				b.expireMessage(r.dest, r.msg)
			}
			return nil
		}
		d, storeFull := b.obstacle(targets)
		switch {
		case d == nil || storeFull && !mayBlock:
			b.accept(targets, s.tx)
			return nil
		case d.policy.FailWhenFull && storeFull:
			return throw(classResourceAllocation, "Persistent store is Full, 100%% of %d. Stopping producer (%s) to prevent flooding %s.",
				b.config.StoreLimit, s.msg.ProducerID, d.name)
		case d.policy.FailWhenFull:
			return throw(classResourceAllocation, "Usage Manager Memory Limit reached on %s.", d.name)
		case !storeFull && (s.windowed || s.msg.ResponseRequired):
			d.waiting = append(d.waiting, new(s))
			return errSetAside
		}
		if !s.conn.awaitSpace() {
			return ErrStopped
		}
	}
}

// obstacle returns a destination that has no room, in its memory or else in the store.
func (b *Broker) obstacle(targets []routed) (d *destination, storeFull bool) {
	for _, r := range targets {
		if r.dest.full() {
			return r.dest, false
		}
		if r.msg.Persistent && r.stored() && b.config.StoreLimit > 0 && b.stored >= b.config.StoreLimit {
			d, storeFull = r.dest, true
		}
	}
	return d, storeFull
}

// awaitSpace stops the connection until there may be room. It reports false if the connection ends.
func (c *connection) awaitSpace() bool {
	b := c.broker
	b.settle()
	if c.probe == nil {
		c.probe = time.AfterFunc(probeInterval, func() {
			b.mu.Lock()
			defer b.unlock()
			if c.probe = nil; c.socket.link.isCut() {
				c.cut()
			} else if len(c.outbox) == 0 {
				c.post(&openwire.KeepAliveInfo{})
			}
			b.space.Broadcast()
		})
	}
	b.space.Wait()
	return !c.closed
}

// charge counts a message against the limits, or with a sign of -1 stops counting it.
func (b *Broker) charge(d *destination, m *message, stored bool, sign int64) {
	wasFull := d.full()
	d.memory += sign * m.size()
	if wasFull && !d.full() {
		b.freed = append(b.freed, d)
		b.space.Broadcast()
	}
	if stored && m.Persistent {
		if b.stored += sign * m.size(); sign < 0 && b.config.StoreLimit > 0 {
			b.space.Broadcast()
		}
	}
}

// admitWaiting lets in the sends that were set aside, while there is room. As on ActiveMQ, that
// includes those of connections that have ended.
func (b *Broker) admitWaiting(d *destination) {
	for len(d.waiting) > 0 && (d.removed || !d.full()) {
		s := *d.waiting[0]
		d.waiting[0], d.waiting = nil, d.waiting[1:]
		err := b.enter(s, false)
		if err == nil {
			s.freeWindow()
		}
		s.conn.answer(s.msg.Header, s.msg.TransactionID, err)
	}
}
