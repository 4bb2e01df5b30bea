package openwire

import "cmp"

// Message is a message of any kind. Times are in milliseconds since 1970.
type Message struct {
	Header
	// Kind is one of TypeMessage to TypeBlobMessage. Zero is written as TypeMessage.
	Kind Type

	ProducerID            ProducerID
	Destination           Destination
	TransactionID         TransactionID
	OriginalDestination   Destination
	MessageID             MessageID
	OriginalTransactionID TransactionID
	GroupID               string
	GroupSequence         int32
	CorrelationID         string
	Persistent            bool
	Expiration            int64
	Priority              byte
	ReplyTo               Destination
	Timestamp             int64
	JMSType               string
	// Content is the encoded body: see [Message.Body] and [Message.SetBody].
	Content []byte
	// Properties is an encoded primitive map: see [DecodeMap] and [AppendMap].
	Properties []byte
	// DataStructure is what an advisory message is about.
	DataStructure         Object
	TargetConsumerID      ConsumerID
	Compressed            bool
	RedeliveryCounter     int32
	BrokerPath            []BrokerID
	Arrival               int64
	UserID                string
	ReceivedByDFBridge    bool
	Droppable             bool
	Cluster               []BrokerID
	BrokerInTime          int64
	BrokerOutTime         int64
	GroupFirstForConsumer bool

	// Blob is used only if Kind is TypeBlobMessage.
	Blob *Blob
}

// Blob says where the body of a blob message is kept.
type Blob struct {
	URL, MIMEType   string
	DeletedByBroker bool
}

func (x *Message) wireType() Type { return cmp.Or(x.Kind, TypeMessage) }

func (x *Message) fields(c *coder) {
	c.header(&x.Header)
	c.cachedProducerID(&x.ProducerID)
	c.cachedDestination(&x.Destination)
	c.cachedTransactionID(&x.TransactionID)
	c.cachedDestination(&x.OriginalDestination)
	c.messageID(&x.MessageID)
	c.cachedTransactionID(&x.OriginalTransactionID)
	c.string(&x.GroupID)
	c.int32(&x.GroupSequence)
	c.string(&x.CorrelationID)
	c.bool(&x.Persistent)
	c.int64(&x.Expiration)
	c.byte(&x.Priority)
	c.destination(&x.ReplyTo)
	c.int64(&x.Timestamp)
	c.name(&x.JMSType)
	c.bytes(&x.Content)
	contentEnd := c.offset()
	c.bytes(&x.Properties)
	c.object(&x.DataStructure)
	c.cachedConsumerID(&x.TargetConsumerID)
	c.bool(&x.Compressed)
	c.int32(&x.RedeliveryCounter)
	c.brokerPath(&x.BrokerPath)
	c.int64(&x.Arrival)
	c.name(&x.UserID)
	c.bool(&x.ReceivedByDFBridge)
	c.bool(&x.Droppable)
	c.brokerPath(&x.Cluster)
	c.int64(&x.BrokerInTime)
	c.int64(&x.BrokerOutTime)
	c.bool(&x.GroupFirstForConsumer)
	if x.Kind == TypeBlobMessage {
		c.blob(&x.Blob)
	} else if c.decoding {
		x.Blob = nil
	}
	c.trailer = c.offset() - contentEnd
}

func (c *coder) blob(p **Blob) {
	b := *p
	if c.decoding || b == nil {
		b = new(Blob)
	}
	c.string(&b.URL)
	c.string(&b.MIMEType)
	if c.bool(&b.DeletedByBroker); c.decoding {
		*p = b
	}
}

// message moves the message of a dispatch.
func (c *coder) message(p **Message) {
	var t Type
	if *p != nil {
		t = (*p).wireType()
	}
	t = c.open(t)
	if c.decoding {
		*p = nil
	}
	if t != 0 && !t.isMessage() {
		c.misplaced(t, "a message")
	}
	if !t.isMessage() || !c.enter() {
		return
	}
	if c.decoding {
		if *p, c.spare = c.spare, nil; *p == nil {
			*p = new(Message)
		}
		(*p).Kind = t
	}
	(*p).fields(c)
	c.depth--
}
