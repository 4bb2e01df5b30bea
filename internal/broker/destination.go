package broker

import (
	"slices"

	"github.com/gojms/gojms/internal/openwire"
)

// destination is a queue or a topic that exists.
type destination struct {
	name   name
	policy *policy
	info   *openwire.DestinationInfo // its advisory

	queue         *backlog        // nil for a topic
	subscriptions []*subscription // of a topic
	latest        []*message      // of a topic, for retroactive consumers
	retained      *message        // for them too, at its sender's request
	virtualTopic  pattern         // of a queue that one feeds

	memory  int64      // bytes held, uncommitted ones included
	waiting []*sending // sends set aside until there is room
	removed bool

	size, inFlight, producers int
	counts
}

// counts are a destination's totals since the broker started.
type counts struct{ enqueued, dequeued, dispatched, expired int64 }

// subscriber is a queue consumer or a topic subscription.
type subscriber interface {
	wants(n name) bool
	attach(b *Broker, d *destination)
}

func (d *destination) full() bool {
	return d.policy.MemoryLimit > 0 && d.memory >= d.policy.MemoryLimit
}

func (d *destination) consumers() int {
	if d.queue != nil {
		return len(d.queue.feeds)
	}
	n := 0
	for _, s := range d.subscriptions {
		n += len(s.backlog.feeds)
	}
	return n
}

func (b *Broker) policyFor(n name) *policy {
	for _, p := range slices.Backward(b.policies) {
		if anyMatches(p.patterns, n) {
			return p
		}
	}
	return b.policies[0]
}

// destination returns the one with the given name, which it creates on behalf of a connection (or nil).
func (b *Broker) destination(n name, creator *connection) *destination {
	if d := b.destinations[n]; d != nil {
		return d
	}
	d := &destination{name: n, policy: b.policyFor(n), info: &openwire.DestinationInfo{Destination: n}}
	b.destinations[n] = d
	if creator != nil && creator.info != nil {
		d.info.ConnectionID = creator.info.ConnectionID
		creator.adopt(n)
	}
	if isQueue(n) {
		d.queue = newBacklog("", d.policy.Prioritized)
		d.queue.ids, d.queue.groups = idSet{}, map[string]*group{}
		if !isTemporary(n) {
			d.queue.owner, d.queue.audit = n.String(), d.policy.newAudit()
		}
	}
	if topic, ok := virtualTopicOf(n); ok {
		// It is a subscription: were it forgotten while empty, the topic's next messages would be lost.
		b.disk.putSubscription(n.String(), d.info)
		if d.virtualTopic = newPattern(topic); d.virtualTopic.wild() {
			b.virtualWild = append(b.virtualWild, d)
		} else {
			b.virtual[topic] = append(b.virtual[topic], d)
		}
	}
	for _, s := range b.seekers {
		if s.wants(n) {
			s.attach(b, d)
		}
	}
	b.adviseDestination(d.info, nil)
	return d
}

// sendable is like destination, but a temporary one must exist already.
func (b *Broker) sendable(n name, creator *connection) (*destination, error) {
	if isTemporary(n) && b.destinations[n] == nil {
		return nil, throw(classNoDestination, "%s", n)
	}
	return b.destination(n, creator), nil
}

// matching returns the destinations that exist and match any of the patterns, in no order.
func (b *Broker) matching(patterns []pattern) []*destination {
	var found []*destination
	if slices.ContainsFunc(patterns, pattern.wild) {
		for n, d := range b.destinations {
			if anyMatches(patterns, n) {
				found = append(found, d)
			}
		}
		return found
	}
	for _, p := range patterns {
		if d := b.destinations[p.name]; d != nil && !slices.Contains(found, d) {
			found = append(found, d)
		}
	}
	return found
}

// join creates the destinations that a subscriber names, and attaches it to all that match, now and later.
func (b *Broker) join(s subscriber, patterns []pattern, creator *connection) {
	for _, p := range patterns {
		// A wildcard over virtual topics needs a queue to collect their messages.
		if _, virtual := virtualTopicOf(p.name); virtual || !p.wild() {
			b.destination(p.name, creator)
		}
	}
	for _, d := range b.matching(patterns) {
		s.attach(b, d)
	}
	if slices.ContainsFunc(patterns, pattern.wild) {
		b.seek(s)
	}
}

// seek offers a subscriber each destination that is created from now on.
func (b *Broker) seek(s subscriber) {
	if !slices.Contains(b.seekers, s) {
		b.seekers = append(b.seekers, s)
	}
}

func without[T comparable](list []T, v T) []T {
	if i := slices.Index(list, v); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// deleteDestination is a client's request. Unless forced, it refuses one that has consumers.
func (b *Broker) deleteDestination(n name, force bool) error {
	d := b.destinations[n]
	if d == nil {
		return nil
	}
	if !force && (d.consumers() > 0 || len(d.subscriptions) > 0) {
		return throw(classJMS, "Destination: %s still has an active subscription", n)
	}
	b.removeDestination(d)
	return nil
}

// removeDestination deletes one with its messages. Its subscribers stay, in case it comes back.
func (b *Broker) removeDestination(d *destination) {
	d.removed = true
	delete(b.destinations, d.name)
	if d.queue != nil {
		b.discardAll(d.queue)
		for _, f := range slices.Clone(d.queue.feeds) {
			f.consumer.feeds = without(f.consumer.feeds, f)
			b.removeFeed(f)
			b.seek(f.consumer)
		}
	}
	for _, s := range d.subscriptions {
		s.topics = without(s.topics, d)
		b.seek(s)
	}
	if topic, ok := virtualTopicOf(d.name); ok {
		b.disk.deleteSubscription(d.name.String())
		b.virtualWild = without(b.virtualWild, d)
		if b.virtual[topic] = without(b.virtual[topic], d); len(b.virtual[topic]) == 0 {
			delete(b.virtual, topic)
		}
	}
	b.freed = append(b.freed, d)
	b.space.Broadcast()
	b.adviseDestination(&openwire.DestinationInfo{
		ConnectionID: d.info.ConnectionID, Destination: d.name, Operation: openwire.DestinationRemove,
	}, nil)
}
