package jms

import "time"

// BodyKind is one of the JMS message types.
type BodyKind uint8

// The kinds of body.
const (
	NoBody BodyKind = iota
	TextBody
	BytesBody
	MapBody
	StreamBody
	// ObjectBody is a serialised Java object, which is carried as bytes and never deserialised.
	ObjectBody
)

var bodyKinds = [...]string{"none", "text", "bytes", "map", "stream", "object"}

// String returns "none", "text", "bytes", "map", "stream" or "object".
func (k BodyKind) String() string {
	if int(k) >= len(bodyKinds) {
		return "unknown"
	}
	return bodyKinds[k]
}

// Char is a Java char: one UTF-16 unit.
type Char uint16

// Body is the content of a message. Only the field that goes with Kind is used.
//
// The values in Map and Stream, like those of properties, are nil, bool, int8, int16, int32, int64,
// float32, float64, [Char], string, []byte, []any or map[string]any. A stream holds no list or map.
type Body struct {
	Kind   BodyKind
	Text   string
	Bytes  []byte // of a BytesBody or an ObjectBody
	Map    map[string]any
	Stream []any
}

// Envelope is a message as plain data: the form in which it crosses the [Transport] seam, and in
// which it can be stored. Most programs use [Message] instead.
type Envelope struct {
	// ID is the JMSMessageID. On the way out it is empty unless the sender chose one; a transport
	// then makes it from [Hello.Name] and Sequence.
	ID string
	// Sequence numbers the messages sent under one [Hello.Name], from 1 and in wire order. A message
	// that is sent again after a lost link keeps its number, so that the broker can drop the repeat.
	Sequence int64

	Destination Destination
	ReplyTo     Destination
	// OriginalDestination is where a dead letter, or a composite's or virtual topic's copy, was sent.
	OriginalDestination Destination

	CorrelationID string
	Type          string
	GroupID       string
	GroupSequence int32
	// GroupFirst marks the first message of its group to reach this consumer.
	GroupFirst bool
	// UserID is the sender's login, on brokers that are set to pass it on.
	UserID string

	Persistent bool
	Priority   uint8
	// Redeliveries is the broker's count of earlier deliveries: at least 1 if it flagged any.
	Redeliveries int
	// Timestamp is when the message was sent. Expiration is zero for "never".
	Timestamp, Expiration time.Time
	// Schedule asks the broker to deliver later. It is nil on the way in.
	Schedule *Schedule

	Properties map[string]any
	Body       Body
}

// Schedule asks the broker to deliver a message later, or more than once.
type Schedule struct {
	// Delay is the wait before the first delivery.
	Delay time.Duration
	// Repeat is the number of deliveries after the first, and Period is the time between them.
	Repeat int
	Period time.Duration
	// Cron is a five-field cron expression.
	Cron string
}
