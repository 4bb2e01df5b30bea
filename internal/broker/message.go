package broker

import (
	"maps"

	"github.com/gojms/gojms/internal/openwire"
)

const maxPriority = 9

// message is a message in the broker. Once it is in a backlog it never changes, so connections
// encode it without the lock.
type message openwire.Message

func (m *message) wire() *openwire.Message { return (*openwire.Message)(m) }

func (m *message) key() messageKey { return keyOf(&m.MessageID) }

func keyOf(id *openwire.MessageID) messageKey {
	return messageKey{id.ProducerID, id.ProducerSequenceID}
}

// size is what ActiveMQ counts against limits and producer windows.
func (m *message) size() int64 { return int64(1024 + len(m.Content) + len(m.Properties)) }

// priority reads the field as Java does: a signed byte, forced into range.
func (m *message) priority() uint8 {
	if m.Priority > 127 {
		return 0
	}
	return min(m.Priority, maxPriority)
}

func (m *message) expired() bool { return m.Expiration > 0 && now() > m.Expiration }

func (m *message) clone() *message {
	c := *m
	return &c
}

// redirect returns a copy for another destination, which remembers this one.
func (m *message) redirect(to name) *message {
	c := m.clone()
	c.OriginalDestination, c.Destination = m.Destination, to
	return c
}

// properties decodes the properties. They were checked on the way in.
func (m *message) properties() map[string]any {
	properties, _ := openwire.DecodeMap(m.Properties, ownLimits)
	return properties
}

// editProperties sets some properties and removes others, in a message that is not yet shared.
func (m *message) editProperties(set map[string]any, remove ...string) {
	properties := map[string]any{}
	maps.Copy(properties, m.properties())
	maps.Copy(properties, set)
	for _, key := range remove {
		delete(properties, key)
	}
	if encoded, err := openwire.AppendMap(nil, properties, ownLimits); err == nil {
		m.Properties = encoded
	}
}
