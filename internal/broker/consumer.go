package broker

import (
	"time"

	"github.com/gojms/gojms/internal/openwire"
)

// consumer is a client's consumer or browser.
type consumer struct {
	conn     *connection
	info     *openwire.ConsumerInfo // never changed, since advisories share it
	patterns []pattern
	filter   filter

	feeds        []*feed
	rotation     int
	subscription *subscription // nil on queues
	browsing     bool          // the end is yet to be sent
	snapshot     []*entry      // what a browser has yet to see

	// It has room while held - extension < prefetch or, at prefetch 0, while a pull is open.
	prefetch, extension int
	pulling             bool
	pullTimer           *time.Timer

	// The dispatched and unsettled entries, in the order of dispatch.
	first, last *entry
	held        int
	byID        map[messageKey]*entry

	dispatched, dequeued int64
	closed               bool
}

func (c *consumer) wants(n name) bool { return anyMatches(c.patterns, n) }

func (c *consumer) attach(b *Broker, d *destination) { b.addFeed(c, d.queue, c.filter) }

// plain reports whether it is a topic's non-durable subscriber.
func (c *consumer) plain() bool { return c.subscription != nil && c.subscription.info == nil }

func (c *consumer) hasRoom() bool {
	if c.prefetch == 0 {
		return c.pulling
	}
	return c.held-c.extension < c.prefetch
}

// extend changes the window by n, which may be negative.
func (c *consumer) extend(n int) {
	if c.prefetch != 0 {
		c.extension = max(0, c.extension+n)
	}
}

func (c *consumer) hold(e *entry) {
	e.holder, e.prev = c, c.last
	if c.last != nil {
		c.last.next = e
	} else {
		c.first = e
	}
	c.last = e
	c.held++
	if twin := c.byID[e.msg.key()]; twin != nil {
		for twin.sameID != nil {
			twin = twin.sameID
		}
		twin.sameID = e
	} else {
		c.byID[e.msg.key()] = e
	}
}

func (c *consumer) release(e *entry) {
	if e.prev != nil {
		e.prev.next = e.next
	} else {
		c.first = e.next
	}
	if e.next != nil {
		e.next.prev = e.prev
	} else {
		c.last = e.prev
	}
	c.held--
	switch id := e.msg.key(); {
	case c.byID[id] != e:
		twin := c.byID[id]
		for twin.sameID != e {
			twin = twin.sameID
		}
		twin.sameID = e.sameID
	case e.sameID != nil:
		c.byID[id] = e.sameID
	default:
		delete(c.byID, id)
	}
	e.holder, e.prev, e.next, e.sameID = nil, nil, nil, nil
	if e.state == gone {
		e.msg = nil
	}
}

// consumerPatterns returns the members of a consumer's destination that are of its own kind.
func consumerPatterns(n name) ([]pattern, error) {
	names, err := members(n)
	var patterns []pattern
	for _, m := range names {
		if m.Type == n.Type {
			patterns = append(patterns, newPattern(m))
		}
	}
	return patterns, err
}

func (c *connection) addConsumer(info *openwire.ConsumerInfo) error {
	b, id := c.broker, info.ConsumerID
	switch {
	case !c.hasSession(id.ConnectionID, id.SessionID):
		return throw(classIllegalState, "Cannot add a consumer to a session that had not been registered: %s:%d",
			id.ConnectionID, id.SessionID)
	case c.consumers[id] != nil:
		return nil
	case info.NetworkSubscription || info.AdditionalPredicate != nil:
		return lacks("networks of brokers")
	case info.PrefetchSize < 0:
		return throw(classJMS, "Cannot have a prefetch size less than zero")
	}
	patterns, err := consumerPatterns(info.Destination)
	if err != nil {
		return err
	}
	only, err := b.newFilter(info)
	if err != nil {
		return err
	}
	con := &consumer{
		conn: c, info: info, patterns: patterns, filter: only,
		prefetch: int(info.PrefetchSize), byID: map[messageKey]*entry{},
	}
	switch {
	case !isQueue(info.Destination):
		if err := b.subscribe(con); err != nil {
			return err
		}
	case info.Browser:
		con.browsing = true
		for _, d := range b.matching(patterns) {
			con.snapshot = append(con.snapshot, d.queue.stored()...)
		}
	default:
		b.join(con, patterns, c)
	}
	c.consumers[id] = con
	b.adviseConsumer(con, info, nil)
	b.replayAdvisories(con)
	c.woken = con
	return nil
}

// closeConsumer gives a consumer's messages back. Those up to lastDelivered count as redelivered.
func (b *Broker) closeConsumer(c *consumer, lastDelivered int64) {
	c.closed = true
	c.endPull()
	delete(c.conn.consumers, c.info.ConsumerID)
	b.seekers = without[subscriber](b.seekers, c)
	for _, f := range c.feeds {
		b.removeFeed(f)
	}
	c.feeds, c.browsing, c.snapshot = nil, false, nil
	if c.plain() {
		b.unsubscribe(c.subscription)
	}
	c.countRedeliveries(lastDelivered)
	var next *entry
	for e := c.first; e != nil; e = next {
		// One that an open transaction has acknowledged stays until that ends.
		if next = e.next; e.txAcks == 0 {
			b.giveBack(e)
		}
	}
	b.adviseConsumer(c, &openwire.RemoveInfo{ObjectID: c.info.ConsumerID}, nil)
}

func (c *consumer) countRedeliveries(lastDelivered int64) {
	seen := lastDelivered == openwire.UnknownDelivered
	for e := c.last; e != nil; e = e.prev {
		sequence := e.arrival()
		seen = seen || sequence == lastDelivered
		if seen || c.subscription != nil && (lastDelivered == 0 || sequence <= lastDelivered) {
			e.redeliveries++
		}
	}
}

func (c *connection) pull(p *openwire.MessagePull) {
	b, con := c.broker, c.consumers[p.ConsumerID]
	if con == nil || con.prefetch != 0 {
		return
	}
	con.endPull()
	con.pulling = true
	b.wake(con)
	b.settle()
	switch {
	case !con.pulling:
	case p.Timeout < 0:
		con.deliverNothing()
	case p.Timeout > 0:
		var timer *time.Timer
		timer = time.AfterFunc(millis(p.Timeout), func() {
			b.mu.Lock()
			defer b.unlock()
			if con.pullTimer == timer {
				con.deliverNothing()
			}
		})
		con.pullTimer = timer
	}
}

func (c *consumer) endPull() {
	c.pulling = false
	if c.pullTimer != nil {
		c.pullTimer.Stop()
		c.pullTimer = nil
	}
}

func (c *connection) setPrefetch(control *openwire.ConsumerControl) {
	con := c.consumers[control.ConsumerID]
	if con == nil {
		return
	}
	if con.prefetch = int(max(0, control.Prefetch)); con.prefetch == 0 {
		con.extension = 0
	}
	c.woken = con
}
