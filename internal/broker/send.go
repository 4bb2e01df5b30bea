package broker

import (
	"errors"
	"strings"
	"time"

	"github.com/gojms/gojms/internal/openwire"
)

// probeInterval is how often a connection that flow control has stopped is written to. Since it is
// not being read, only a failed write shows that its client has gone.
const probeInterval = 200 * time.Millisecond

// errSetAside says that a send will be answered later, when there is room for it.
var errSetAside = errors.New("set aside")

// producer is a client's producer.
type producer struct {
	info  *openwire.ProducerInfo
	dests []*destination // those that count it
	// highest is the mark at or below which a connection that has failed over drops persistent messages.
	highest int64
	marked  bool
}

// sending is a client's message on its way in.
type sending struct {
	conn     *connection
	msg      *message
	tx       *transaction
	windowed bool
}

// routed is a message and the one destination that it is for.
type routed struct {
	dest *destination
	msg  *message
}

func (r routed) stored() bool { return !isTemporary(r.dest.name) }

func (c *connection) addProducer(info *openwire.ProducerInfo) error {
	b, id := c.broker, info.ProducerID
	if !c.hasSession(id.ConnectionID, id.SessionID) {
		return throw(classIllegalState, "Cannot add a producer to a session that had not been registered: %s:%d",
			id.ConnectionID, id.SessionID)
	}
	if c.producers[id] != nil {
		return nil
	}
	p := &producer{info: info}
	if info.Destination != (name{}) {
		names, err := members(info.Destination)
		if err != nil {
			return err
		}
		for _, n := range names {
			d, err := b.sendable(n, c)
			if err != nil {
				return err
			}
			p.dests = append(p.dests, d)
		}
	}
	for _, d := range p.dests {
		d.producers++
	}
	c.producers[id] = p
	b.adviseProducer(p, info, nil)
	return nil
}

func (c *connection) closeProducer(p *producer) {
	delete(c.producers, p.info.ProducerID)
	for _, d := range p.dests {
		d.producers--
	}
	c.broker.adviseProducer(p, &openwire.RemoveInfo{ObjectID: p.info.ProducerID}, nil)
}

// repeats reports whether a message is at or below the producer's mark, which it raises if not.
func (p *producer) repeats(b *Broker, m *message) bool {
	if !p.marked {
		p.marked, p.highest = true, -1
		if stored := b.marks.get(p.info.ProducerID); stored != nil {
			p.highest = *stored
		}
	}
	if !m.Persistent {
		return false
	}
	repeat := m.MessageID.ProducerSequenceID <= p.highest
	p.highest = max(p.highest, m.MessageID.ProducerSequenceID)
	return repeat
}

// send takes in a client's message, whose properties the caller has decoded.
func (c *connection) send(m *message, properties map[string]any) error {
	b, p := c.broker, c.producers[m.ProducerID]
	switch {
	case p == nil:
		return throw(classJMS, "Cannot send message to %s with invalid (null) producer state", m.Destination)
	case m.Kind == openwire.TypeBlobMessage:
		return lacks("blob messages")
	case m.MessageID == openwire.MessageID{}:
		return throw(classMessageFormat, "The message has no id")
	}
	s := sending{conn: c, msg: m, windowed: p.info.WindowSize > 0 && !m.ResponseRequired}
	if c.info.FailoverReconnect && p.repeats(b, m) {
		s.freeWindow()
		return nil
	}
	var err error
	if s.tx, err = c.transaction(m.TransactionID); err != nil {
		return err
	}
	if f := b.takeFault(RefuseSend, m.Destination); f != nil {
		return throw(classJMS, "%s", f.Reason)
	}
	b.source = selectorSource{msg: m, properties: properties}
	taken := b.answerStatistics(m, properties)
	if !taken {
		taken, err = b.divertToScheduler(m, properties, s.tx)
	}
	if !taken && err == nil {
		err = b.enter(s, true)
	}
	if err == nil {
		s.freeWindow()
	}
	return err
}

func (s sending) freeWindow() {
	if s.windowed {
		s.conn.post(&openwire.ProducerAck{ProducerID: s.msg.ProducerID, Size: int32(s.msg.size())})
	}
}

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

func (b *Broker) accept(targets []routed, tx *transaction) {
	for _, r := range targets {
		if tx == nil {
			b.enqueue(r.dest, r.msg)
			continue
		}
		tx.sends = append(tx.sends, r)
		b.charge(r.dest, r.msg, r.stored(), +1)
	}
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

// route appends a copy of the message for each member of a composite, and each queue of a virtual topic.
func (b *Broker) route(targets []routed, m *message, sender *connection) ([]routed, error) {
	if d := b.destinations[m.Destination]; d != nil {
		return b.routeTo(targets, d, m), nil
	}
	names, err := members(m.Destination)
	if err != nil {
		return nil, err
	}
	for _, n := range names {
		d, err := b.sendable(n, sender)
		if err != nil {
			return nil, err
		}
		each := m.redirect(n)
		if len(names) == 1 {
			each.OriginalDestination = m.OriginalDestination
		}
		targets = b.routeTo(targets, d, each)
	}
	return targets, nil
}

func (b *Broker) routeTo(targets []routed, d *destination, m *message) []routed {
	if d.name.Type == openwire.TypeTopic && strings.HasPrefix(d.name.Name, virtualTopicPrefix) {
		for _, queue := range b.virtual[d.name] {
			targets = append(targets, routed{queue, m.redirect(queue.name)})
		}
		for _, queue := range b.virtualWild {
			if queue.virtualTopic.matches(d.name) {
				targets = append(targets, routed{queue, m.redirect(queue.name)})
			}
		}
	}
	return append(targets, routed{d, m})
}

// publish sends a message on the broker's own behalf, which no limit holds back.
func (b *Broker) publish(m *message) error {
	targets, err := b.route(nil, m, nil)
	b.accept(targets, nil)
	return err
}

// publishOrLog is publish for when nobody waits for the result.
func (b *Broker) publishOrLog(m *message) {
	if err := b.publish(m); err != nil {
		b.log.Warn("dropped a message", "destination", m.Destination.String(), "error", err)
	}
}
