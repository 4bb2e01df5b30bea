package amqp

import (
	"fmt"
	"strconv"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
)

// consumer is one basic.consume of a subscription.
//
// A consumer's prefetch is fixed, and neither quorum queues nor RabbitMQ 4 can be relied on for a
// limit on the channel. So the window moves by replacing the consumer. The old one's messages stay
// unsettled on the channel, and do not count against the new one's prefetch.
type consumer struct {
	tag        string
	prefetch   int
	deliveries <-chan amqp091.Delivery
	// once is set if it answers a pull, and must go after one message.
	once bool

	stop, stopped chan struct{} // of the pump
	unsettled     int           // under the subscription's lock
}

// replace puts a new consumer in place of the present one, or none if prefetch is 0. The two
// overlap, because an auto-delete queue would not survive a moment without any.
func (s *subscription) replace(prefetch int, once bool) (err error) {
	old := s.retire()
	var next *consumer
	if prefetch > 0 {
		if next, err = s.consume(prefetch, once); err != nil {
			return s.channel.explain(err)
		}
	}
	if old != nil {
		if err := s.channel.Cancel(old.tag, false); err != nil {
			return s.channel.explain(err)
		}
		handOver(s.lastTag, old, next, s.deliver)
	}
	if next == nil {
		return nil
	}
	s.mu.Lock()
	s.consumer = next
	refit := s.misfit()
	s.mu.Unlock()
	if refit {
		s.link.Submit(chore(s.refit), nil)
	}
	s.link.pumps.Go(func() { s.pump(next) })
	return nil
}

func (s *subscription) consume(prefetch int, once bool) (*consumer, error) {
	if err := s.channel.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	var arguments amqp091.Table
	if s.priority != 0 {
		arguments = amqp091.Table{"x-priority": int32(s.priority)}
	}
	s.consumers++
	c := &consumer{
		tag: "gojms-" + strconv.Itoa(s.consumers), prefetch: prefetch, once: once,
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	var err error
	c.deliveries, err = s.channel.Consume(s.queue, c.tag, false, false, false, false, arguments)
	return c, err
}

// retire stops the pump and returns its consumer, if there is one.
func (s *subscription) retire() *consumer {
	c := s.consumer
	if c == nil {
		return nil
	}
	close(c.stop)
	<-c.stopped
	s.mu.Lock()
	s.consumer = nil
	s.mu.Unlock()
	return c
}

// gapWait bounds the wait for a message that the library has read already, or else has dropped.
const gapWait = time.Second

// handOver delivers what a cancelled consumer had left, and any of its successor's messages that
// came in between, in the order of their tags, which start after last. A missing tag need not be the
// successor's: it may have come too late for a consumer before old.
func handOver(last uint64, old, next *consumer, deliver func(*consumer, *amqp091.Delivery)) {
	var ahead *amqp091.Delivery // of next, taken and not yet delivered
	for d := range old.deliveries {
		for next != nil && last+1 < d.DeliveryTag {
			if ahead == nil {
				ahead = next.take()
			}
			if ahead == nil || ahead.DeliveryTag > d.DeliveryTag {
				break
			}
			last = ahead.DeliveryTag
			deliver(next, ahead)
			ahead = nil
		}
		last = d.DeliveryTag
		deliver(old, &d)
	}
	if ahead != nil {
		deliver(next, ahead)
	}
}

// take returns the consumer's next message, or nil if none comes in gapWait.
func (c *consumer) take() *amqp091.Delivery {
	select {
	case d, ok := <-c.deliveries:
		if ok {
			return &d
		}
	case <-time.After(gapWait):
	}
	return nil
}

// pump delivers a consumer's messages.
func (s *subscription) pump(c *consumer) {
	defer close(c.stopped)
	// later has the worker run fn, unless c has been retired by then.
	later := func(fn func() error) {
		s.link.Submit(chore(func() {
			if s.consumer == c {
				s.fail(fn())
			}
		}), nil)
	}
	for {
		select {
		case <-c.stop:
			return
		case d, ok := <-c.deliveries:
			if !ok {
				later(s.cancellation)
				return
			}
			if c.once { // queued first, the cancel precedes the acknowledgement that would bring another
				later(func() error { return s.replace(0, false) })
			}
			s.deliver(c, &d)
		}
	}
}

func (s *subscription) cancellation() error {
	return &jms.BrokerError{Class: "basic.cancel", Text: fmt.Sprintf("queue %q was deleted, or its node has failed", s.queue)}
}
