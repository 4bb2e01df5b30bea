package mqtest

import (
	"context"
	"fmt"
	"time"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/jms"
)

// Stats are the counts of a destination. On a topic, each subscription's copy of a message counts,
// except in Enqueued. The totals start again when the broker does.
type Stats struct {
	Destination jms.Destination
	// Pending messages wait for a consumer. Those InFlight are with one, and not yet settled.
	Pending, InFlight    int
	Consumers, Producers int
	// Dequeued counts the messages that have left, whether consumed, expired, dead-lettered or purged.
	Enqueued, Dequeued, Expired int64
	// Bytes is what counts against [Policy.MemoryLimit].
	Bytes int64
	// DeadLetters says that it is a dead-letter queue.
	DeadLetters bool
}

// Subscriber is a consumer of a queue or a topic, or a durable subscription that has none.
type Subscriber struct {
	Destination jms.Destination
	// Durable is the name of a durable subscription.
	ClientID, Durable, Selector string
	// Active is false for a durable subscription without a consumer.
	Active bool
	// Pending is 0 on a queue, whose waiting messages belong to no consumer.
	Prefetch, Pending, InFlight int
	Dispatched, Dequeued        int64
}

// Job is a scheduled message.
type Job struct {
	ID          string
	Destination jms.Destination
	// Next is the time of the next delivery.
	Next   time.Time
	Period time.Duration
	// Repeat is the number of deliveries after the next. Below 0 there is no end.
	Repeat int
	Cron   string
}

// Snapshot is a broker's state at one moment. It leaves out advisory topics and their consumers.
type Snapshot struct {
	Connections int
	// Queues and Topics are sorted by name, with the temporary ones last.
	Queues, Topics []Stats
	Subscribers    []Subscriber
	// Jobs are sorted by their next delivery.
	Jobs []Job
}

// Snapshot returns the state of the whole broker.
func (b *Broker) Snapshot() Snapshot {
	state := b.engine.Snapshot()
	s := Snapshot{Connections: state.Connections}
	for _, d := range state.Destinations {
		if d.Destination.IsQueue() {
			s.Queues = append(s.Queues, Stats(d))
		} else {
			s.Topics = append(s.Topics, Stats(d))
		}
	}
	for _, subscriber := range state.Subscribers {
		s.Subscribers = append(s.Subscribers, Subscriber(subscriber))
	}
	for _, j := range state.Jobs {
		s.Jobs = append(s.Jobs, Job(j))
	}
	return s
}

// Stats returns a destination's counts, which are zero if it does not exist. For a wildcard or a
// composite, they are added up.
func (b *Broker) Stats(dest jms.Destination) Stats {
	s, _ := b.engine.Await(context.Background(), dest, func(broker.Stats) bool { return true })
	return Stats(s)
}

// Depth returns how many messages a destination holds, pending or in flight.
func (b *Broker) Depth(dest jms.Destination) int {
	s := b.Stats(dest)
	return s.Pending + s.InFlight
}

// WaitDepth waits until [Broker.Depth] is n. With 0, it waits until every message is settled.
func (b *Broker) WaitDepth(ctx context.Context, dest jms.Destination, n int) error {
	return b.waitFor(ctx, dest, n, "messages", func(s broker.Stats) int { return s.Pending + s.InFlight })
}

// WaitInFlight waits until consumers hold n unsettled messages of a destination.
func (b *Broker) WaitInFlight(ctx context.Context, dest jms.Destination, n int) error {
	return b.waitFor(ctx, dest, n, "messages in flight", func(s broker.Stats) int { return s.InFlight })
}

// WaitConsumers waits until a destination has n consumers.
func (b *Broker) WaitConsumers(ctx context.Context, dest jms.Destination, n int) error {
	return b.waitFor(ctx, dest, n, "consumers", func(s broker.Stats) int { return s.Consumers })
}

func (b *Broker) waitFor(ctx context.Context, dest jms.Destination, n int, what string, count func(broker.Stats) int) error {
	last, err := b.engine.Await(ctx, dest, func(s broker.Stats) bool { return count(s) == n })
	return shortOf(err, dest, n, what, count(last))
}

// shortOf explains a wait that has failed.
func shortOf(err error, dest jms.Destination, want int, what string, have int) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("mqtest: wait for %d %s on %s, which has %d: %w", want, what, dest, have, err)
}
