package jms

// Command is something for a [Link] to do. This package submits pointers to the types in this file.
// A transport may define more, which programs run through [Connection.Exec].
type Command interface {
	// Op names the command in errors.
	Op() string
}

// Send sends one message outside any transaction. It completes once the broker has the message, on
// disk if it is persistent. While a full destination holds it back, later commands may complete.
type Send struct{ Envelope }

// Stage begins a transaction and sends messages in it. A link has one transaction at a time, and
// gets one Stage for each. It completes when the broker has read them all, so a Commit will not
// block. A full broker may stop reading the link until then. After a failure comes a Rollback.
//
// On ActiveMQ the messages must not ask for answers of their own. A full queue would set them
// aside, let the commit overtake them, and later add them to a transaction that has ended.
type Stage struct{ Messages []*Envelope }

// Commit consumes messages in the link's transaction, which it begins if there was no Stage, and
// commits. It completes once the result is on disk. After an error the transaction is over, and
// none of it took effect, unless the error matches [ErrOutcomeUnknown].
type Commit struct{ Acks []Ack }

// Rollback discards the staged messages.
type Rollback struct{}

// Subscribe starts a consumer. Deliveries may come before it completes.
type Subscribe struct {
	// ID is the subscription's number in later commands and in events. It is never used again.
	ID          uint64
	Destination Destination
	Selector    string
	// Durable is the name of a durable subscription, under the link's client id.
	Durable string
	// Window is how many messages may be delivered and not yet settled. With 0, each needs a Pull.
	Window int
	// Browse shows a queue's messages without consuming them, then reports Events.Drained.
	// Acknowledgements only move the window.
	Browse      bool
	Exclusive   bool
	Retroactive bool
	Priority    int8
	// PendingLimit, if above 0, lets the broker discard a topic's backlog beyond that many messages.
	PendingLimit int
}

// Unsubscribe ends a consumer and gives its unsettled messages back to the broker. A durable
// subscription lives on.
type Unsubscribe struct {
	ID uint64
	// LastSeen is the latest unsettled message that the application has seen, or nil. Where the
	// protocol allows, only that one and those before it count as redelivered afterwards.
	LastSeen Tag
}

// AckKind says how an [Ack] settles its messages.
type AckKind uint8

// The ways to settle a message.
const (
	// Consumed removes the messages.
	Consumed AckKind = iota
	// Expired removes a message whose time to live ran out before the application saw it.
	Expired
	// Poison dead-letters a message. It is used only under Capabilities.PoisonAck.
	Poison
)

// Ack settles delivered messages, and no others.
type Ack struct {
	Subscription uint64
	Kind         AckKind
	// Tags is a run: the messages are in the order of delivery, and no unsettled message of the
	// subscription lies between them. It has one element unless Kind is Consumed.
	Tags []Tag
	// Cause says why a message is Poison.
	Cause string
}

// SetWindow changes how many of a subscription's messages may be delivered and not yet settled.
// The size stays in force, however many messages are settled afterwards.
type SetWindow struct {
	Subscription uint64
	Size         int
	// Prefetch is the part of Size that is not taken by messages which the application holds for long.
	Prefetch int
}

// Pull asks for one message on a subscription whose window is 0. It replaces any earlier Pull that
// is still waiting, and is answered by one delivery or, unless Wait is set, by Events.Drained.
type Pull struct {
	Subscription uint64
	Wait         bool
}

// Ping completes once the broker has read and acted on every earlier command. It writes nothing to disk.
type Ping struct{}

// CreateTemp creates a temporary destination, whose name is the link's name, a colon and a number.
// It lives as long as the link, and the link's siblings can send to it, name it as a reply
// destination and consume from it. The next link of that name creates it again.
type CreateTemp struct{ Destination Destination }

// DeleteTemp deletes a temporary destination, with its messages.
type DeleteTemp struct{ Destination Destination }

// DeleteDurable deletes a durable subscription that has no consumer, with its messages.
type DeleteDurable struct{ Name string }

// CheckScheduler fails with [ErrUnsupported] if the broker is known to ignore a [Schedule].
type CheckScheduler struct{}

// Op implements [Command].
func (*Send) Op() string { return "send" }

// Op implements [Command].
func (*Stage) Op() string { return "send in a transaction" }

// Op implements [Command].
func (*Commit) Op() string { return "commit" }

// Op implements [Command].
func (*Rollback) Op() string { return "roll back" }

// Op implements [Command].
func (*Subscribe) Op() string { return "subscribe" }

// Op implements [Command].
func (*Unsubscribe) Op() string { return "close consumer" }

// Op implements [Command].
func (*Ack) Op() string { return "acknowledge" }

// Op implements [Command].
func (*SetWindow) Op() string { return "set prefetch" }

// Op implements [Command].
func (*Pull) Op() string { return "pull" }

// Op implements [Command].
func (*Ping) Op() string { return "ping" }

// Op implements [Command].
func (*CreateTemp) Op() string { return "create temporary destination" }

// Op implements [Command].
func (*DeleteTemp) Op() string { return "delete temporary destination" }

// Op implements [Command].
func (*DeleteDurable) Op() string { return "unsubscribe" }

// Op implements [Command].
func (*CheckScheduler) Op() string { return "check the scheduler" }
