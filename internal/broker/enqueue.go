package broker

import "slices"

// enqueue adds a message to a destination for good.
func (b *Broker) enqueue(d *destination, m *message) {
	if d.removed || d.queue != nil && d.queue.duplicate(m) {
		return
	}
	b.sequence++
	m.MessageID.BrokerSequenceID = b.sequence
	m.BrokerInTime = now()
	m.BrokerOutTime = m.BrokerInTime
	d.enqueued++
	var heard bool
	if d.queue != nil {
		b.admit(d.queue, d, m)
		heard = len(d.queue.feeds) > 0
	} else {
		heard = b.fanOut(d, m)
	}
	if !heard {
		b.adviseNoConsumers(d, m)
	}
	for _, t := range b.taps {
		t.see(d.name, m)
	}
}

// admit adds a new message to one backlog, and to the store if it belongs there.
func (b *Broker) admit(q *backlog, d *destination, m *message) {
	e := b.place(q, d, m)
	if m.Persistent && q.owner != "" {
		e.storeKey = b.disk.putMessage(q.owner, m)
		b.mark(m.key())
	}
}

// place is admit without the store.
func (b *Broker) place(q *backlog, d *destination, m *message) *entry {
	e := &entry{msg: m, dest: d, redeliveries: m.RedeliveryCounter}
	q.push(e)
	d.size++
	b.charge(d, m, q.owner != "", +1)
	b.watchExpiry(e)
	b.touch(q)
	return e
}

// mark raises the store's record of a producer's highest number.
func (b *Broker) mark(id messageKey) {
	if highest := b.marks.at(id.producer); id.sequence > *highest {
		*highest = id.sequence
		b.disk.putMark(id)
	}
}

// drop removes an entry for good. A consumer that has it can still acknowledge it.
func (b *Broker) drop(e *entry) {
	q, d := e.backlog, e.dest
	switch e.state {
	case gone:
		return
	case parked:
		q.groups[e.msg.GroupID].parked--
	case inFlight:
		d.inFlight--
	case ready:
	}
	b.expiries.remove(e)
	q.remove(e)
	d.size--
	b.charge(d, e.msg, q.owner != "", -1)
	b.disk.deleteMessage(e.storeKey)
	if e.holder == nil {
		e.msg = nil
	}
}

// consume drops an entry and counts it as taken.
func (b *Broker) consume(e *entry) {
	if e.state != gone {
		e.dest.dequeued++
		b.drop(e)
	}
}

func (b *Broker) discardAll(q *backlog) {
	for _, e := range slices.Collect(q.all()) {
		b.drop(e)
	}
}
