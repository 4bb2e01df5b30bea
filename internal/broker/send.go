package broker

import "github.com/gojms/gojms/internal/openwire"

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
