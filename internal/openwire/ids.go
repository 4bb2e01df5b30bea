package openwire

import (
	"strconv"
	"strings"

	"github.com/gojms/gojms/jms"
)

// Destination is a queue or a topic.
type Destination struct {
	// Type is TypeQueue, TypeTopic, TypeTempQueue or TypeTempTopic.
	Type Type
	Name string
}

// DestinationOf returns the wire form of d. It is zero if d is, or if OpenWire has no such kind.
func DestinationOf(d jms.Destination) Destination {
	if !d.IsQueue() && !d.IsTopic() {
		return Destination{}
	}
	return Destination{TypeQueue + Type(d.Kind()-jms.KindQueue), d.Name()}
}

// JMS is the reverse of [DestinationOf].
func (d Destination) JMS() jms.Destination {
	if d.Type == 0 {
		return jms.Destination{}
	}
	return jms.NewDestination(jms.KindQueue+jms.DestinationKind(d.Type-TypeQueue), d.Name)
}

// String returns the destination as "queue://name".
func (d Destination) String() string { return d.JMS().String() }

func (d Destination) wireType() Type { return d.Type }

func (c *coder) destination(p *Destination) {
	switch t := c.open(p.Type); {
	case t >= TypeQueue && t <= TypeTempTopic:
		if c.name(&p.Name); c.decoding {
			p.Type = t
		}
	case t != 0:
		c.misplaced(t, "a destination")
	case c.decoding:
		*p = Destination{}
	}
}

// ConnectionID identifies a connection.
type ConnectionID string

func (ConnectionID) wireType() Type      { return TypeConnectionID }
func (id *ConnectionID) fields(c *coder) { c.name((*string)(id)) }

func (c *coder) connectionID(p *ConnectionID) {
	if c.openID(p, TypeConnectionID) {
		p.fields(c)
	}
}

// BrokerID identifies a broker.
type BrokerID string

func (BrokerID) wireType() Type      { return TypeBrokerID }
func (id *BrokerID) fields(c *coder) { c.name((*string)(id)) }

func (c *coder) brokerID(p *BrokerID) {
	if c.openID(p, TypeBrokerID) {
		p.fields(c)
	}
}

// SessionID identifies a session.
type SessionID struct {
	ConnectionID ConnectionID
	Value        int64
}

// String returns the id as Java prints it.
func (id SessionID) String() string { return joinID(id.ConnectionID, id.Value) }

func (SessionID) wireType() Type { return TypeSessionID }

func (id *SessionID) fields(c *coder) {
	id.ConnectionID.fields(c)
	c.int64(&id.Value)
}

func (c *coder) sessionID(p *SessionID) {
	if c.openID(p, TypeSessionID) {
		p.fields(c)
	}
}

// ConsumerID identifies a consumer.
type ConsumerID struct {
	ConnectionID ConnectionID
	SessionID    int64
	Value        int64
}

// String returns the id as Java prints it.
func (id ConsumerID) String() string { return joinID(id.ConnectionID, id.SessionID, id.Value) }

func (ConsumerID) wireType() Type { return TypeConsumerID }

func (id *ConsumerID) fields(c *coder) {
	id.ConnectionID.fields(c)
	c.int64(&id.SessionID)
	c.int64(&id.Value)
}

func (c *coder) consumerID(p *ConsumerID) {
	if c.openID(p, TypeConsumerID) {
		p.fields(c)
	}
}

// ProducerID identifies a producer.
type ProducerID struct {
	ConnectionID ConnectionID
	SessionID    int64
	Value        int64
}

// String returns the id as Java prints it.
func (id ProducerID) String() string { return joinID(id.ConnectionID, id.SessionID, id.Value) }

func (ProducerID) wireType() Type { return TypeProducerID }

func (id *ProducerID) fields(c *coder) {
	id.ConnectionID.fields(c)
	c.int64(&id.Value) // the reverse of ConsumerID
	c.int64(&id.SessionID)
}

func (c *coder) producerID(p *ProducerID) {
	if c.openID(p, TypeProducerID) {
		p.fields(c)
	}
}

// MessageID identifies a message by its ProducerID and ProducerSequenceID.
type MessageID struct {
	// TextView, if set, is what applications see as the JMSMessageID.
	TextView           string
	ProducerID         ProducerID
	ProducerSequenceID int64
	// BrokerSequenceID is filled in by the broker.
	BrokerSequenceID int64
}

// String returns the JMSMessageID.
func (id MessageID) String() string {
	switch {
	case id.TextView == "":
		p := &id.ProducerID
		return joinID(p.ConnectionID, p.SessionID, p.Value, id.ProducerSequenceID)
	case strings.HasPrefix(id.TextView, "ID:"):
		return id.TextView
	default:
		return "ID:" + id.TextView
	}
}

func (MessageID) wireType() Type { return TypeMessageID }

func (id *MessageID) fields(c *coder) {
	c.string(&id.TextView)
	c.cachedProducerID(&id.ProducerID)
	c.int64(&id.ProducerSequenceID)
	c.int64(&id.BrokerSequenceID)
}

func (c *coder) messageID(p *MessageID) {
	if c.openID(p, TypeMessageID) {
		p.fields(c)
	}
}

func joinID(connection ConnectionID, numbers ...int64) string {
	buf := append(make([]byte, 0, 128), connection...)
	for _, n := range numbers {
		buf = strconv.AppendInt(append(buf, ':'), n, 10)
	}
	return string(buf)
}

// TransactionID identifies a local transaction or, if XA is set, a distributed one.
type TransactionID struct {
	ConnectionID ConnectionID
	Value        int64

	XA       bool
	FormatID int32
	// GlobalID and BranchQualifier hold raw bytes.
	GlobalID, BranchQualifier string
}

// IsZero reports whether id stands for no transaction.
func (id TransactionID) IsZero() bool { return id.wireType() == 0 }

func (id TransactionID) wireType() Type {
	switch {
	case id.XA:
		return TypeXATransactionID
	case id.ConnectionID != "" || id.Value != 0:
		return TypeLocalTransactionID
	default:
		return 0
	}
}

func (id *TransactionID) fields(c *coder) {
	if id.XA {
		c.int32(&id.FormatID)
		c.binary(&id.GlobalID)
		c.binary(&id.BranchQualifier)
		return
	}
	c.int64(&id.Value)
	c.cachedConnectionID(&id.ConnectionID)
}

func (c *coder) transactionID(p *TransactionID) {
	t := c.open(p.wireType())
	if c.decoding {
		*p = TransactionID{XA: t == TypeXATransactionID}
	}
	if t == TypeLocalTransactionID || t == TypeXATransactionID {
		p.fields(c)
	} else if t != 0 {
		c.misplaced(t, "a transaction id")
	}
}
