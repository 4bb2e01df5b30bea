package openwire

// ProducerInfo starts a producer. Without a Destination it can send anywhere.
type ProducerInfo struct {
	Header
	ProducerID    ProducerID
	Destination   Destination
	BrokerPath    []BrokerID
	DispatchAsync bool
	WindowSize    int32
}

func (*ProducerInfo) wireType() Type { return TypeProducerInfo }

func (x *ProducerInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedProducerID(&x.ProducerID)
	c.cachedDestination(&x.Destination)
	c.brokerPath(&x.BrokerPath)
	c.bool(&x.DispatchAsync)
	c.int32(&x.WindowSize)
}

// ProducerAck frees Size bytes of a producer's window.
type ProducerAck struct {
	Header
	ProducerID ProducerID
	Size       int32
}

func (*ProducerAck) wireType() Type { return TypeProducerAck }

func (x *ProducerAck) fields(c *coder) {
	c.header(&x.Header)
	c.producerID(&x.ProducerID)
	c.int32(&x.Size)
}

// TransactionOp is a step in the life of a transaction.
type TransactionOp byte

// The steps of a transaction.
const (
	TxBegin TransactionOp = iota
	TxPrepare
	TxCommitOnePhase
	TxCommitTwoPhase
	TxRollback
	TxRecover
	TxForget
	TxEnd
)

// TransactionInfo begins or ends a transaction.
type TransactionInfo struct {
	Header
	ConnectionID  ConnectionID
	TransactionID TransactionID
	Operation     TransactionOp
}

func (*TransactionInfo) wireType() Type { return TypeTransactionInfo }

func (x *TransactionInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedConnectionID(&x.ConnectionID)
	c.cachedTransactionID(&x.TransactionID)
	c.byte((*byte)(&x.Operation))
}

// DestinationOp says what a [DestinationInfo] does.
type DestinationOp byte

// The operations on a destination.
const (
	DestinationAdd DestinationOp = iota
	DestinationRemove
)

// DestinationInfo creates or deletes a destination.
type DestinationInfo struct {
	Header
	ConnectionID ConnectionID
	Destination  Destination
	Operation    DestinationOp
	Timeout      int64
	BrokerPath   []BrokerID
}

func (*DestinationInfo) wireType() Type { return TypeDestinationInfo }

func (x *DestinationInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedConnectionID(&x.ConnectionID)
	c.cachedDestination(&x.Destination)
	c.byte((*byte)(&x.Operation))
	c.int64(&x.Timeout)
	c.brokerPath(&x.BrokerPath)
}
