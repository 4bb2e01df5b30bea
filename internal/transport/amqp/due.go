package amqp

import (
	amqp091 "github.com/rabbitmq/amqp091-go"
)

// A delayed message that is due passes from dueExchange through gateExchange to sortExchange, to which
// the real destinations are bound. The broker keeps these names, so they are final.
const (
	dueExchange = delayPrefix + "due"
	// gateExchange keeps the way shut while the broker starts. RabbitMQ 3 runs its quorum queues before it has
	// restored the bindings, so a message could reach discardQueue and miss its destination. But it restores
	// them in order of exchange name, and this name comes last. A message without any route is tried again.
	gateExchange = "~" + delayPrefix + "gate"
	sortExchange = delayPrefix + "sort"
	// A message that reached no queue would stay where it is, and in time block the rest. So discardQueue,
	// which keeps nothing, takes a copy of each that is for an exchange: a topic may have no subscribers.
	discardQueue = delayPrefix + "discard"
	// undelivered names an exchange and a queue, which keep a message whose own queue has gone or is down.
	undelivered = delayPrefix + "undelivered"

	// These start the value of headerDelayTarget.
	dueToQueue, dueToExchange = "queue ", "exchange "
)

func (a address) dueLabel() string {
	if a.exchange == "" {
		return dueToQueue + a.key
	}
	return dueToExchange + a.exchange
}

func (t *topology) declareDue() error {
	all := amqp091.Table{"x-match": "all"}
	return inTurn(
		func() error { return t.createQueue(undelivered, amqp091.Table{queueType: "quorum"}) },
		func() error { return t.declareExchange(undelivered, amqp091.ExchangeFanout, nil) },
		func() error { return t.bind(undelivered, undelivered, "", nil) },
		func() error {
			return t.declareQueue(discardQueue, amqp091.Table{queueType: "classic", "x-max-length": int32(0)})
		},
		func() error { return t.declareHeadersExchange(sortExchange, undelivered) },
		func() error { return t.declareExchange(gateExchange, amqp091.ExchangeFanout, nil) },
		func() error { return t.bindExchange(sortExchange, gateExchange, "", nil) },
		func() error { return t.declareExchange(dueExchange, amqp091.ExchangeHeaders, nil) },
		func() error { return t.bindExchange(gateExchange, dueExchange, "", all) },
		func() error { return t.unbind(discardQueue, dueExchange, "", all) }, // a way round the gate, which earlier versions made
	)
}

// bindDue routes to a destination the messages that are due for it.
func (t *topology) bindDue(to address) error {
	match := amqp091.Table{"x-match": "all", headerDelayTarget: to.dueLabel()}
	if to.exchange == "" {
		return t.bind(to.key, sortExchange, "", match)
	}
	if err := t.bindExchange(to.exchange, sortExchange, "", match); err != nil {
		return err
	}
	return t.bind(discardQueue, sortExchange, "", match)
}
