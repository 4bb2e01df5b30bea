package jms

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/internal/schedule"
)

// ID returns the JMSMessageID. It is empty on a new message, unless [Message.SetID] was called.
func (m *Message) ID() string {
	if m.numberedID {
		return m.env.ID + string(strconv.AppendInt(make([]byte, 0, 20), m.env.Sequence, 10))
	}
	return m.env.ID
}

// SetID chooses the id under which the message is sent, in place of a generated one. "ID:" is put
// in front if it is missing, as JMS requires. The broker does not drop repeats by this id.
//
// On ActiveMQ the id travels in the property gojmsId, since no STOMP client could acknowledge a
// message that had it as its header. gojms restores it, and other clients see [Message.BrokerID].
func (m *Message) SetID(id string) {
	if id != "" && !strings.HasPrefix(id, "ID:") {
		id = "ID:" + id
	}
	m.env.ID, m.keepID, m.numberedID, m.brokerID = id, true, false, new(atomic.Pointer[string])
}

// BrokerID returns the JMSMessageID that other clients see on a message whose id was chosen. It is
// known from the moment that the message's latest send is written, and only over OpenWire.
// Otherwise it returns ID.
func (m *Message) BrokerID() string {
	if m.brokerID != nil {
		if id := m.brokerID.Load(); id != nil {
			return *id
		}
	}
	return m.ID()
}

// Destination returns the queue or topic from which the message was received.
func (m *Message) Destination() Destination { return m.env.Destination }

// OriginalDestination returns where a dead letter came from, or where the original of a composite's
// or virtual topic's copy was sent. Otherwise it is zero.
func (m *Message) OriginalDestination() Destination { return m.env.OriginalDestination }

// Timestamp returns when the message was sent, by the sender's clock.
func (m *Message) Timestamp() time.Time { return m.env.Timestamp }

// DeliveryCount returns 1 on the first delivery, 2 on the second, and so on. It includes the
// broker's count, which also rises when a consumer goes away with the message prefetched.
func (m *Message) DeliveryCount() int { return 1 + m.env.Redeliveries + int(m.repeats.Load()) }

// Redelivered reports whether the message may have been delivered before.
func (m *Message) Redelivered() bool { return m.DeliveryCount() > 1 }

// UserID returns the sender's login, if the broker is set to pass it on.
func (m *Message) UserID() string { return m.env.UserID }

// CorrelationID returns the JMSCorrelationID.
func (m *Message) CorrelationID() string { return m.env.CorrelationID }

// SetCorrelationID sets the JMSCorrelationID.
func (m *Message) SetCorrelationID(id string) { m.env.CorrelationID = id }

// ReplyTo returns the JMSReplyTo, which is zero if no reply is wanted.
func (m *Message) ReplyTo() Destination { return m.env.ReplyTo }

// SetReplyTo sets the JMSReplyTo.
func (m *Message) SetReplyTo(d Destination) { m.env.ReplyTo = d.bare() }

// Type returns the JMSType.
func (m *Message) Type() string { return m.env.Type }

// SetType sets the JMSType.
func (m *Message) SetType(t string) { m.env.Type = t }

// GroupID returns the JMSXGroupID.
func (m *Message) GroupID() string { return m.env.GroupID }

// SetGroupID sets the JMSXGroupID. A queue gives all the messages of a group to one consumer, in order.
func (m *Message) SetGroupID(id string) { m.env.GroupID = id }

// GroupSequence returns the JMSXGroupSeq.
func (m *Message) GroupSequence() int32 { return m.env.GroupSequence }

// SetGroupSequence sets the JMSXGroupSeq. A negative value closes the group.
func (m *Message) SetGroupSequence(n int32) { m.env.GroupSequence = n }

// Persistent reports whether the message survives a restart of the broker.
func (m *Message) Persistent() bool { return m.env.Persistent }

// SetPersistent sets the delivery mode.
func (m *Message) SetPersistent(persistent bool) { m.env.Persistent = persistent }

// Priority returns the JMSPriority, from 0 to 9.
func (m *Message) Priority() int { return int(m.env.Priority) }

// SetPriority sets the JMSPriority, from 0 to 9. A queue delivers by priority only if the broker
// is configured for it.
func (m *Message) SetPriority(priority int) error {
	if priority < 0 || priority > 9 {
		return fmt.Errorf("priority %d is not from 0 to 9", priority)
	}
	m.env.Priority = uint8(priority)
	return nil
}

// Expiration returns when a received message expires, or zero for never.
func (m *Message) Expiration() time.Time { return m.env.Expiration }

// TTL returns what [Message.SetTTL] set.
func (m *Message) TTL() time.Duration { return m.ttl }

// SetTTL makes the message expire that long after it is sent. Zero means never.
func (m *Message) SetTTL(ttl time.Duration) error {
	if err := notNegative("time to live", ttl); err != nil {
		return err
	}
	m.ttl, m.env.Expiration = ttl, time.Time{}
	return nil
}

// Schedule returns what [Message.SetSchedule] set.
func (m *Message) Schedule() Schedule {
	if m.env.Schedule == nil {
		return Schedule{}
	}
	return *m.env.Schedule
}

// SetSchedule asks the broker to deliver the message later. The zero Schedule means at once.
// Sending to a broker that would ignore a schedule fails with [ErrUnsupported].
func (m *Message) SetSchedule(s Schedule) error {
	if err := s.validate(); err != nil {
		return err
	}
	m.env.Schedule = nil
	if s != (Schedule{}) {
		m.env.Schedule = new(s)
	}
	return nil
}

func (s Schedule) validate() error {
	switch {
	case s.Delay < 0 || s.Period < 0 || s.Repeat < 0:
		return fmt.Errorf("schedule %+v has a negative field", s)
	case s.Period > 0 && s.Repeat == 0:
		return fmt.Errorf("a period of %v has no effect without a number of repeats", s.Period)
	case s.Cron != "":
		return schedule.CheckCron(s.Cron)
	}
	return nil
}
