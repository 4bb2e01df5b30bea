package openwire

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

type subscription struct {
	id          wire.ConsumerID
	destination wire.Destination
	// plural marks a wildcard or composite, on which one message id can be in flight twice.
	plural bool

	// These are guarded by driver.mu.
	member   wire.Destination // a real destination that it consumes from, if one is known
	window   int
	latest   *tag // the last delivery
	deferred bool // the broker hears of window only after the next delivery
	repeat   bool // it hears of it again then
}

func (d *driver) consumerID(id uint64) wire.ConsumerID {
	return wire.ConsumerID{ConnectionID: d.producer.ConnectionID, SessionID: session, Value: int64(id)}
}

// subscription returns a live subscription, or nil.
func (d *driver) subscription(id uint64) *subscription {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.subscriptions[id]
}

// forget ends a subscription on this side, and reports whether it was live.
func (d *driver) forget(id uint64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, live := d.subscriptions[id]
	delete(d.subscriptions, id)
	return live
}

func clamp(n int) int32 { return int32(min(n, math.MaxInt32)) }

func (d *driver) subscribe(cmd *jms.Subscribe, done func(error)) {
	s := &subscription{
		id: d.consumerID(cmd.ID), destination: d.destination(cmd.Destination), window: cmd.Window,
		plural: cmd.Destination.IsComposite() || cmd.Destination.IsWildcard(),
	}
	members := cmd.Destination.Members()
	if i := slices.IndexFunc(members, func(m jms.Destination) bool { return !m.IsWildcard() }); i >= 0 {
		s.member = wire.DestinationOf(members[i])
	}
	d.request(&wire.ConsumerInfo{
		ConsumerID: s.id, Destination: s.destination, Selector: cmd.Selector, SubscriptionName: cmd.Durable,
		PrefetchSize: clamp(cmd.Window), MaximumPendingMessageLimit: clamp(cmd.PendingLimit),
		Browser: cmd.Browse, Exclusive: cmd.Exclusive, Retroactive: cmd.Retroactive, Priority: cmd.Priority,
		DispatchAsync: !d.options.SyncDispatch,
	}, func(err error) {
		if err != nil {
			d.forget(cmd.ID)
		}
		socket.Complete(d.events, done, err)
	})
	if d.outErr == nil {
		d.mu.Lock()
		d.subscriptions[cmd.ID] = s
		d.mu.Unlock()
	}
}

func (d *driver) unsubscribe(cmd *jms.Unsubscribe, done func(error)) {
	if !d.forget(cmd.ID) {
		d.barrier(done)
		return
	}
	last := wire.NoneDelivered
	if seen, ok := cmd.LastSeen.(*tag); ok {
		last = seen.brokerSequence
	}
	d.request(&wire.RemoveInfo{ObjectID: d.consumerID(cmd.ID), LastDeliveredSequenceID: last}, done)
}

// release closes a consumer that the broker has asked to have closed, and may have closed itself.
type release struct{ id wire.ConsumerID }

func (release) Op() string { return "close a cancelled consumer" }

// resize tells the broker a subscription's window again.
type resize struct{ id uint64 }

func (resize) Op() string { return "set prefetch" }

func (d *driver) setWindow(cmd *jms.SetWindow, done func(error)) {
	d.mu.Lock()
	s := d.subscriptions[cmd.Subscription]
	if s != nil {
		// The broker creates any destination that the command names. While no member of a wildcard is
		// known, nothing has been delivered, so only a change to or from 0 is too urgent to wait.
		s.deferred = s.member.Type == 0 && s.window > 0 && cmd.Size > 0
		s.window, s.repeat = cmd.Size, s.plural
	}
	d.mu.Unlock()
	d.sendWindow(cmd.Subscription, done)
}

