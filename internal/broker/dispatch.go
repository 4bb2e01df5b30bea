package broker

import (
	"slices"

	"github.com/gojms/gojms/internal/openwire"
)

// feed joins one consumer to one backlog.
type feed struct {
	consumer *consumer
	backlog  *backlog
	view     *view

	turn       uint64 // when it was last served
	hungrySlot int

	groups map[string]*group
	parked minHeap[*entry, byTurn] // of its groups, waiting for room
	stuck  []*entry                // of its groups, but refused by its selector
}

// group is the state of one JMSXGroupID on a queue.
type group struct {
	owner  *feed
	parked int
	// open says that the owner has had the group's first message, and not its last.
	open bool
}

// byClaim sorts the feeds that have room: by priority, then the fewest groups, then the longest wait.
type byClaim struct{}

func (byClaim) slot(f *feed) *int { return &f.hungrySlot }
func (byClaim) less(a, b *feed) bool {
	if pa, pb := a.consumer.info.Priority, b.consumer.info.Priority; pa != pb {
		return pa > pb
	}
	if len(a.groups) != len(b.groups) {
		return len(a.groups) < len(b.groups)
	}
	return a.turn < b.turn
}

func (b *Broker) addFeed(c *consumer, q *backlog, only filter) {
	i := slices.IndexFunc(q.views, func(v *view) bool { return v.filter.same(&only) })
	if i < 0 {
		i = len(q.views)
		q.views = append(q.views, &view{filter: only, cursors: make([]int, len(q.lanes))})
	}
	q.turns++
	f := &feed{consumer: c, backlog: q, view: q.views[i], turn: q.turns}
	f.view.feeds++
	q.feeds = append(q.feeds, f)
	c.feeds = append(c.feeds, f)
	q.claimExclusive(f)
	f.view.hungry.add(f)
	b.touch(q)
}

func (q *backlog) claimExclusive(f *feed) {
	const always = 127 // the priority that takes over even from its equal
	info := f.consumer.info
	if info.Exclusive && (q.exclusive == nil || info.Priority == always || info.Priority > q.exclusive.consumer.info.Priority) {
		q.exclusive = f
	}
}

// removeFeed frees a feed's groups for other consumers.
func (b *Broker) removeFeed(f *feed) {
	q := f.backlog
	q.feeds = without(q.feeds, f)
	f.view.hungry.remove(f)
	if f.view.feeds--; f.view.feeds == 0 {
		q.views = without(q.views, f.view)
	}
	if q.exclusive == f {
		q.exclusive = nil
		for _, other := range q.feeds {
			q.claimExclusive(other)
		}
	}
	for id := range f.groups {
		delete(q.groups, id)
	}
	for _, e := range slices.Concat(f.parked.items, f.stuck) {
		if e.state == parked {
			q.offerAgain(e)
		}
	}
	b.touch(q)
}

// wake follows any change that may have given a consumer room.
func (b *Broker) wake(c *consumer) {
	if c.browsing {
		b.browse(c)
	}
	c.rotation++ // so that one busy queue does not starve a wildcard's others
	for i := range c.feeds {
		f := c.feeds[(i+c.rotation)%len(c.feeds)]
		b.unpark(f)
		if !c.hasRoom() {
			return
		}
		if f.hungrySlot == 0 {
			f.view.hungry.add(f)
			b.touch(f.backlog)
		} else if f.backlog.exclusive == f {
			b.touch(f.backlog)
		}
	}
}

// pump dispatches from a backlog until no consumer with room has a message.
func (b *Broker) pump(q *backlog) {
	for q.size > 0 {
		f, e := q.nextPair()
		switch {
		case e == nil:
			return
		case e.msg.expired():
			b.expire(e)
		case e.msg.GroupID != "" && q.groups != nil:
			b.offerToGroup(f, e)
		default:
			b.dispatch(f, e, e.msg)
		}
	}
}

