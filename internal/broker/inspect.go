package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gojms/gojms/jms"
)

// Stats are a destination's counts. Package mqtest exports and describes this type and the next three.
type Stats struct {
	Destination                 jms.Destination
	Pending, InFlight           int
	Consumers, Producers        int
	Enqueued, Dequeued, Expired int64
	Bytes                       int64
	DeadLetters                 bool
}

// Subscriber is a consumer, or a durable subscription that has none.
type Subscriber struct {
	Destination                 jms.Destination
	ClientID, Durable, Selector string
	Active                      bool
	Prefetch, Pending, InFlight int
	Dispatched, Dequeued        int64
}

// Job is a scheduled message.
type Job struct {
	ID          string
	Destination jms.Destination
	Next        time.Time
	Period      time.Duration
	Repeat      int
	Cron        string
}

// Snapshot is the state of a broker at one moment, without the advisory topics and their consumers.
type Snapshot struct {
	Connections    int
	Queues, Topics []Stats
	Subscribers    []Subscriber
	Jobs           []Job
}

func compareDestinations(a, b *destination) int {
	return cmp.Or(cmp.Compare(a.name.Type, b.name.Type), cmp.Compare(a.name.Name, b.name.Name))
}

// Snapshot returns the broker's state, in a stable order.
func (b *Broker) Snapshot() Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := Snapshot{Connections: len(b.byID), Subscribers: b.subscribers()}
	for _, d := range slices.SortedFunc(maps.Values(b.destinations), compareDestinations) {
		if isQueue(d.name) {
			s.Queues = append(s.Queues, b.total(d.name.JMS(), d))
		} else if !isAdvisory(d.name) {
			s.Topics = append(s.Topics, b.total(d.name.JMS(), d))
		}
	}
	for _, j := range b.sortedJobs() {
		s.Jobs = append(s.Jobs, Job{
			ID: j.id, Destination: j.msg.Destination.JMS(), Next: time.UnixMilli(j.due),
			Period: time.Duration(j.period) * time.Millisecond, Repeat: int(j.repeat), Cron: j.cron,
		})
	}
	return s
}

func (b *Broker) subscribers() (all []Subscriber) {
	for _, conn := range b.byID {
		for _, c := range conn.consumers {
			if isAdvisory(c.info.Destination) {
				continue
			}
			s := Subscriber{
				Destination: c.info.Destination.JMS(), ClientID: conn.info.ClientID, Durable: c.info.SubscriptionName,
				Selector: c.info.Selector, Active: true, Prefetch: c.prefetch, InFlight: c.held,
				Dispatched: c.dispatched, Dequeued: c.dequeued,
			}
			if c.subscription != nil {
				s.Pending = max(0, c.subscription.backlog.size-c.held)
			}
			all = append(all, s)
		}
	}
	for key, s := range b.durables {
		if s.consumer() == nil {
			all = append(all, Subscriber{
				Destination: s.info.Destination.JMS(), ClientID: key.clientID, Durable: key.name,
				Selector: s.info.Selector, Pending: s.backlog.size,
			})
		}
	}
	slices.SortFunc(all, func(a, b Subscriber) int {
		return cmp.Or(cmp.Compare(a.Destination.Name(), b.Destination.Name()), cmp.Compare(a.ClientID, b.ClientID),
			cmp.Compare(a.Durable, b.Durable), cmp.Compare(a.Selector, b.Selector), cmp.Compare(b.Dispatched, a.Dispatched))
	})
	return all
}

func (b *Broker) total(as jms.Destination, dests ...*destination) Stats {
	s := Stats{Destination: as}
	for _, d := range dests {
		s.Pending += d.size - d.inFlight
		s.InFlight += d.inFlight
		s.Consumers += d.consumers()
		s.Producers += d.producers
		s.Enqueued += d.enqueued
		s.Dequeued += d.dequeued
		s.Expired += d.expired
		s.Bytes += d.memory
		s.DeadLetters = s.DeadLetters || b.holdsDeadLetters(d)
	}
	return s
}

// Await waits until the counts of dest, added up over all that it matches, satisfy done. It returns
// the last that it saw. Done runs under the broker's lock.
func (b *Broker) Await(ctx context.Context, dest jms.Destination, done func(Stats) bool) (s Stats, err error) {
	patterns := patternsOf(dest)
	err = b.until(ctx, func() bool {
		s = b.total(dest, b.matching(patterns)...)
		return done(s)
	})
	return s, err
}
