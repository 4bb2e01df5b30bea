package jms

import "context"

// Transport opens links to a broker. It is the seam between this package and a protocol: a
// transport only moves frames and declares what its broker can do. Acknowledgement modes,
// redelivery, group commit, transactions and recovery are all on this side of the seam.
//
// Programs get a transport from a URL, through package gojms, and need nothing in this file.
type Transport interface {
	// Dial connects and logs in. ctx bounds the dial, not the link. An error that waiting cannot
	// cure matches [ErrAuthentication] or [ErrIncompatible].
	Dial(ctx context.Context, hello Hello) (Link, error)
}

// Hello says who is dialling.
//
// A [Connection] holds several links to one broker, because a broker that is full stops reading a
// sender's socket, and that must not hold up the consumers.
type Hello struct {
	// Name identifies the link. It is unique in the world, starts with "ID:", and is used again by
	// the link that replaces this one.
	Name string
	// ClientID is the JMS client id, or empty if this link has none.
	ClientID string
	// Reconnect is set if a link of this Name has been open before.
	Reconnect bool
	// Events receives what the broker says unasked.
	Events Events
}

// Events are a link's calls back. None is nil, and none blocks or runs user code. A link calls them
// from its own goroutines, with none of its locks held, since they may call [Link.Submit].
type Events struct {
	// Deliver hands over a message. The deliveries of one subscription come one at a time, in the
	// broker's order. The callee copies *d, and keeps what it refers to.
	Deliver func(subscription uint64, d *Delivery)
	// CaughtUp says that the link has handed over all that it has read. It must follow a delivery
	// that had More set, on the same goroutine, before the link waits for anything.
	CaughtUp func()
	// Drained ends a browse, or answers a [Pull] that found nothing.
	Drained func(subscription uint64)
	// Cancelled reports that the broker has ended a subscription and taken its messages back.
	Cancelled func(subscription uint64, cause error)
	// Blocked reports that the broker has announced the start or end of flow control.
	Blocked func(blocked bool)
	// Fault reports an error that belongs to no command with a completion. The link lives on.
	Fault func(err error)
	// Cluster passes on the broker's news of its peers.
	Cluster func(update ClusterUpdate)
	// DialFailed is called by a transport that keeps trying, after each round that reached no broker.
	DialFailed func(err error)
	// Lost is a link's last call, made exactly once if Dial succeeded, whatever ends the link. Commands
	// that have not completed by then never do.
	Lost func(cause error)
}

// ClusterUpdate is a broker's advice on where to connect.
type ClusterUpdate struct {
	// Brokers are the URLs of the cluster's members. If not empty, they replace the last update's.
	Brokers []string
	// Rebalance asks the client to move to the first of Brokers.
	Rebalance bool
	// MoveTo, if not empty, asks the client to move to this URL.
	MoveTo string
}

// Delivery is a message on its way in.
type Delivery struct {
	Envelope
	// NumberedID says that ID lacks its end, which is Sequence in decimal. Few handlers read it.
	NumberedID bool
	// Tag is whatever the link needs to acknowledge the message.
	Tag Tag
	// Size is about how many bytes the message took on the wire.
	Size int
	// More leaves the consumer's workers asleep until Events.CaughtUp, so that one wake-up serves a whole read.
	More bool
	// DecodeProperties, if not nil, stands in for Properties. It is called at most once, on first use.
	DecodeProperties func() (map[string]any, error)
	// DecodeBody stands in for Body, whose Kind is set already. With an error it returns the content
	// as it came, as a BytesBody, so that a dead letter can still carry it. For a map or a stream it may
	// be called again, and concurrently, and each result is the caller's own.
	DecodeBody func() (Body, error)
}

// Tag identifies a delivery to the link that made it, and means nothing to anyone else.
type Tag any

// Link is one socket to a broker. It is safe for concurrent use.
type Link interface {
	// Info describes the peer. It does not change.
	Info() LinkInfo
	// Submit queues a command and returns at once; commands reach the broker in the order of the
	// calls. The caller leaves cmd, and all that it refers to, unchanged from then on.
	//
	// done is called at most once, under the rules for [Events] and never from inside Submit: with
	// nil once the broker has carried the command out, with a [*BrokerError] if it refused, or with
	// an error matching [ErrNotSent] if the link would not write it, which also matches
	// [ErrUnsupported] if that is why, or [ErrOutcomeUnknown] if the broker acted in part.
	// A link that dies calls Events.Lost instead.
	//
	// With a nil done no answer is asked for, and a failure goes to Events.Fault.
	Submit(cmd Command, done func(error))
	// Close writes what is queued and says goodbye, unless ctx has ended or ends first: then it cuts
	// the socket. It returns after Events.Lost has, and may be called again.
	Close(ctx context.Context) error
}

// LinkInfo describes the peer of a [Link].
type LinkInfo struct {
	// Address is the broker's URL, without credentials or options.
	Address string
	// Capabilities says what the broker can do over this protocol.
	Capabilities Capabilities
	// SlowStaging says that the broker takes about as long to read messages as to commit them.
	SlowStaging bool
	// Sibling dials this same broker, once.
	Sibling Transport
	// Call, if not nil, is [Link.Submit] for a small command on a link that has no other unanswered.
	// To save waking other goroutines it may wait a little for the answer, and call done and the events
	// itself. The end of ctx ends that wait, and so does a Submit.
	Call func(ctx context.Context, cmd Command, done func(error))
	// BrokerID, if not nil, returns the id that other clients see on the message with that sequence
	// number, whatever id its sender chose.
	BrokerID func(sequence int64) string
}

// Capabilities says what a broker can do over a protocol. To ask for more is [ErrUnsupported].
type Capabilities struct {
	// System is "activemq" or "rabbitmq", and Protocol is "openwire", "stomp" or "amqp".
	System, Protocol string
	// MaxMessageSize is the most bytes that one message may take, or 0 for no known limit.
	MaxMessageSize int

	// AtomicTransactions means that a commit is all or none, even if the broker crashes.
	AtomicTransactions bool
	// GroupCommit means that confirmed persistent sends go faster in a shared transaction.
	GroupCommit bool
	// DuplicateSuppression means that the broker drops a persistent message that is sent again.
	DuplicateSuppression bool
	// PoisonAck means that [Poison] hands a message to the broker's dead-letter strategy.
	PoisonAck bool
	// FixedWindow means that [SetWindow] cannot go below a subscription's first window, and costs
	// too much to use for tuning.
	FixedWindow bool

	// Selectors, Browse, Exclusive, Retroactive and ConsumerPriority go with the fields of [Subscribe].
	Selectors, Browse, Exclusive, Retroactive, ConsumerPriority bool
	// Pull means that a subscription can have a window of 0.
	Pull bool
	// Groups means that messages of one group go to one consumer, and arrive with their group id.
	Groups bool
	// QueueWildcards means that a consumer can name several queues with a wildcard.
	QueueWildcards bool
	// Composites means that one destination can stand for several.
	Composites bool
	// TypedProperties means that properties keep their types. Otherwise they arrive as strings.
	TypedProperties bool
	// MapBodies, StreamBodies and ObjectBodies go with the kinds of body.
	MapBodies, StreamBodies, ObjectBodies bool
	// Delay means that a [Schedule] can have a delay, and Recurring that it can have the rest, and
	// that jobs can be listed and cancelled.
	Delay, Recurring bool
	// Advisories means that the broker's advisory topics can be read.
	Advisories bool
}