// nextPair returns the first entry that some consumer has room for, and the consumer with the best claim.
func (q *backlog) nextPair() (best *feed, first *entry) {
	if f := q.exclusive; f != nil {
		if !f.consumer.hasRoom() {
			return nil, nil
		}
		return f, f.view.peek(q)
	}
	for _, v := range q.views {
		f := v.hungry.top()
		for ; f != nil && !f.consumer.hasRoom(); f = v.hungry.top() {
			v.hungry.dropTop()
		}
		if f == nil {
			continue
		}
		e := v.peek(q)
		if e != nil && (first == nil || (byTurn{}).less(e, first) || e == first && (byClaim{}).less(f, best)) {
			best, first = f, e
		}
	}
	return best, first
}

// offerToGroup hands an entry to its group's owner, which f becomes if there is none.
func (b *Broker) offerToGroup(f *feed, e *entry) {
	q, id := f.backlog, e.msg.GroupID
	g := q.groups[id]
	if g == nil {
		g = &group{}
		q.groups[id] = g
	}
	// Number 1 starts a group afresh, but it cannot move while older messages wait for their owner.
	if g.owner == nil || g.parked == 0 && (!g.open || e.msg.GroupSequence == 1) {
		if g.owner != nil {
			delete(g.owner.groups, id)
		}
		if f.groups == nil {
			f.groups = map[string]*group{}
		}
		g.owner, g.open, f.groups[id] = f, false, g
	}
	e.state = parked
	g.parked++
	g.owner.parked.add(e)
	b.unpark(g.owner)
}

func (b *Broker) unpark(f *feed) {
	for e := f.parked.top(); e != nil && f.consumer.hasRoom(); e = f.parked.top() {
		f.parked.dropTop()
		switch {
		case e.state != parked:
		case e.msg.expired():
			b.expire(e)
		case !f.view.filter.matches(e):
			f.stuck = append(f.stuck, e)
		default:
			b.dispatchInGroup(f, e)
		}
	}
}

func (b *Broker) dispatchInGroup(f *feed, e *entry) {
	m := e.msg
	g := f.groups[m.GroupID]
	g.parked--
	if first := !g.open || m.GroupSequence == 1; first != m.GroupFirstForConsumer {
		m = m.clone()
		m.GroupFirstForConsumer = first
	}
	// As on ActiveMQ, a negative number closes only a group that had an owner before it.
	if g.open = !g.open || m.GroupSequence >= 0; !g.open && g.parked == 0 {
		delete(f.groups, m.GroupID)
		delete(f.backlog.groups, m.GroupID)
	}
	b.dispatch(f, e, m)
}

func (b *Broker) dispatch(f *feed, e *entry, m *message) {
	b.expiries.remove(e)
	e.state = inFlight
	e.dest.inFlight++
	e.dest.dispatched++
	f.consumer.deliver(e, m)

	f.backlog.turns++
	f.turn = f.backlog.turns
	f.view.hungry.fix(f)
}

// giveBack makes an entry that was in flight ready for another consumer.
func (b *Broker) giveBack(e *entry) {
	e.holder.release(e)
	if e.state == inFlight {
		e.dest.inFlight--
		if e.dest.queue != nil {
			e.backlog.requeue(e)
		} else {
			e.backlog.offerAgain(e)
		}
		b.watchExpiry(e)
		b.touch(e.backlog)
	}
}

// browse shows a browser as much of its snapshot as it has room for, and then the end.
func (b *Broker) browse(c *consumer) {
	for ; len(c.snapshot) > 0 && c.hasRoom(); c.snapshot = c.snapshot[1:] {
		if e := c.snapshot[0]; e.state != gone && e.txAcks == 0 && !e.msg.expired() && c.filter.matches(e) {
			c.deliver(&entry{msg: e.msg, dest: e.dest, redeliveries: e.redeliveries, state: gone}, e.msg)
		}
	}
	if c.hasRoom() {
		c.browsing, c.snapshot = false, nil
		c.deliverNothing()
	}
}

func (c *consumer) deliver(e *entry, m *message) {
	c.hold(e)
	c.dispatched++
	c.endPull()
	c.conn.post(&openwire.MessageDispatch{
		ConsumerID: c.info.ConsumerID, Destination: e.dest.name, Message: m.wire(), RedeliveryCounter: e.redeliveries,
	})
}

func (c *consumer) deliverNothing() {
	c.endPull()
	c.conn.post(&openwire.MessageDispatch{ConsumerID: c.info.ConsumerID})
}
