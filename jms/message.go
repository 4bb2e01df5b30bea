package jms

import (
	"cmp"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultPriority is the priority of a new message, on the JMS scale of 0 to 9.
const DefaultPriority = 4

// Message is a JMS message. A new one is persistent, has priority 4 and never expires.
//
// Sending copies a message and leaves it unchanged, so it can be sent again. One that was received
// is sent on with its body, properties and headers, under a new id and timestamp.
// Any number of goroutines may read a message, so long as none is changing it.
type Message struct {
	env Envelope
	ttl time.Duration
	// keepID says that env.ID was chosen by the program, and is not left over from a delivery.
	keepID bool
	// numberedID says that env.ID lacks its end, which [Message.ID] adds: see [Delivery.NumberedID].
	numberedID bool
	// brokerID goes with a chosen id. A send fills it in later, and so must not point into the message.
	brokerID *atomic.Pointer[string]

	lazy     *lazyParts // nil if everything is decoded
	delivery *delivery  // nil unless received by a consumer
	// repeats counts deliveries after the first that the broker knows nothing of.
	repeats atomic.Int32
}

// lazyParts decodes a received message's body and properties on first use.
type lazyParts struct {
	bodyOnce, propertiesOnce sync.Once
	decodeBody               func() (Body, error)
	decodeProperties         func() (map[string]any, error)
	body                     Body
	bodyErr, propertiesErr   error
}

func (l *lazyParts) hasBody() bool { return l != nil && l.decodeBody != nil }

// NewMessage returns a message with exactly the contents of e, id included, to be sent as it is.
func NewMessage(e Envelope) *Message {
	e.Properties = maps.Clone(e.Properties)
	return &Message{env: e, keepID: true, brokerID: new(atomic.Pointer[string])}
}

func newMessage(body Body) *Message {
	m := new(Message)
	m.Reset(body)
	return m
}

// NewEmptyMessage returns a message with headers and properties only.
func NewEmptyMessage() *Message { return newMessage(Body{}) }

// NewTextMessage returns a text message. The text must be valid UTF-8.
func NewTextMessage(text string) *Message { return newMessage(Body{Kind: TextBody, Text: text}) }

// NewBytesMessage returns a bytes message.
func NewBytesMessage(data []byte) *Message { return newMessage(Body{Kind: BytesBody, Bytes: data}) }

// NewMapMessage returns a map message. Its values convert as in [Message.SetProperty].
func NewMapMessage(entries map[string]any) *Message {
	return newMessage(Body{Kind: MapBody, Map: entries})
}

// NewStreamMessage returns a stream message. Its values convert as in [Message.SetProperty], and
// cannot be lists or maps.
func NewStreamMessage(values ...any) *Message {
	return newMessage(Body{Kind: StreamBody, Stream: values})
}

// NewObjectMessage returns an object message that carries a Java serialisation stream as it is.
func NewObjectMessage(serialised []byte) *Message {
	return newMessage(Body{Kind: ObjectBody, Bytes: serialised})
}

// Reset makes m a new message with that body, so that a sender can use one message for many sends.
// It panics on a message that was received.
func (m *Message) Reset(body Body) {
	if m.delivery != nil {
		panic("jms: Reset of a received message")
	}
	properties := emptied(m.env.Properties)
	*m = Message{}
	m.env.Persistent, m.env.Priority, m.env.Properties, m.env.Body, m.keepID = true, DefaultPriority, properties, body, true
}

// receive makes m the message of a delivery.
func (m *Message) receive(d *Delivery) {
	m.env, m.numberedID = d.Envelope, d.NumberedID
	if d.DecodeBody != nil || d.DecodeProperties != nil {
		m.lazy = &lazyParts{decodeBody: d.DecodeBody, decodeProperties: d.DecodeProperties}
	}
}

// Clone returns a copy whose headers and properties can be changed without touching m.
// The copy cannot be acknowledged.
func (m *Message) Clone() *Message {
	e, _ := m.Envelope()
	e.Redeliveries = m.DeliveryCount() - 1
	clone := NewMessage(e)
	clone.ttl, clone.keepID, clone.lazy = m.ttl, m.keepID, m.lazy // the parts keep any decoding error
	return clone
}

// Envelope returns the message as plain data, which shares memory with m and must not be changed.
// If the body or the properties cannot be decoded, it returns the rest with the error.
func (m *Message) Envelope() (Envelope, error) {
	var e Envelope
	err := m.copyTo(&e)
	return e, err
}

func (m *Message) copyTo(e *Envelope) error {
	_, propertiesErr := m.properties()
	if *e = m.env; m.lazy == nil && m.delivery == nil {
		return nil
	}
	var bodyErr error
	e.ID = m.ID()
	e.Body, bodyErr = m.Body()
	return cmp.Or(bodyErr, propertiesErr)
}

// String describes the message without showing its body or properties.
func (m *Message) String() string {
	if m.env.Destination.IsZero() {
		return fmt.Sprintf("%s message", m.Kind())
	}
	return fmt.Sprintf("%s message %s on %s", m.Kind(), m.ID(), m.env.Destination)
}
