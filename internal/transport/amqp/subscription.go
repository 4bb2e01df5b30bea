package amqp

import (
	"math"
	"sync"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
)

// subscription reads one queue on a channel of its own. Closing the channel gives the unsettled
// messages back, and a multiple acknowledgement cannot reach another subscription's.
//
// Its methods run on the worker, but for deliver, which the consumer's pump calls as well.
type subscription struct {
	link        *link
	id          uint64
	destination jms.Destination
	source
	channel  *channel
	priority int8
	// consumers counts those that have been started.
	consumers int
	// awaiting holds the completions of acknowledgements that the broker may not have read.
	awaiting []func(error)

	// lastTag and scratch belong to whoever is delivering.
	lastTag uint64
	scratch jms.Delivery

	mu        sync.Mutex // never held across a call out
	window    int
	base      int       // the least prefetch that a consumer gets
	consumer  *consumer // nil if there is none; only the worker sets it
	unsettled []held    // in order of tag
}

// held is a message that has been delivered and not settled.
type held struct {
	tag uint64
	by  *consumer // nil if it was fetched
}

func (l *link) subscribe(cmd *jms.Subscribe) error {
	switch {
	case cmd.Selector != "":
		return unsupported("selectors")
	case cmd.Browse:
		return unsupported("way to browse a queue")
	case cmd.Exclusive:
		return unsupported(`exclusive consumers: declare the queue with "x-single-active-consumer"`)
	case cmd.Retroactive:
		return unsupported("retroactive consumers")
	}
	from, err := l.topology.source(cmd, l.clientID)
	if err != nil {
		return err
	}
	s := &subscription{
		link: l, id: cmd.ID, destination: jms.NewDestination(cmd.Destination.Kind(), cmd.Destination.Name()),
		source: from, priority: cmd.Priority, base: min(cmd.Window, math.MaxUint16), window: cmd.Window,
	}
	l.subscriptions[s.id] = s
	if s.channel, err = openChannel(l.client); err == nil {
		err = s.fitWindow()
	}
	if err != nil {
		s.end()
	}
	return err
}

// end gives the unsettled messages back, and deletes the queue if it was the subscription's own.
func (s *subscription) end() {
	l := s.link
	if l.subscriptions[s.id] != s {
		return
	}
	delete(l.subscriptions, s.id)
	if len(s.awaiting) > 0 {
		_ = s.syncAcks()
	}
	delete(l.unsynced, s)
	s.retire()
	if s.channel != nil {
		_ = s.channel.Close() // it fails only if the channel is closed
	}
	if s.private {
		l.complete(nil, l.topology.deleteQueue(s.queue))
	}
}

// fail ends a subscription that the broker will not serve any more. A nil cause does nothing.
func (s *subscription) fail(cause error) {
	l := s.link
	if cause == nil || l.down() || l.subscriptions[s.id] != s {
		return
	}
	cause = s.channel.explain(cause)
	s.end()
	l.events.Cancelled(s.id, cause)
}

// deliver hands over a message that came to c, or was fetched if c is nil.
func (s *subscription) deliver(c *consumer, d *amqp091.Delivery) {
	if d.DeliveryTag <= s.lastTag {
		return // it was taken for dropped, and has gone back
	}
	// The library drops what comes for a consumer after its cancel. Unless that goes back, it is
	// stuck, and the next multiple acknowledgement consumes it unseen.
	for s.lastTag++; s.lastTag < d.DeliveryTag; s.lastTag++ {
		_ = s.channel.Reject(s.lastTag, true) // a closed channel has given it back
	}
	s.mu.Lock()
	s.unsettled = append(s.unsettled, held{d.DeliveryTag, c})
	if c != nil {
		c.unsettled++
	}
	refit := c != nil && c == s.consumer && s.misfit()
	s.mu.Unlock()
	if refit {
		s.link.Submit(chore(s.refit), nil)
	}
	s.link.codec.decode(d, s.destination, &s.scratch)
	s.link.events.Deliver(s.id, &s.scratch)
	s.scratch = jms.Delivery{}
}
