package broker

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
)

// subscription collects the messages of some topics for one consumer. A durable one outlives it.
type subscription struct {
	patterns []pattern
	filter   filter
	topics   []*destination
	backlog  *backlog
	// info made a durable subscription, and has its ClientID. It is nil for any other.
	info *openwire.ConsumerInfo
	// pendingLimit, if above 0, is how many undelivered messages it keeps.
	pendingLimit int
}

type durableKey struct{ clientID, name string }

func (k durableKey) String() string { return fmt.Sprintf("durable://%q/%q", k.clientID, k.name) }

func (s *subscription) wants(n name) bool { return anyMatches(s.patterns, n) }

func (s *subscription) attach(_ *Broker, d *destination) {
	d.subscriptions = append(d.subscriptions, s)
	s.topics = append(s.topics, d)
}

// consumer returns the one that is attached, or nil.
func (s *subscription) consumer() *consumer {
	if len(s.backlog.feeds) == 0 {
		return nil
	}
	return s.backlog.feeds[0].consumer
}

// subscribe gives a topic's consumer its subscription.
func (b *Broker) subscribe(c *consumer) error {
	if c.info.SubscriptionName == "" {
		p := b.policyFor(c.info.Destination)
		s := &subscription{patterns: c.patterns, filter: c.filter, backlog: newBacklog("", p.Prioritized)}
		s.pendingLimit = p.PendingLimit
		if own := int(c.info.MaximumPendingMessageLimit); own > 0 {
			s.pendingLimit = min(s.pendingLimit, own)
		}
		b.join(s, s.patterns, c.conn)
		c.subscription = s
	} else if err := b.resumeDurable(c); err != nil {
		return err
	}
	b.addFeed(c, c.subscription.backlog, filter{})
	if c.info.Retroactive {
		b.replayRetained(c.subscription)
	}
	return nil
}

func (b *Broker) replayRetained(s *subscription) {
	for _, d := range s.topics {
		for _, m := range append([]*message{d.retained}, d.latest...) {
			if m != nil && s.accepts(m) {
				b.place(s.backlog, d, m)
			}
		}
	}
}

// retain keeps what a topic's retroactive consumers are to get of a new message.
func (d *destination) retain(m *message) {
	const request, mark = "ActiveMQ.Retain", "ActiveMQ.Retained"
	if bytes.Contains(m.Properties, []byte(request)) && strings.EqualFold(fmt.Sprint(m.properties()[request]), "true") {
		m.editProperties(nil, request)
		if d.retained = nil; len(m.Content) > 0 {
			d.retained = m.clone()
			d.retained.editProperties(map[string]any{mark: true})
		}
	}
	if keep := d.policy.Retain; keep > 0 {
		d.latest = append(d.latest, m)[max(0, len(d.latest)+1-keep):]
	}
}

func (b *Broker) resumeDurable(c *consumer) error {
	if isTemporary(c.info.Destination) {
		return throw(classJMS, "A durable subscription cannot be created for a temporary topic.")
	}
	key := durableKey{c.conn.info.ClientID, c.info.SubscriptionName}
	s := b.durables[key]
	switch {
	case s == nil:
	case s.consumer() != nil:
		return throw(classJMS, "Durable consumer is in use for client: %s and subscriptionName: %s", key.clientID, key.name)
	case s.info.Destination == c.info.Destination && s.info.Selector == c.info.Selector && s.info.NoLocal == c.info.NoLocal:
		s.filter, c.subscription = c.filter, s
		return nil
	default:
		b.removeDurable(key)
	}
	info := *c.info
	info.ClientID = key.clientID
	c.subscription = b.addDurable(&info, c.patterns, c.filter)
	b.disk.putSubscription(key.String(), &info)
	return nil
}

func (b *Broker) addDurable(info *openwire.ConsumerInfo, patterns []pattern, only filter) *subscription {
	key := durableKey{info.ClientID, info.SubscriptionName}
	p := b.policyFor(info.Destination)
	s := &subscription{patterns: patterns, filter: only, info: info, backlog: newBacklog(key.String(), p.Prioritized)}
	s.backlog.ids, s.backlog.audit = idSet{}, p.newAudit()
	b.durables[key] = s
	b.join(s, patterns, nil)
	return s
}

// deleteDurable is a client's request.
func (b *Broker) deleteDurable(info *openwire.RemoveSubscriptionInfo) error {
	key := durableKey{info.ClientID, info.SubscriptionName}
	switch s := b.durables[key]; {
	case s == nil:
		return throw(classInvalidDestination, "No durable subscription exists for clientID: %s and subscriptionName: %s",
			key.clientID, key.name)
	case s.consumer() != nil:
		return throw(classJMS, "Durable consumer is in use")
	}
	b.removeDurable(key)
	return nil
}

func (b *Broker) removeDurable(key durableKey) {
	b.unsubscribe(b.durables[key])
	delete(b.durables, key)
	b.disk.deleteSubscription(key.String())
}

func (b *Broker) unsubscribe(s *subscription) {
	b.seekers = without[subscriber](b.seekers, s)
	for _, d := range s.topics {
		d.subscriptions = without(d.subscriptions, s)
		if isAdvisory(d.name) && len(d.subscriptions) == 0 {
			delete(b.destinations, d.name)
		}
	}
	b.discardAll(s.backlog)
}

func (s *subscription) accepts(m *message) bool {
	return s.filter.takes(m, m.RedeliveryCounter) && (!m.Persistent || !s.backlog.duplicate(m))
}

// fanOut gives a topic's message to each subscription that wants it, and reports whether any did.
func (b *Broker) fanOut(d *destination, m *message) (wanted bool) {
	d.retain(m)
	var overrun []*connection
	for _, s := range d.subscriptions {
		if !s.accepts(m) {
			continue
		}
		wanted = true
		b.admit(s.backlog, d, m)
		if c := s.consumer(); c != nil && c.plain() {
			b.trim(s, c)
			if s.backlog.bytes > subscriberLimit {
				overrun = append(overrun, c.conn)
			}
		}
	}
	for _, c := range overrun {
		b.log.Warn("cut a connection whose subscriber has fallen too far behind", "topic", d.name.Name, "bytes", subscriberLimit)
		c.socket.link.cut()
	}
	return wanted
}

// trim discards a slow subscriber's oldest undelivered messages, down to its limit.
func (b *Broker) trim(s *subscription, c *consumer) {
	if s.pendingLimit <= 0 {
		return
	}
	b.pump(s.backlog)
	for s.backlog.size-c.held > s.pendingLimit {
		b.drop(c.feeds[0].view.peek(s.backlog))
	}
}
