package mqtest

import (
	"context"
	"fmt"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/jms"
)

// Stats are the counts of a Destination. On a topic, each subscription's copy of a message counts,
// except in Enqueued. The totals start again when the broker does.
//
//   - Pending messages wait for a consumer. Those InFlight are with one, and not yet settled.
//   - Consumers and Producers are those that it has now.
//   - Enqueued, Dequeued and Expired are totals. Dequeued counts the messages that have left, whether
//     consumed, expired, dead-lettered or purged.
//   - Bytes is what counts against [Policy.MemoryLimit].
//   - DeadLetters says that it is a dead-letter queue.
type Stats = broker.Stats

// Subscriber is a consumer of a Destination, or a durable subscription that has none.
//
//   - ClientID, Selector and Prefetch are its settings, and Durable is the name of a durable subscription.
//   - Active is false for a durable subscription without a consumer.
//   - Pending and InFlight are as in [Stats], but Pending is 0 on a queue, whose waiting messages
//     belong to no consumer.
//   - Dispatched and Dequeued are totals.
type Subscriber = broker.Subscriber

// Job is a scheduled message, with its ID, Destination, Period and Cron expression.
//
//   - Next is the time of the next delivery.
//   - Repeat is the number of deliveries after the next. Below 0 there is no end.
type Job = broker.Job

// Snapshot is a broker's state at one moment. It leaves out advisory topics and their consumers.
//
//   - Connections is how many are logged in.
//   - Queues and Topics list [Stats] by name, with the temporary ones last.
//   - Subscribers lists each [Subscriber], and Jobs each [Job] by its next delivery.
type Snapshot = broker.Snapshot

// Snapshot returns the state of the whole broker.
func (b *Broker) Snapshot() Snapshot { return b.engine.Snapshot() }

// Stats returns a destination's counts, which are zero if it does not exist. For a wildcard or a
// composite, they are added up.
func (b *Broker) Stats(dest jms.Destination) Stats {
	s, _ := b.engine.Await(context.Background(), dest, func(Stats) bool { return true })
	return s
}

// Depth returns how many messages a destination holds, pending or in flight.
func (b *Broker) Depth(dest jms.Destination) int {
	s := b.Stats(dest)
	return s.Pending + s.InFlight
}

// WaitDepth waits until [Broker.Depth] is n. With 0, it waits until every message is settled.
func (b *Broker) WaitDepth(ctx context.Context, dest jms.Destination, n int) error {
	return b.waitFor(ctx, dest, n, "messages", func(s Stats) int { return s.Pending + s.InFlight })
}

// WaitInFlight waits until consumers hold n unsettled messages of a destination.
func (b *Broker) WaitInFlight(ctx context.Context, dest jms.Destination, n int) error {
	return b.waitFor(ctx, dest, n, "messages in flight", func(s Stats) int { return s.InFlight })
}

// WaitConsumers waits until a destination has n consumers.
func (b *Broker) WaitConsumers(ctx context.Context, dest jms.Destination, n int) error {
	return b.waitFor(ctx, dest, n, "consumers", func(s Stats) int { return s.Consumers })
}

func (b *Broker) waitFor(ctx context.Context, dest jms.Destination, n int, what string, count func(Stats) int) error {
	last, err := b.engine.Await(ctx, dest, func(s Stats) bool { return count(s) == n })
	return shortOf(err, dest, n, what, count(last))
}

// shortOf explains a wait that has failed.
func shortOf(err error, dest jms.Destination, want int, what string, have int) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("mqtest: wait for %d %s on %s, which has %d: %w", want, what, dest, have, err)
}
