package listener

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/gojms/gojms/jms"
)

const advisoryPrefix = "ActiveMQ.Advisory."

// Advisory is a source of ActiveMQ's notices about itself, whose events are of type E.
type Advisory[E any] struct {
	topic jms.Destination
	read  func(notice) E
}

// HandleAdvisory is [Handle] for advisories. For connections, consumers, producers and destinations,
// the broker first reports those that exist. On other brokers, starting fails with [jms.ErrUnsupported].
func HandleAdvisory[E any](c *Container, advisory Advisory[E], fn func(context.Context, E) error, opts ...Option) *Listener {
	if fn == nil {
		return Handle[*jms.Message](c, advisory.topic, nil, opts...)
	}
	return Handle(c, advisory.topic, func(ctx context.Context, msg *jms.Message) error {
		body, err := msg.Body()
		if err != nil {
			return Permanent(err)
		}
		return fn(ctx, advisory.read(notice{msg, body.Map}))
	}, opts...)
}

// ConnectionEvent reports that a client has connected or, with only its ID, that it has gone.
type ConnectionEvent struct {
	Removed                     bool
	ID, ClientID, User, Address string
}

// Connections reports the broker's clients. A gojms connection is several of them.
func Connections() Advisory[ConnectionEvent] {
	return Advisory[ConnectionEvent]{jms.Topic(advisoryPrefix + "Connection"), func(n notice) ConnectionEvent {
		return ConnectionEvent{
			Removed: n.removed(), ID: n.id("connectionId"),
			ClientID: n.text("clientId"), User: n.text("userName"), Address: n.text("clientIp"),
		}
	}}
}

// ConsumerEvent reports that a consumer has come or gone. One that has gone has only its ID,
// Destination and Count. The broker may leave ClientID empty: a [ConnectionEvent] has it.
type ConsumerEvent struct {
	Removed     bool
	ID          string
	Destination jms.Destination
	// Count is how many consumers the destination has now.
	Count                                          int
	ConnectionID, ClientID, Selector, Subscription string
}

// Consumers reports the consumers of dest, which may have wildcards.
func Consumers(dest jms.Destination) Advisory[ConsumerEvent] {
	return Advisory[ConsumerEvent]{topicAbout("Consumer", dest), func(n notice) ConsumerEvent {
		return ConsumerEvent{
			Removed: n.removed(), ID: n.id("consumerId"), Destination: n.subject(), Count: n.count("consumerCount"),
			ConnectionID: n.text("connectionId"), ClientID: n.text("clientId"),
			Selector: n.text("selector"), Subscription: n.text("subscriptionName"),
		}
	}}
}

// ProducerEvent reports that a producer has come or gone. One that has gone has no ConnectionID.
type ProducerEvent struct {
	Removed     bool
	ID          string
	Destination jms.Destination
	// Count is how many producers the destination has now.
	Count        int
	ConnectionID string
}

// Producers reports the producers that were created for dest, as Java's usually are. Those that
// name a destination with each message, as gojms does, are not among them.
func Producers(dest jms.Destination) Advisory[ProducerEvent] {
	return Advisory[ProducerEvent]{topicAbout("Producer", dest), func(n notice) ProducerEvent {
		return ProducerEvent{
			Removed: n.removed(), ID: n.id("producerId"), Destination: n.subject(), Count: n.count("producerCount"),
			ConnectionID: n.text("connectionId"),
		}
	}}
}

// DestinationEvent reports that a queue or topic has been created or deleted.
type DestinationEvent struct {
	Removed     bool
	Destination jms.Destination
}

// Destinations reports queues and topics, temporary ones included.
func Destinations() Advisory[DestinationEvent] {
	topic := func(kind string) jms.Destination { return jms.Topic(advisoryPrefix + kind) }
	all := jms.Composite(topic("Queue"), topic("Topic"), topic("TempQueue"), topic("TempTopic"))
	return Advisory[DestinationEvent]{all, func(n notice) DestinationEvent {
		return DestinationEvent{Removed: n.text("operation") == "remove", Destination: n.subject()}
	}}
}

// MessageEvent reports a message that reached nobody. If it was sent over STOMP, MessageID is the
// broker's own id for it, not the one that receivers see.
type MessageEvent struct {
	Destination              jms.Destination
	MessageID, CorrelationID string
}

// Expired reports the messages of dest whose time to live runs out.
func Expired(dest jms.Destination) Advisory[MessageEvent] {
	return Advisory[MessageEvent]{topicAbout("Expired", dest), func(n notice) MessageEvent {
		id := textProperty(n.msg, "orignalMessageId") // ActiveMQ's spelling
		return MessageEvent{Destination: n.watched(), MessageID: cmp.Or(n.text("messageId"), id), CorrelationID: n.text("correlationId")}
	}}
}

// NoConsumers reports the non-persistent messages that are sent to dest while it has no consumer.
// The broker's policy for dest must set sendAdvisoryIfNoConsumers. [Message] returns a copy of each.
func NoConsumers(dest jms.Destination) Advisory[MessageEvent] {
	return Advisory[MessageEvent]{topicAbout("NoConsumer", dest), func(n notice) MessageEvent {
		return MessageEvent{Destination: n.watched(), MessageID: n.msg.ID(), CorrelationID: n.msg.CorrelationID()}
	}}
}

// topicAbout returns the topic of one kind of event at dest, as in "ActiveMQ.Advisory.Consumer.Queue.orders".
func topicAbout(event string, dest jms.Destination) jms.Destination {
	if dest.IsZero() {
		return dest
	}
	var topics []jms.Destination
	for _, member := range dest.Members() {
		kind := ".Topic."
		if member.IsQueue() {
			kind = ".Queue."
		}
		topics = append(topics, jms.Topic(advisoryPrefix+event+kind+member.Name()))
	}
	return jms.Composite(topics[0], topics[1:]...)
}

// notice is an advisory message, with the map that the transport has made of what it is about.
type notice struct {
	msg   *jms.Message
	about map[string]any
}

func (n notice) text(key string) string {
	s, _ := n.about[key].(string)
	return s
}

func (n notice) removed() bool { return n.text("kind") == "remove" || n.text("kind") == "unsubscribe" }

func (n notice) id(key string) string { return cmp.Or(n.text("objectId"), n.text(key)) }

func (n notice) count(property string) int {
	count, _ := strconv.Atoi(textProperty(n.msg, property)) // zero if it is absent
	return count
}

// subject returns the destination that the notice names, or else the watched one.
func (n notice) subject() jms.Destination {
	if dest, err := jms.ParseDestination(n.text("destination")); err == nil && !dest.IsZero() {
		return dest
	}
	return n.watched()
}

// watched returns the destination that the notice's topic is about.
func (n notice) watched() jms.Destination {
	_, rest, _ := strings.Cut(strings.TrimPrefix(n.msg.Destination().Name(), advisoryPrefix), ".")
	kind, name, _ := strings.Cut(rest, ".")
	if name = strings.ReplaceAll(name, "&sbquo;", ","); kind == "Queue" {
		return jms.Queue(name)
	}
	return jms.Topic(name)
}
