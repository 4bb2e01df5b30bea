package amqp

import (
	"errors"
	"fmt"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
)

// topology declares queues, exchanges and bindings, on a channel that it opens again after each refusal.
type topology struct {
	client  *amqp091.Connection
	dead    <-chan struct{} // the link's
	channel *channel
	// known holds the round in which each target was last seen to be in place. A round is the
	// commands that the worker takes at one time, so what it sees in one is newer than all of them.
	known map[target]uint64
	round uint64
	// delayParts holds the names of the delay queues and exchanges that are in place.
	delayParts map[string]bool
	temps      map[string]struct{}
}

// target is what must be in place before a message is published.
type target struct {
	address
	delayed bool
}

// maxKnown bounds the memory of a link that sends to ever new queues.
const maxKnown = 4096

func newTopology(client *amqp091.Connection, dead <-chan struct{}) topology {
	return topology{client: client, dead: dead, known: map[target]uint64{}, delayParts: map[string]bool{}, temps: map[string]struct{}{}}
}

func (t *topology) newRound() { t.round++ }

// forget has everything checked again, after a sign that something has been deleted.
func (t *topology) forget() {
	clear(t.known)
	clear(t.delayParts)
}

func (t *topology) call(fn func(*channel) error) (err error) {
	if !t.channel.usable() {
		if t.channel, err = openChannel(t.client); err != nil {
			return err
		}
	}
	return t.channel.explain(fn(t.channel))
}

// ready reports whether a single send needs no prepare. A message for a queue that has gone comes
// back, but a delayed one would not, so for that an earlier round is not good enough.
func (t *topology) ready(out *publication) bool {
	if out.delay > 0 {
		return t.known[out.target] == t.round && t.hasDelay(out.delay)
	}
	return out.target.queue != jms.KindQueue || t.known[out.target] > 0
}

// prepare sees to it, once in a round, that what a message needs is in place.
func (t *topology) prepare(out *publication) error {
	to := out.target
	if to.delayed {
		if err := t.declareDelay(out.delay); err != nil {
			return err
		}
	} else if to.queue == 0 {
		return nil
	}
	if t.known[to] == t.round {
		return nil
	}
	if to.queue != 0 {
		// A sender need not be allowed to look at a queue, which may also be another's exclusive one.
		err := t.findQueue(to.key, to.queue)
		if err != nil && !errors.Is(err, errHidden) {
			return err
		}
	}
	if to.delayed {
		if err := t.bindDue(to.address); err != nil {
			return err
		}
	}
	if len(t.known) >= maxKnown {
		clear(t.known)
	}
	t.known[to] = t.round
	return nil
}

// errHidden marks a refusal to say whether a queue exists.
var errHidden = errors.New("no access to the queue")

// findQueue checks that a queue exists. It creates one that does not, unless that is temporary.
func (t *topology) findQueue(name string, kind jms.DestinationKind) error {
	_, err := t.inspect(name)
	switch {
	case refusedAs(err, accessRefused), refusedAs(err, resourceLocked):
		return fmt.Errorf("%w: %w", errHidden, err)
	case !refusedAs(err, notFound), kind == jms.KindTempQueue:
		return err
	}
	err = t.declareQueue(name, amqp091.Table{"x-max-priority": int32(9)})
	if !refusedAs(err, preconditionFailed) {
		return err
	}
	// Either someone else was quicker, or the virtual host's default type of queue takes no such argument.
	if _, err = t.inspect(name); refusedAs(err, notFound) {
		return t.createQueue(name, nil)
	}
	return err
}

func (t *topology) inspect(name string) (q amqp091.Queue, err error) {
	err = t.call(func(ch *channel) (err error) {
		q, err = ch.QueueDeclarePassive(name, false, false, false, false, nil)
		return err
	})
	return q, err
}

func (t *topology) declareQueue(name string, arguments amqp091.Table) error {
	return t.call(func(ch *channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, arguments)
		return err
	})
}

func (t *topology) deleteQueue(name string) error {
	return t.call(func(ch *channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
}

func (t *topology) declareExchange(name, kind string, arguments amqp091.Table) error {
	return t.call(func(ch *channel) error { return ch.ExchangeDeclare(name, kind, true, false, false, false, arguments) })
}

func (t *topology) bind(queue, exchange, key string, arguments amqp091.Table) error {
	return t.call(func(ch *channel) error { return ch.QueueBind(queue, key, exchange, false, arguments) })
}

func (t *topology) unbind(queue, exchange, key string, arguments amqp091.Table) error {
	return t.call(func(ch *channel) error { return ch.QueueUnbind(queue, key, exchange, arguments) })
}

func (t *topology) bindExchange(to, from, key string, arguments amqp091.Table) error {
	return t.call(func(ch *channel) error { return ch.ExchangeBind(to, key, from, false, arguments) })
}

// inTurn takes steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
