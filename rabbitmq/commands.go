package rabbitmq

// ExchangeKind says how an exchange matches routing keys with bindings.
type ExchangeKind string

// The kinds of exchange.
const (
	// Fanout sends each message to every bound queue, whatever the key.
	Fanout ExchangeKind = "fanout"
	// Direct sends a message to the queues that are bound with exactly its key.
	Direct ExchangeKind = "direct"
	// Topic matches keys of dotted words with patterns, in which "*" is one word and "#" is any number.
	Topic ExchangeKind = "topic"
)

// Arguments are RabbitMQ's optional settings, such as "x-max-length". A value is a string, bool,
// signed integer, float, []any or map[string]any, or a [time.Duration], which becomes milliseconds.
type Arguments map[string]any

// DeclareExchange creates an exchange. It fails if there is one of that name with other settings.
type DeclareExchange struct {
	Name      string
	Kind      ExchangeKind
	Arguments Arguments
}

// DeleteExchange deletes an exchange, if it exists, with its bindings.
type DeleteExchange struct{ Name string }

// DeclareQueue creates a queue. It fails if there is one of that name with other settings, such as
// the one that a first send or consumer creates, so it must come before those.
//
// The queue is then jms.Queue(Name). A classic queue needs "x-max-priority" to deliver by priority.
// It has no argument but those given, with one exception. RabbitMQ 4 drops a message that has come back
// to a quorum queue 20 times, so there a quorum queue gets an "x-delivery-limit" of -1, for none, unless
// it is given that or an "x-dead-letter-exchange".
type DeclareQueue struct {
	Name string
	// Quorum makes it a replicated queue.
	Quorum    bool
	Arguments Arguments
}

// InspectQueue counts what an existing queue has. Read its figures only after it has returned nil.
type InspectQueue struct {
	Name string
	// Ready is the number of messages that wait for a consumer. It leaves out those that one holds.
	Ready     int
	Consumers int
}

// DeleteQueue deletes a queue, if it exists, with its messages.
type DeleteQueue struct{ Name string }

// Bind routes to a queue the messages of an exchange that match Key. Both must exist.
type Bind struct{ Queue, Exchange, Key string }

// Unbind removes what the same [Bind] made.
type Unbind struct{ Queue, Exchange, Key string }

// Op implements [jms.Command].
func (*DeclareExchange) Op() string { return "declare a RabbitMQ exchange" }

// Op implements [jms.Command].
func (*DeleteExchange) Op() string { return "delete a RabbitMQ exchange" }

// Op implements [jms.Command].
func (*DeclareQueue) Op() string { return "declare a RabbitMQ queue" }

// Op implements [jms.Command].
func (*InspectQueue) Op() string { return "inspect a RabbitMQ queue" }

// Op implements [jms.Command].
func (*DeleteQueue) Op() string { return "delete a RabbitMQ queue" }

// Op implements [jms.Command].
func (*Bind) Op() string { return "bind a RabbitMQ queue" }

// Op implements [jms.Command].
func (*Unbind) Op() string { return "unbind a RabbitMQ queue" }
