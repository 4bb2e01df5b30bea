package openwire

// ConsumerInfo starts a consumer. A SubscriptionName makes it durable.
type ConsumerInfo struct {
	Header
	ConsumerID                 ConsumerID
	Browser                    bool
	Destination                Destination
	PrefetchSize               int32
	MaximumPendingMessageLimit int32
	DispatchAsync              bool
	Selector                   string
	ClientID                   string
	SubscriptionName           string
	NoLocal                    bool
	Exclusive                  bool
	Retroactive                bool
	Priority                   int8
	BrokerPath                 []BrokerID
	AdditionalPredicate        Object
	NetworkSubscription        bool
	OptimizedAcknowledge       bool
	NoRangeAcks                bool
	NetworkConsumerPath        []ConsumerID
}

func (*ConsumerInfo) wireType() Type { return TypeConsumerInfo }

func (x *ConsumerInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedConsumerID(&x.ConsumerID)
	c.bool(&x.Browser)
	c.cachedDestination(&x.Destination)
	c.int32(&x.PrefetchSize)
	c.int32(&x.MaximumPendingMessageLimit)
	c.bool(&x.DispatchAsync)
	c.string(&x.Selector)
	c.string(&x.ClientID)
	c.string(&x.SubscriptionName)
	c.bool(&x.NoLocal)
	c.bool(&x.Exclusive)
	c.bool(&x.Retroactive)
	c.int8(&x.Priority)
	c.brokerPath(&x.BrokerPath)
	c.object(&x.AdditionalPredicate)
	c.bool(&x.NetworkSubscription)
	c.bool(&x.OptimizedAcknowledge)
	c.bool(&x.NoRangeAcks)
	c.array(&x.NetworkConsumerPath, (*coder).consumerID)
}

// NetworkBridgeFilter is the AdditionalPredicate of a consumer that links two brokers.
type NetworkBridgeFilter struct {
	NetworkBrokerID BrokerID
	MessageTTL      int32
	ConsumerTTL     int32
}

func (NetworkBridgeFilter) wireType() Type { return TypeNetworkBridgeFilter }

func (x *NetworkBridgeFilter) fields(c *coder) {
	c.cachedBrokerID(&x.NetworkBrokerID)
	c.int32(&x.MessageTTL)
	c.int32(&x.ConsumerTTL)
}

// RemoveSubscriptionInfo deletes a durable subscription.
type RemoveSubscriptionInfo struct {
	Header
	ConnectionID     ConnectionID
	SubscriptionName string
	ClientID         string
}

func (*RemoveSubscriptionInfo) wireType() Type { return TypeRemoveSubscriptionInfo }

func (x *RemoveSubscriptionInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedConnectionID(&x.ConnectionID)
	c.string(&x.SubscriptionName)
	c.string(&x.ClientID)
}

// ConsumerControl changes a consumer's prefetch or, from the broker, closes it.
type ConsumerControl struct {
	Header
	Destination Destination
	Close       bool
	ConsumerID  ConsumerID
	Prefetch    int32
	Flush       bool
	Start       bool
	Stop        bool
}

func (*ConsumerControl) wireType() Type { return TypeConsumerControl }

func (x *ConsumerControl) fields(c *coder) {
	c.header(&x.Header)
	c.destination(&x.Destination)
	c.bool(&x.Close)
	c.consumerID(&x.ConsumerID)
	c.int32(&x.Prefetch)
	c.bool(&x.Flush)
	c.bool(&x.Start)
	c.bool(&x.Stop)
}

// MessagePull asks for one message on a consumer whose prefetch is 0. Timeout is in milliseconds:
// 0 waits for ever, and -1 not at all.
type MessagePull struct {
	Header
	ConsumerID    ConsumerID
	Destination   Destination
	Timeout       int64
	CorrelationID string
	MessageID     MessageID
}

func (*MessagePull) wireType() Type { return TypeMessagePull }

func (x *MessagePull) fields(c *coder) {
	c.header(&x.Header)
	c.cachedConsumerID(&x.ConsumerID)
	c.cachedDestination(&x.Destination)
	c.int64(&x.Timeout)
	c.string(&x.CorrelationID)
	c.messageID(&x.MessageID)
}

// MessageDispatch delivers a message. A nil Message ends a browse or answers an empty pull.
// RedeliveryCounter overrides the message's own.
type MessageDispatch struct {
	Header
	ConsumerID        ConsumerID
	Destination       Destination
	Message           *Message
	RedeliveryCounter int32
}

func (*MessageDispatch) wireType() Type { return TypeMessageDispatch }

func (x *MessageDispatch) fields(c *coder) {
	c.header(&x.Header)
	c.cachedConsumerID(&x.ConsumerID)
	c.cachedDestination(&x.Destination)
	c.message(&x.Message)
	c.int32(&x.RedeliveryCounter)
}

// AckType says what a [MessageAck] does.
type AckType byte

// The types of acknowledgement.
const (
	AckDelivered AckType = iota
	AckPoison
	AckStandard
	AckRedelivered
	AckIndividual
	AckUnmatched
	AckExpired
)

// MessageAck settles a range of dispatched messages. A zero FirstMessageID means "from the oldest",
// except in an individual acknowledgement.
type MessageAck struct {
	Header
	Destination    Destination
	TransactionID  TransactionID
	ConsumerID     ConsumerID
	AckType        AckType
	FirstMessageID MessageID
	LastMessageID  MessageID
	MessageCount   int32
	PoisonCause    *Throwable
}

func (*MessageAck) wireType() Type { return TypeMessageAck }

func (x *MessageAck) fields(c *coder) {
	c.header(&x.Header)
	c.cachedDestination(&x.Destination)
	c.cachedTransactionID(&x.TransactionID)
	c.cachedConsumerID(&x.ConsumerID)
	c.byte((*byte)(&x.AckType))
	c.messageID(&x.FirstMessageID)
	c.messageID(&x.LastMessageID)
	c.int32(&x.MessageCount)
	c.throwable(&x.PoisonCause)
}
