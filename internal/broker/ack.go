package broker

import "github.com/gojms/gojms/internal/openwire"

func (c *connection) acknowledge(ack *openwire.MessageAck) error {
	con := c.consumers[ack.ConsumerID]
	if con == nil {
		return nil
	}
	tx, err := c.transaction(ack.TransactionID)
	if err != nil || con.dispatched == 0 {
		return err
	}
	c.woken = con
	b := c.broker
	switch ack.AckType {
	case openwire.AckIndividual:
		if e := con.find(&ack.LastMessageID); e != nil {
			b.settleEntry(con, e, tx)
			if tx != nil {
				con.extend(1)
			}
		}
		return nil
	case openwire.AckDelivered:
		if !con.plain() && con.find(&ack.LastMessageID) == nil {
			return uncorrelated(ack)
		}
		con.extend(int(max(0, ack.MessageCount)))
		return nil
	case openwire.AckPoison:
		if tx != nil {
			return throw(classJMS, "Poison ack cannot be transacted: %s", ack.LastMessageID)
		}
		return b.acknowledgeRange(con, ack, nil)
	case openwire.AckStandard, openwire.AckExpired, openwire.AckRedelivered:
		return b.acknowledgeRange(con, ack, tx)
	default:
		return throw(classJMS, "Invalid acknowledgment: type %d", ack.AckType)
	}
}

func uncorrelated(ack *openwire.MessageAck) error {
	return throw(classJMS, "Could not correlate acknowledgment with dispatched message: %s", ack.LastMessageID)
}

// find returns the oldest held entry with an id. Copies for several destinations share one, so it
// prefers an entry that no transaction has acknowledged.
func (c *consumer) find(id *openwire.MessageID) *entry {
	oldest := c.byID[keyOf(id)]
	for e := oldest; e != nil; e = e.sameID {
		if e.txAcks == 0 {
			return e
		}
	}
	return oldest
}

// span returns the first entry of an acknowledgement's range, and the range's length.
func (c *consumer) span(ack *openwire.MessageAck) (first *entry, n int, err error) {
	const unmatched = "Unmatched acknowledge: Could not find Message-ID %s in dispatched-list (%s of ack)"
	first = c.first
	if ack.FirstMessageID != (openwire.MessageID{}) {
		if first = c.byID[keyOf(&ack.FirstMessageID)]; first == nil {
			return nil, 0, throw(classJMS, unmatched, ack.FirstMessageID, "start")
		}
	}
	if last := keyOf(&ack.LastMessageID); c.byID[last] != nil {
		for e := first; e != nil; e = e.next {
			if n++; e.msg.key() == last && (e.sameID == nil || n >= int(ack.MessageCount)) {
				return first, n, nil
			}
		}
	}
	return nil, 0, throw(classJMS, unmatched, ack.LastMessageID, "end")
}

func (b *Broker) acknowledgeRange(c *consumer, ack *openwire.MessageAck, tx *transaction) error {
	e, n, err := c.span(ack)
	standard := ack.AckType == openwire.AckStandard
	switch {
	case c.plain(): // its acknowledgements only move the window
	case err != nil && !standard:
		return uncorrelated(ack)
	case err != nil:
		return err
	case standard && tx == nil && n != int(ack.MessageCount):
		return throw(classJMS, "Unmatched acknowledge: Expected message count (%d) differs from count in dispatched-list (%d)",
			ack.MessageCount, n)
	}
	if ack.AckType == openwire.AckRedelivered {
		return nil
	}
	if !standard {
		tx = nil
	}
	for range n {
		next := e.next
		if !standard && !c.plain() && e.state != gone {
			b.reject(e, ack)
		}
		b.settleEntry(c, e, tx)
		e = next
	}
	return nil
}

// reject dead-letters an entry that a consumer has found expired or poisonous.
func (b *Broker) reject(e *entry, ack *openwire.MessageAck) {
	switch cause := ack.PoisonCause; {
	case ack.AckType == openwire.AckExpired:
		b.expire(e)
	case cause == nil:
		b.deadLetter(e.dest, e.msg, "")
	case cause.Message == "":
		b.deadLetter(e.dest, e.msg, cause.Class)
	default:
		b.deadLetter(e.dest, e.msg, cause.Class+": "+cause.Message)
	}
}

// settleEntry consumes a held entry, now or when the transaction commits.
func (b *Broker) settleEntry(c *consumer, e *entry, tx *transaction) {
	if tx != nil {
		e.txAcks++
		tx.acks = append(tx.acks, heldEntry{c, e})
		return
	}
	b.consume(e)
	c.release(e)
	c.dequeued++
	c.extend(-1)
}
