package amqp

import (
	"runtime"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/internal/deque"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// publisher pipelines single sends on a channel in confirm mode.
//
// A message that the broker objects to closes the channel, and leaves those around it in doubt. So
// the ones that it is likely to object to travel alone: the first for each exchange, and any that
// is larger than all before. If the channel closes all the same, those in doubt are each sent once
// more, alone.
//
// The worker makes no other call that waits while messages are in flight, because the library
// drops a returned message that nobody takes from it.
type publisher struct {
	link *link
	outlet
	flights deque.Deque[flight]

	provenExchanges map[string]bool
	provenSize      int
}

// smallMessage is a size that no broker is expected to refuse. RabbitMQ 4 takes 16 MiB by default.
const smallMessage = 1 << 20

const (
	// maxFlights is what RabbitMQ works on at a time: 400 messages in the channel, and 400 in the queue.
	// More would only fill buffers.
	maxFlights = 800
	// burst is how many messages the worker publishes before it lets the socket's writer run.
	burst = 64
)

// otherQueues is what stays unknown when a queue rejects a message that came through an exchange.
const otherQueues = "other queues of the exchange may have the message"

// flight is a message that awaits its confirm. The library's stream of confirms is no substitute
// for a deferred one: it lets a later multiple ack overwrite an early nack.
type flight struct {
	envelope *jms.Envelope
	done     func(error)
	exchange string
	size     int
	mark     mark
	confirm  *amqp091.DeferredConfirmation
}

func (p *publisher) send(e *jms.Envelope, done func(error)) {
	switch n := p.flights.Len(); {
	case n >= maxFlights:
		p.drainTo(maxFlights - burst)
	case n > 0 && n%burst == 0:
		runtime.Gosched()
	}
	p.publish(e, done, false)
}

func (p *publisher) publish(e *jms.Envelope, done func(error), alone bool) {
	l := p.link
	out, err := l.codec.encode(e)
	if err == nil && !l.topology.ready(&out) {
		p.drain()
		err = l.topology.prepare(&out)
	}
	if err != nil {
		l.complete(done, err)
		return
	}
	alone = alone || !p.channel.usable() || !p.provenExchanges[out.exchange] || len(out.Body) > p.provenSize
	if alone {
		p.drain()
		if err := p.open(l.client, p.setUp); err != nil {
			l.complete(done, err)
			return
		}
	}
	confirm, err := p.channel.PublishWithDeferredConfirm(out.exchange, out.key, out.mandatory, false, out.Publishing)
	switch {
	case err != nil && !alone: // another message has closed the channel
		p.publish(e, done, true)
		return
	case err != nil:
		l.complete(done, p.channel.explain(err))
		return
	}
	p.flights.PushBack(flight{e, done, out.exchange, len(out.Body), out.mark(), confirm})
	if alone {
		p.drain()
	} else {
		p.poll()
	}
}

func (p *publisher) setUp(ch *channel) error {
	p.provenExchanges, p.provenSize = map[string]bool{}, smallMessage
	return ch.Confirm(false)
}

// answered is ready when the oldest message in flight has its answer.
func (p *publisher) answered() <-chan struct{} {
	if p.flights.Len() == 0 {
		return nil
	}
	return p.flights.Front().confirm.Done()
}

// drain waits until no message is in flight.
func (p *publisher) drain() { p.drainTo(0) }

func (p *publisher) drainTo(most int) {
	for p.flights.Len() > most {
		select {
		case <-p.answered():
			p.poll()
		case r, ok := <-p.returns.incoming:
			p.returns.note(r, ok)
		}
	}
}

// poll completes the messages that have their answers.
func (p *publisher) poll() {
	p.returns.collect()
	for {
		select {
		case <-p.answered():
		default:
			return
		}
		if !p.flights.Front().confirm.Acked() && p.channel.IsClosed() {
			p.salvage()
			return
		}
		p.land(p.flights.PopFront())
	}
}

// land completes a message that the broker has answered.
func (p *publisher) land(f flight) {
	p.returns.collect() // a return comes before its confirm
	err := p.returns.take(f.mark)
	switch {
	case err != nil:
		p.link.topology.forget()
	case !f.confirm.Acked():
		err = &jms.BrokerError{Class: "basic.nack", Text: "a queue rejected the message: it is full, or has failed"}
		if f.exchange != "" {
			err = partial(otherQueues, err)
		}
	default:
		p.provenExchanges[f.exchange], p.provenSize = true, max(p.provenSize, f.size)
	}
	p.link.complete(f.done, err)
}

// salvage deals with the messages that were in flight when the channel closed.
func (p *publisher) salvage() {
	var doubtful []flight
	for p.flights.Len() > 0 {
		if f := p.flights.PopFront(); f.confirm.Wait() {
			p.land(f)
		} else {
			doubtful = append(doubtful, f)
		}
	}
	p.link.topology.forget()
	if len(doubtful) == 1 {
		p.link.complete(doubtful[0].done, p.channel.explain(amqp091.ErrClosed))
		return
	}
	p.resend(doubtful)
}

// resend sends alone each of the messages in doubt. The broker read nothing after the one at fault,
// but may have stored those before it, so their failure now does not mean that they never arrived.
func (p *publisher) resend(doubtful []flight) {
	var results []error
	culprit := len(doubtful) // the last that closes the channel again
	for i, f := range doubtful {
		p.publish(f.envelope, func(err error) { results = append(results, err) }, true)
		if len(results) == i {
			break // the link is down
		}
		if results[i] != nil && p.channel.IsClosed() {
			culprit = i
		}
	}
	for i, err := range results {
		if err != nil && (i < culprit || p.link.down()) {
			err = partial("the message may have arrived before it was sent again", err)
		}
		socket.Complete(p.link.events, doubtful[i].done, err)
	}
}
