package jms

import (
	"fmt"
	"time"
)

// retryEvery is the pause before a consumer asks again for something that the broker has refused.
const retryEvery = time.Second

// subscription is a consumer's standing with the broker. Each new one has a new id, so that nothing
// meant for the last can reach it.
type subscription struct {
	link      *link // nil while there is none
	id        uint64
	confirmed bool
	retry     *time.Timer

	pull    pull
	drained uint64 // how often the broker has said that it has no more
}

// pull is what a consumer without prefetch has asked for and not had an answer to.
type pull uint8

const (
	noPull pull = iota
	patientPull
	promptPull
)

func (k *Consumer) subscribe() {
	l, s := k.channel.link, &k.subscription
	if l == nil || s.link != nil || k.closing {
		return
	}
	if err := k.checkSupport(&l.info.Capabilities); err != nil {
		k.refused(err)
		return
	}
	l.lastSubscription++
	id, cfg := l.lastSubscription, &k.cfg
	s.link, s.id, l.subscriptions[id] = l, id, k
	l.pace(&Subscribe{
		ID: id, Destination: k.dest, Selector: cfg.Selector, Durable: cfg.Durable,
		Window: k.openWindow(&l.info.Capabilities), Browse: k.purpose == browsing,
		Exclusive: cfg.Exclusive, Retroactive: cfg.Retroactive, Priority: int8(cfg.Priority), PendingLimit: cfg.PendingLimit,
	}, func(err error) {
		switch {
		case l.subscriptions[id] == nil:
		case err != nil:
			k.interrupt()
			k.refused(err)
		default:
			s.confirmed, k.established = true, true
			k.changed.broadcast()
			k.demand()
		}
	})
}

// refused fails a new consumer. One that has worked before keeps asking.
func (k *Consumer) refused(err error) {
	if !k.established {
		k.shut(err)
	}
	if k.err != nil {
		return
	}
	k.report(k.subscribeErr(err))
	stop(k.subscription.retry)
	k.subscription.retry = k.conn.after(retryEvery, k.subscribe)
}

// unsubscribe sends the acknowledgements that are due and gives the other messages back. It returns
// the channel for the broker's answer, or nil if there is no subscription.
func (k *Consumer) unsubscribe() <-chan error {
	s := &k.subscription
	if s.link == nil {
		return nil
	}
	k.flushAcks()
	cmd := &Unsubscribe{ID: s.id}
	for d := k.last; d != nil && cmd.LastSeen == nil; d = d.prev {
		if d.seen {
			cmd.LastSeen = d.tag
		}
	}
	answer := make(chan error, 1)
	s.link.pace(cmd, func(err error) { answer <- err })
	k.interrupt()
	return answer
}

// resubscribe makes the broker take the consumer's messages back, and starts afresh.
func (k *Consumer) resubscribe(cause error) {
	if k.unsubscribe() != nil {
		k.report(fmt.Errorf("subscribing to %.200s again: %w", k.dest, cause))
		k.subscribe()
	}
}

var errBrowseCut = fmt.Errorf("%w: the browse was cut short", ErrDisconnected)

// interrupt deals with the end of the subscription. The broker delivers its messages again, unless
// they are volatile: those exist nowhere else now, so the consumer keeps them.
func (k *Consumer) interrupt() {
	s := &k.subscription
	if s.link == nil {
		return
	}
	lost := s.link.ended()
	delete(s.link.subscriptions, s.id)
	s.link, s.confirmed, s.pull = nil, false, noPull
	k.buffer.filling = false
	if k.purpose == browsing && (lost || k.established) {
		k.shut(errBrowseCut)
		return
	}
	// A temporary queue outlives a subscription, though not a link.
	if !k.volatile() || k.dest.IsQueue() && !lost {
		k.discard()
		return
	}
	for d := k.first; d != nil; d = d.next {
		d.orphan()
	}
	k.flushAcks()
	k.buffer.wakeAll()
}

// demand asks the broker for what the goroutines that wait need, or stops asking if none is left.
func (k *Consumer) demand() {
	s, waiters := &k.subscription, len(k.buffer.waiters)
	switch {
	case !s.confirmed || k.closing:
	case k.window.base > 0:
		// The broker pages a backlog in, and may need this nudge when no acknowledgement is coming.
		k.fitWindow(waiters > 0 && k.window.parked > 0)
	case s.pull == noPull && !k.blocked() && k.waiting() < waiters*k.cfg.BatchSize:
		k.request(patientPull)
	case s.pull == patientPull && waiters == 0 && k.purpose == consuming:
		k.request(promptPull)
	}
}

func (k *Consumer) request(p pull) {
	s := &k.subscription
	s.pull = p
	s.link.raw.Submit(&Pull{Subscription: s.id, Wait: p == patientPull}, nil)
}

func (k *Consumer) drained() {
	k.subscription.pull = noPull
	k.subscription.drained++
	k.buffer.wakeAll()
}
