package broker

import (
	"strings"

	"github.com/gojms/gojms/internal/openwire"
)

// routed is a message and the one destination that it is for.
type routed struct {
	dest *destination
	msg  *message
}

func (r routed) stored() bool { return !isTemporary(r.dest.name) }

// route appends a copy of the message for each member of a composite, and each queue of a virtual topic.
func (b *Broker) route(targets []routed, m *message, sender *connection) ([]routed, error) {
	if d := b.destinations[m.Destination]; d != nil {
		return b.routeTo(targets, d, m), nil
	}
	names, err := members(m.Destination)
	if err != nil {
		return nil, err
	}
	for _, n := range names {
		d, err := b.sendable(n, sender)
		if err != nil {
			return nil, err
		}
		each := m.redirect(n)
		if len(names) == 1 {
			each.OriginalDestination = m.OriginalDestination
		}
		targets = b.routeTo(targets, d, each)
	}
	return targets, nil
}

func (b *Broker) routeTo(targets []routed, d *destination, m *message) []routed {
	if d.name.Type == openwire.TypeTopic && strings.HasPrefix(d.name.Name, virtualTopicPrefix) {
		for _, queue := range b.virtual[d.name] {
			targets = append(targets, routed{queue, m.redirect(queue.name)})
		}
		for _, queue := range b.virtualWild {
			if queue.virtualTopic.matches(d.name) {
				targets = append(targets, routed{queue, m.redirect(queue.name)})
			}
		}
	}
	return append(targets, routed{d, m})
}

// accept enqueues the copies of a message, or holds them for their transaction's commit.
func (b *Broker) accept(targets []routed, tx *transaction) {
	for _, r := range targets {
		if tx == nil {
			b.enqueue(r.dest, r.msg)
			continue
		}
		tx.sends = append(tx.sends, r)
		b.charge(r.dest, r.msg, r.stored(), +1)
	}
}

// publish sends a message on the broker's own behalf, which no limit holds back.
func (b *Broker) publish(m *message) error {
	targets, err := b.route(nil, m, nil)
	b.accept(targets, nil)
	return err
}

// publishOrLog is publish for when nobody waits for the result.
func (b *Broker) publishOrLog(m *message) {
	if err := b.publish(m); err != nil {
		b.log.Warn("dropped a message", "destination", m.Destination.String(), "error", err)
	}
}
