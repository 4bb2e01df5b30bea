package mqtest

import (
	"bytes"
	"time"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// encode converts a message as a client's send would.
func encode(dest jms.Destination, msg *jms.Message) (*openwire.Message, error) {
	e, err := msg.Envelope()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if e.Destination = dest; e.Timestamp.IsZero() {
		e.Timestamp = now
	}
	if ttl := msg.TTL(); ttl > 0 {
		e.Expiration = now.Add(ttl)
	}
	m := new(openwire.Message)
	m.SetHeaders(&e)
	m.MessageID.TextView = e.ID
	if m.Properties, err = openwire.AppendMap(nil, openwire.Scheduled(e.Properties, e.Schedule), openwire.Limits{}); err != nil {
		return nil, err
	}
	if err := m.SetBody(&e.Body, false, nil, openwire.Limits{}); err != nil {
		return nil, err
	}
	return m, nil
}

func decode(encoded []*openwire.Message) []*jms.Message {
	var messages []*jms.Message
	for _, m := range encoded {
		messages = append(messages, jms.NewMessage(toEnvelope(m)))
	}
	return messages
}

// toEnvelope shares no bytes with m. A body that cannot be decoded is given as it came, as bytes.
func toEnvelope(m *openwire.Message) jms.Envelope {
	e := broker.Describe(m)
	if e.Body.Kind == jms.NoBody {
		return e
	}
	own := openwire.Message{Kind: m.Kind, Compressed: m.Compressed, Content: bytes.Clone(m.Content)}
	var err error
	if e.Body, err = own.Body(openwire.Limits{}); err != nil {
		e.Body = jms.Body{Kind: jms.BytesBody, Bytes: own.Content}
	}
	return e
}
