package broker

import (
	"context"
	"slices"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// queuesOf returns the queues that dest matches, by name.
func (b *Broker) queuesOf(dest jms.Destination) []*destination {
	queues := slices.DeleteFunc(b.matching(patternsOf(dest)), func(d *destination) bool { return d.queue == nil })
	slices.SortFunc(queues, compareDestinations)
	return queues
}

// collect returns the entries of some queues that keep accepts, up to limit unless that is negative.
func collect(queues []*destination, limit int, keep func(*entry) bool) (entries []*entry) {
	for _, d := range queues {
		for e := range d.queue.all() {
			if len(entries) == limit {
				return entries
			}
			if keep == nil || keep(e) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// copies returns the messages of some entries, with their current counts. Their bytes are shared.
func copies(entries []*entry) []*openwire.Message {
	messages := make([]*openwire.Message, len(entries))
	for i, e := range entries {
		messages[i] = e.msg.clone().wire()
		messages[i].RedeliveryCounter = e.redeliveries
	}
	return messages
}

// Describe returns a message without its body, as package gojms would receive it.
func Describe(m *openwire.Message) jms.Envelope { return stomp.Describe(m, ownLimits) }

// Peek returns a queue's first messages, or all for a negative limit. It includes those in flight.
func (b *Broker) Peek(queue jms.Destination, limit int) []*openwire.Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	return copies(collect(b.queuesOf(queue), limit, nil))
}

// DeadLetters returns the messages of every dead-letter queue.
func (b *Broker) DeadLetters() []*openwire.Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	queues := slices.DeleteFunc(b.queuesOf(jms.Queue(">")), func(d *destination) bool { return !b.holdsDeadLetters(d) })
	return copies(collect(queues, -1, nil))
}

// Tap records the messages that arrive at some destinations.
type Tap struct {
	broker   *Broker
	patterns []pattern
	seen     []*openwire.Message
}

// Tap starts to record what arrives at dest.
func (b *Broker) Tap(dest jms.Destination) *Tap {
	t := &Tap{broker: b, patterns: patternsOf(dest)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taps = append(b.taps, t)
	return t
}

func (t *Tap) see(at name, m *message) {
	if anyMatches(t.patterns, at) && !isAdvisory(at) {
		t.seen = append(t.seen, m.wire())
	}
}

// Next waits for n more messages. With an error it returns how many there are, and keeps them.
func (t *Tap) Next(ctx context.Context, n int) (messages []*openwire.Message, have int, err error) {
	err = t.broker.until(ctx, func() bool {
		if have = len(t.seen); have < n {
			return false
		}
		messages = slices.Clone(t.seen[:n])
		clear(t.seen[:n])
		t.seen = t.seen[n:]
		return true
	})
	return messages, have, err
}

// Close stops the recording.
func (t *Tap) Close() {
	t.broker.mu.Lock()
	defer t.broker.mu.Unlock()
	t.broker.taps = without(t.broker.taps, t)
}
