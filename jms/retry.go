package jms

import "time"

// setback is what a connection remembers of a message that has failed. It outlasts the delivery, so
// that a reconnect or a new consumer neither forgets the attempts nor cuts the wait short.
type setback struct {
	key       setbackKey
	failures  int
	notBefore time.Time
	holder    *delivery // nil while the message is back with the broker

	// verdict is the dead letter's cause, once there are to be no more attempts.
	verdict         string
	copying, copied bool
}

// setbackKey tells a message from its copies, and from another that was sent under the same id.
type setbackKey struct {
	id, durable         string
	dest, original      Destination
	sequence, timestamp int64
}

func (d *delivery) key() setbackKey {
	e := &d.env
	return setbackKey{e.ID, d.consumer.cfg.Durable, e.Destination, e.OriginalDestination, e.Sequence, e.Timestamp.UnixMilli()}
}

// setbacks holds only the latest, since those whose messages another process takes are never forgotten.
type setbacks struct{ recent[setbackKey, *setback] }

// of returns the setback of d, which it starts if there is none.
func (s *setbacks) of(d *delivery) *setback {
	if d.setback != nil {
		return d.setback
	}
	d.setback = &setback{holder: d}
	if k := d.consumer; d.env.ID != "" && (k.dest.IsQueue() || !k.volatile()) {
		d.setback.key = d.key()
		s.put(d.setback.key, d.setback)
	}
	return d.setback
}

func (s *setbacks) forget(b *setback) {
	if b != nil {
		s.delete(b.key)
	}
}

// recall takes up a new delivery where its message left off, and reports whether it had failed before.
func (k *Consumer) recall(d *delivery) bool {
	s := &k.conn.setbacks
	if s.empty() || k.purpose == browsing {
		return false
	}
	key := d.key()
	b := s.get(key)
	if b == nil || b.holder != nil { // then this is only its twin
		return false
	}
	if (b.copying || b.copied) && d.env.Redeliveries == 0 {
		// Only a flagged repeat is sure to be the message that was copied. A second copy is the lesser harm.
		b = &setback{key: key, failures: b.failures, verdict: b.verdict}
	}
	d.setback, d.alone, b.holder = b, true, d
	if b.verdict == "" {
		k.rest(d, min(time.Until(b.notBefore), k.cfg.Redelivery.DelayAfter(b.failures))) // it may be another consumer's wait
	} else {
		k.deadLetter(d)
	}
	return true
}

// redeliver has messages that the application failed on tried again or dead-lettered. A nil cause
// means that it was not their fault, and costs them neither an attempt nor a wait.
func redeliver(ds []*delivery, cause error) {
	for _, d := range ds {
		switch k := d.consumer; {
		case d.state != handed && d.state != left && d.state != settling:
		case cause == nil:
			k.offer(d)
		case d.batched:
			d.alone = true
			k.offer(d)
		default:
			k.fail(d, cause)
		}
	}
}

func (k *Consumer) fail(d *delivery, cause error) {
	b := k.conn.setbacks.of(d)
	b.failures++
	k.totals.Failed++
	d.alone = true
	if IsPermanent(cause) || k.cfg.Redelivery.Exhausted(b.failures) {
		b.verdict = verdict(b.failures, cause)
		k.deadLetter(d)
		return
	}
	wait := k.cfg.Redelivery.DelayAfter(b.failures)
	b.notBefore = time.Now().Add(wait)
	k.rest(d, wait)
}

// rest offers d again after a wait. Unless the policy is non-blocking, it holds a worker and its group meanwhile.
func (k *Consumer) rest(d *delivery, wait time.Duration) {
	if wait <= 0 {
		k.offer(d)
		return
	}
	d.set(resting)
	if k.cfg.Redelivery.NonBlocking {
		d.leaveGroup()
		d.park()
	} else {
		k.joinGroup(d)
	}
	d.later(wait, func() {
		k.offer(d)
		k.demand()
	})
}

// Attempt returns 1 the first time that a message is handed over, and one more for each time that it
// has failed on this connection. It is what the redelivery policy counts; see also [Message.DeliveryCount].
func (m *Message) Attempt() int {
	d := m.delivery
	if d == nil {
		return 1
	}
	c := d.consumer.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.setback == nil {
		return 1
	}
	return d.setback.failures + 1
}

// FinalAttempt reports whether the message is dead-lettered if it fails now.
func (m *Message) FinalAttempt() bool {
	return m.delivery != nil && m.delivery.consumer.cfg.Redelivery.Exhausted(m.Attempt())
}
