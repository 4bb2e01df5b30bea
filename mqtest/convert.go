package mqtest

import (
	"bytes"
	"time"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

func fromEnvelope(e *jms.Envelope) (m *openwire.Message, err error) {
	m = &openwire.Message{
		MessageID: openwire.MessageID{TextView: e.ID}, Destination: openwire.DestinationOf(e.Destination),
		ReplyTo: openwire.DestinationOf(e.ReplyTo), OriginalDestination: openwire.DestinationOf(e.OriginalDestination),
		CorrelationID: e.CorrelationID, JMSType: e.Type, GroupID: e.GroupID, GroupSequence: e.GroupSequence,
		Persistent: e.Persistent, Priority: e.Priority, Timestamp: e.Timestamp.UnixMilli(),
	}
	if !e.Expiration.IsZero() {
		m.Expiration = e.Expiration.UnixMilli()
	}
	if m.Properties, err = openwire.AppendMap(nil, e.Properties, openwire.Limits{}); err != nil {
		return nil, err
	}
	return m, m.SetBody(&e.Body, false, nil, openwire.Limits{})
}

func toEnvelope(m *openwire.Message) jms.Envelope {
	e := jms.Envelope{
		ID: m.MessageID.String(), Destination: m.Destination.JMS(), ReplyTo: m.ReplyTo.JMS(),
		OriginalDestination: m.OriginalDestination.JMS(), CorrelationID: m.CorrelationID, Type: m.JMSType,
		GroupID: m.GroupID, GroupSequence: m.GroupSequence, Persistent: m.Persistent, Priority: m.Priority,
		Redeliveries: int(m.RedeliveryCounter), Timestamp: time.UnixMilli(m.Timestamp),
	}
	if m.Expiration > 0 {
		e.Expiration = time.UnixMilli(m.Expiration)
	}
	e.Properties, _ = openwire.DecodeMap(m.Properties, openwire.Limits{})
	e.Body, _ = m.Body(openwire.Limits{})
	e.Body.Bytes = bytes.Clone(e.Body.Bytes)
	return e
}