func (d *driver) sendWindow(id uint64, done func(error)) {
	var control *wire.ConsumerControl
	var latest *tag
	d.mu.Lock()
	if s := d.subscriptions[id]; s != nil && !s.deferred {
		control = &wire.ConsumerControl{ConsumerID: s.id, Destination: cmp.Or(s.member, s.destination), Prefetch: clamp(s.window)}
		latest = s.latest
	}
	d.mu.Unlock()
	if control == nil {
		d.barrier(done)
		return
	}
	d.request(control, done)
	if latest != nil && latest.source.JMS().IsQueue() {
		// The broker offers the new room only to the one queue named. An acknowledgement makes it look at
		// them all, and this kind settles nothing. It is refused if the message is settled already: then
		// either there was room before, or another delivery is on its way, and the window is repeated.
		d.request(&wire.MessageAck{
			ConsumerID: control.ConsumerID, Destination: latest.source, AckType: wire.AckRedelivered,
			FirstMessageID: latest.id(), LastMessageID: latest.id(), MessageCount: 1,
		}, func(error) {})
	}
}

func (d *driver) pull(cmd *jms.Pull, done func(error)) {
	s := d.subscription(cmd.Subscription)
	if s == nil {
		d.barrier(done)
		return
	}
	timeout := int64(-1)
	if cmd.Wait {
		timeout = 0
	}
	d.request(&wire.MessagePull{ConsumerID: s.id, Destination: s.destination, Timeout: timeout}, done)
}

var errForeignTag = errors.New("the message was not delivered by an OpenWire link")

// acknowledge settles a run with one frame where a range is safe, and otherwise with one for each
// message. In a transaction only those move the window, and a range could take in other messages.
func (d *driver) acknowledge(cmd *jms.Ack, tx wire.TransactionID, done func(error)) {
	s := d.subscription(cmd.Subscription)
	switch {
	case s == nil: // the broker would ignore it, and commit the rest of a transaction
		d.refuse(fmt.Errorf("the consumer has closed: %w", jms.ErrStale))
		return
	case len(cmd.Tags) == 0:
		d.barrier(done)
		return
	}
	d.ack = wire.MessageAck{ConsumerID: s.id, TransactionID: tx, AckType: wire.AckIndividual}
	run := 1
	switch {
	case cmd.Kind == jms.Poison:
		d.ack.AckType, d.ack.PoisonCause = wire.AckPoison, &wire.Throwable{Class: "java.lang.Throwable", Message: cmd.Cause}
	case cmd.Kind == jms.Expired:
		d.ack.AckType = wire.AckExpired
	case tx.IsZero() && !s.plural:
		d.ack.AckType, run = wire.AckStandard, len(cmd.Tags)
	}
	for tags := cmd.Tags; len(tags) > 0; tags = tags[run:] {
		first, firstOK := tags[0].(*tag)
		last, lastOK := tags[run-1].(*tag)
		if !firstOK || !lastOK {
			d.refuse(errForeignTag)
			return
		}
		// A topic takes a missing first id to mean "from the oldest", even in an individual acknowledgement.
		d.ack.FirstMessageID, d.ack.LastMessageID = first.id(), last.id()
		d.ack.Destination, d.ack.MessageCount = last.source, int32(run)
		if len(tags) > run {
			d.put(&d.ack)
		} else {
			d.request(&d.ack, done)
		}
	}
}

var errCancelled = errors.New("the broker has closed the consumer")

// control acts on the broker's word about a consumer.
func (d *driver) control(c *wire.ConsumerControl) {
	id := uint64(c.ConsumerID.Value)
	if c.Close {
		if d.forget(id) {
			d.link.Submit(release{c.ConsumerID}, func(error) { d.events.Cancelled(id, errCancelled) })
		}
		return
	}
	// A broker's policy may replace a prefetch that looks like the Java default. With 0 in its place
	// nothing would be delivered, so ask for one that does not look like it.
	d.mu.Lock()
	s := d.subscriptions[id]
	starved := s != nil && s.window > 0 && c.Prefetch == 0
	if starved {
		s.window, s.deferred = 1, false
	}
	d.mu.Unlock()
	if starved {
		d.link.Submit(resize{id}, nil)
	}
}
