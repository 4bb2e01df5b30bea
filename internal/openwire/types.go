// Package openwire is the codec for version 12 of ActiveMQ's OpenWire protocol. The client
// and the broker share it.
//
// A [Reader] turns a stream into commands, and an [Encoder] turns commands into frames. Each type
// lists its fields once, in a method that serves both directions. The zero value of a string, id or
// destination stands for Java's null, as does a nil slice or pointer.
package openwire

import "strconv"

// Version is the version of the protocol that this package speaks.
const Version = 12

// Type is the byte that says what kind of object follows.
type Type byte

// The types of object.
const (
	TypeWireFormatInfo         Type = 1
	TypeBrokerInfo             Type = 2
	TypeConnectionInfo         Type = 3
	TypeSessionInfo            Type = 4
	TypeConsumerInfo           Type = 5
	TypeProducerInfo           Type = 6
	TypeTransactionInfo        Type = 7
	TypeDestinationInfo        Type = 8
	TypeRemoveSubscriptionInfo Type = 9
	TypeKeepAliveInfo          Type = 10
	TypeShutdownInfo           Type = 11
	TypeRemoveInfo             Type = 12
	TypeControlCommand         Type = 14
	TypeFlushCommand           Type = 15
	TypeConnectionError        Type = 16
	TypeConsumerControl        Type = 17
	TypeConnectionControl      Type = 18
	TypeProducerAck            Type = 19
	TypeMessagePull            Type = 20
	TypeMessageDispatch        Type = 21
	TypeMessageAck             Type = 22
	TypeMessage                Type = 23
	TypeBytesMessage           Type = 24
	TypeMapMessage             Type = 25
	TypeObjectMessage          Type = 26
	TypeStreamMessage          Type = 27
	TypeTextMessage            Type = 28
	TypeBlobMessage            Type = 29
	TypeResponse               Type = 30
	TypeExceptionResponse      Type = 31
	TypeDataResponse           Type = 32
	TypeDataArrayResponse      Type = 33
	TypeIntegerResponse        Type = 34
	TypeNetworkBridgeFilter    Type = 91
	TypeQueue                  Type = 100
	TypeTopic                  Type = 101
	TypeTempQueue              Type = 102
	TypeTempTopic              Type = 103
	TypeMessageID              Type = 110
	TypeLocalTransactionID     Type = 111
	TypeXATransactionID        Type = 112
	TypeConnectionID           Type = 120
	TypeSessionID              Type = 121
	TypeConsumerID             Type = 122
	TypeProducerID             Type = 123
	TypeBrokerID               Type = 124
)

// String returns the type's number, as "type 21".
func (t Type) String() string { return "type " + strconv.Itoa(int(t)) }

func (t Type) isMessage() bool { return t >= TypeMessage && t <= TypeBlobMessage }

// Object is anything with a [Type]: a pointer to a command, or else a value, such as
// an id or a [Destination].
type Object interface{ wireType() Type }

// Command is an object that can be a frame of its own.
type Command interface {
	Object
	// Head returns the command's header.
	Head() *Header
	fields(c *coder)
}

// Header starts every command.
type Header struct {
	CommandID int32
	// ResponseRequired asks for a response whose CorrelationID is CommandID.
	ResponseRequired bool
}

// Head implements [Command].
func (h *Header) Head() *Header { return h }

var commands = [256]func() Command{
	TypeWireFormatInfo:         func() Command { return new(WireFormatInfo) },
	TypeBrokerInfo:             func() Command { return new(BrokerInfo) },
	TypeConnectionInfo:         func() Command { return new(ConnectionInfo) },
	TypeSessionInfo:            func() Command { return new(SessionInfo) },
	TypeConsumerInfo:           func() Command { return new(ConsumerInfo) },
	TypeProducerInfo:           func() Command { return new(ProducerInfo) },
	TypeTransactionInfo:        func() Command { return new(TransactionInfo) },
	TypeDestinationInfo:        func() Command { return new(DestinationInfo) },
	TypeRemoveSubscriptionInfo: func() Command { return new(RemoveSubscriptionInfo) },
	TypeKeepAliveInfo:          func() Command { return new(KeepAliveInfo) },
	TypeShutdownInfo:           func() Command { return new(ShutdownInfo) },
	TypeRemoveInfo:             func() Command { return new(RemoveInfo) },
	TypeControlCommand:         func() Command { return new(ControlCommand) },
	TypeFlushCommand:           func() Command { return new(FlushCommand) },
	TypeConnectionError:        func() Command { return new(ConnectionError) },
	TypeConsumerControl:        func() Command { return new(ConsumerControl) },
	TypeConnectionControl:      func() Command { return new(ConnectionControl) },
	TypeProducerAck:            func() Command { return new(ProducerAck) },
	TypeMessagePull:            func() Command { return new(MessagePull) },
	TypeMessageDispatch:        func() Command { return new(MessageDispatch) },
	TypeMessageAck:             func() Command { return new(MessageAck) },
	TypeMessage:                func() Command { return &Message{Kind: TypeMessage} },
	TypeBytesMessage:           func() Command { return &Message{Kind: TypeBytesMessage} },
	TypeMapMessage:             func() Command { return &Message{Kind: TypeMapMessage} },
	TypeObjectMessage:          func() Command { return &Message{Kind: TypeObjectMessage} },
	TypeStreamMessage:          func() Command { return &Message{Kind: TypeStreamMessage} },
	TypeTextMessage:            func() Command { return &Message{Kind: TypeTextMessage} },
	TypeBlobMessage:            func() Command { return &Message{Kind: TypeBlobMessage} },
	TypeResponse:               func() Command { return new(Response) },
	TypeExceptionResponse:      func() Command { return new(ExceptionResponse) },
	TypeDataResponse:           func() Command { return new(DataResponse) },
	TypeDataArrayResponse:      func() Command { return new(DataArrayResponse) },
	TypeIntegerResponse:        func() Command { return new(IntegerResponse) },
}
