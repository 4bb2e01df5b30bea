package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// operate calls change, under the lock, after each change until it reports that it is done. Then it
// waits for the disk.
func (b *Broker) operate(ctx context.Context, change func() (done bool)) error {
	var (
		d       *disk
		ticket  uint64
		stopped bool
	)
	err := b.until(ctx, func() bool {
		if stopped = !b.running; stopped {
			return true
		}
		done := change()
		d, ticket = b.disk, b.disk.ticket(nil)
		return done
	})
	if err == nil && !stopped && ticket > 0 {
		err = b.until(context.WithoutCancel(ctx), func() bool {
			stopped = d.failed
			return stopped || d.synced >= ticket
		})
	}
	if stopped {
		return ErrStopped
	}
	return err
}

// Publish gives messages ids and sends them, past any limit. It owns them afterwards. If one is
// refused, those before it have been sent. The text of an id is kept as gojms keeps a chosen one.
func (b *Broker) Publish(messages []*openwire.Message) error {
	var g gate
	for _, m := range messages {
		if _, err := g.check(m); err != nil {
			return err
		}
	}
	var refusal error
	err := b.operate(context.Background(), func() bool {
		for i := 0; i < len(messages) && refusal == nil; i++ {
			m := (*message)(messages[i])
			b.renumber(m, m.MessageID.TextView)
			var scheduled bool
			if scheduled, refusal = b.divertToScheduler(m, m.properties(), nil); !scheduled {
				refusal = b.publish(m)
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	return refusal
}

// Take waits until a queue has n messages that no consumer holds, and consumes them. With an error
// it takes none, and returns how many there were.
func (b *Broker) Take(ctx context.Context, queue jms.Destination, n int) (messages []*openwire.Message, have int, err error) {
	err = b.operate(ctx, func() bool {
		queues := b.queuesOf(queue)
		if have = b.total(queue, queues...).Pending; have < n {
			return false
		}
		entries := collect(queues, n, func(e *entry) bool { return e.state != inFlight })
		messages = copies(entries)
		for _, e := range entries {
			b.consume(e)
		}
		return true
	})
	return messages, have, err
}

// Purge deletes a queue's messages, in flight or not, and returns how many there were.
func (b *Broker) Purge(queue jms.Destination) (n int, err error) {
	err = b.operate(context.Background(), func() bool {
		for _, e := range collect(b.queuesOf(queue), -1, nil) {
			b.consume(e)
			n++
		}
		return true
	})
	return n, err
}

// Retry moves dead letters back to where they came from: those with the given ids, or all. It
// leaves any that a consumer holds, or whose source is unknown, gone or a topic where no
// subscriber selects it.
func (b *Broker) Retry(queue jms.Destination, ids []string) (n int, err error) {
	ids = slices.Sorted(slices.Values(ids))
	err = b.operate(context.Background(), func() bool {
		for _, e := range collect(b.queuesOf(queue), -1, func(e *entry) bool { return e.state != inFlight }) {
			letter := Describe(e.msg.wire())
			if _, named := slices.BinarySearch(ids, letter.ID); (named || len(ids) == 0) && b.retry(e.msg, letter) == nil {
				b.consume(e)
				n++
			}
		}
		return true
	})
	return n, err
}

// retry sends a dead letter back. It keeps its id in a property, under a new JMSMessageID, since every
// audit on its way, the dead-letter strategy's too, would drop the old one.
func (b *Broker) retry(dead *message, letter jms.Envelope) (err error) {
	letter.Destination, letter.OriginalDestination = letter.OriginalDestination, jms.Destination{}
	for _, key := range []string{propertyCause, propertyOriginalExpiration, propertyOriginalMode} {
		delete(letter.Properties, key)
	}
	m := new(message)
	m.wire().SetHeaders(&letter)
	m.Kind, m.Content, m.Compressed = dead.Kind, dead.Content, dead.Compressed
	if m.Properties, err = openwire.AppendMap(nil, letter.Properties, ownLimits); err != nil {
		return err
	}
	if _, err := new(gate).check(m.wire()); err != nil {
		return err
	}
	b.renumber(m, letter.ID)
	wants := func(s *subscription) bool { return s.filter.takes(m, 0) }
	if d := b.destinations[m.Destination]; !isQueue(m.Destination) && (d == nil || !slices.ContainsFunc(d.subscriptions, wants)) {
		return errors.New("nobody would get it")
	}
	return b.publish(m)
}

// renumber makes a message the broker's own. If id is not empty, gojms shows that as its id.
func (b *Broker) renumber(m *message, id string) {
	m.MessageID = b.ownMessageID()
	if m.ProducerID = m.MessageID.ProducerID; id != "" {
		m.editProperties(stomp.Stamp(nil, m.MessageID, id))
	}
}
