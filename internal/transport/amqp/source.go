package amqp

import (
	"errors"
	"fmt"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
)

// source is the queue that a subscription reads.
type source struct {
	queue string
	// private is set if the queue goes with the subscription.
	private bool
}

// source finds or makes the queue for a subscription.
func (t *topology) source(cmd *jms.Subscribe, clientID string) (source, error) {
	d := cmd.Destination
	from, err := addressOf(d)
	if err == nil && d.Kind() == jms.KindTopic {
		from.key, err = bindingKey(from.key)
	}
	switch {
	case err != nil:
		return source{}, err
	case d.IsQueue():
		return source{queue: from.key}, t.sharedQueue(from.key, d.Kind())
	case cmd.Durable != "":
		queue := ownName("durable", clientID, cmd.Durable)
		return source{queue: queue}, t.durableQueue(queue, ownName("feed", clientID, cmd.Durable, from.exchange, from.key), from)
	default:
		queue, err := t.privateQueue(from, cmd.PendingLimit)
		return source{queue: queue, private: true}, err
	}
}

func (t *topology) sharedQueue(name string, kind jms.DestinationKind) error {
	if err := t.findQueue(name, kind); err != nil {
		return err
	}
	topic, ok := virtualTopic(name)
	if !ok {
		return nil
	}
	key, err := bindingKey(topic)
	if err != nil {
		return err
	}
	return t.bind(name, topicExchange, key, nil)
}

func (t *topology) privateQueue(from address, limit int) (string, error) {
	arguments := amqp091.Table{queueType: "classic"}
	if limit > 0 {
		arguments["x-max-length"] = int64(limit)
	}
	var q amqp091.Queue
	err := t.call(func(ch *channel) (err error) {
		q, err = ch.QueueDeclare("", false, false, true, false, arguments)
		return err
	})
	if err != nil {
		return "", err
	}
	if err := t.bind(q.Name, from.exchange, from.key, nil); err != nil {
		return "", errors.Join(err, t.deleteQueue(q.Name))
	}
	return q.Name, nil
}

// durableQueue puts a durable subscription in place.
//
// One that is resumed with another topic starts afresh, as JMS requires. AMQP cannot list a queue's
// bindings, so the messages come by way of the feed: an exchange whose name includes the topic, and
// which the broker deletes with the queue. A queue without that feed was for another topic.
func (t *topology) durableQueue(queue, feed string, from address) error {
	// An exchange that does not exist must not cost the subscription its messages.
	if err := t.findExchange(from.exchange); err != nil {
		return err
	}
	if err := t.checkIdle(queue); err != nil && !refusedAs(err, notFound) {
		return err
	}
	err := t.findExchange(feed)
	if refusedAs(err, notFound) {
		err = t.deleteQueue(queue)
	}
	if err != nil {
		return err
	}
	declareFeed := func(ch *channel) error {
		return ch.ExchangeDeclare(feed, amqp091.ExchangeFanout, true, true, true, false, nil)
	}
	return inTurn(
		func() error { return t.findQueue(queue, jms.KindQueue) },
		func() error { return t.call(declareFeed) },
		func() error { return t.bind(queue, feed, "", nil) },
		func() error { return t.bindExchange(feed, from.exchange, from.key, nil) },
	)
}

func (t *topology) findExchange(name string) error {
	return t.call(func(ch *channel) error {
		return ch.ExchangeDeclarePassive(name, amqp091.ExchangeFanout, true, false, false, false, nil)
	})
}

func (t *topology) deleteDurable(queue string) error {
	if err := t.checkIdle(queue); err != nil {
		return err
	}
	return t.deleteQueue(queue)
}

// checkIdle checks that a durable subscription exists and has no consumer.
func (t *topology) checkIdle(queue string) error {
	q, err := t.inspect(queue)
	if err == nil && q.Consumers > 0 {
		return &jms.BrokerError{Class: resourceLocked, Text: fmt.Sprintf("durable subscription %q is in use", queue)}
	}
	return err
}
