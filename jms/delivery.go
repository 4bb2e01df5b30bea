package jms

import (
	"cmp"
	"slices"
	"time"
)

// delivery is a received message, with its place in a consumer.
type delivery struct {
	Message
	consumer   *Consumer
	prev, next *delivery
	tag        Tag // nil once the broker has forgotten the message
	number     uint64
	size       int
	arrived    time.Duration // since the epoch; set only if it may wait for a batch
	group      *group        // that it holds a place in
	setback    *setback      // nil until it fails
	timer      *time.Timer
	ackedOn    *link // while a call of Ack has had no answer
	custody    custody

	state    deliveryState
	running  uint8 // calls of Process that have it and have not returned
	seen     bool  // has been handed over at least once
	received bool  // was last handed over by Receive
	batched  bool  // was last handed over with others
	alone    bool  // has failed, so shares no batch
	parked   bool  // takes no room in the window
}

type deliveryState uint8

const (
	buffered deliveryState = iota // ready to be handed over
	queued                        // behind an earlier message of its group
	resting                       // waiting for its next attempt
	handed                        // with the application
	left                          // its handler returned without acknowledging it
	settling                      // in a commit, or being dead-lettered
	stuck                         // waiting to be dead-lettered again
	due                           // its acknowledgement waits for company
	settled
	gone // back with the broker
)

// deliveryOverhead is about what a delivery takes in memory beside its content.
const deliveryOverhead = 768

func newDelivery(in *Delivery) *delivery {
	d := &delivery{tag: in.Tag, size: in.Size + deliveryOverhead}
	d.receive(in)
	d.delivery = d
	return d
}

// adopt puts d at the end of the consumer's list.
func (k *Consumer) adopt(d *delivery) {
	k.deliveries++
	d.consumer, d.number, d.prev = k, k.deliveries, k.last
	if k.last == nil {
		k.first = d
	} else {
		k.last.next = d
	}
	k.last = d
	k.counts[d.state]++
}

// set moves d to another state, unless it is in a final one.
func (d *delivery) set(s deliveryState) {
	if d.state >= settled {
		return
	}
	k := d.consumer
	k.counts[d.state]--
	d.state = s
	d.unpark()
	if s < settled {
		k.counts[s]++
	} else {
		d.unlink()
	}
	if s > handed && d.running == 0 {
		d.leaveGroup()
	}
	if k.closing {
		k.changed.broadcast()
	}
}

func (d *delivery) unlink() {
	k := d.consumer
	if d.prev == nil {
		k.first = d.next
	} else {
		d.prev.next = d.next
	}
	if d.next == nil {
		k.last = d.prev
	} else {
		d.next.prev = d.prev
	}
	d.prev, d.next = nil, nil
	stop(d.timer)
	if d.setback != nil {
		d.setback.holder = nil
	}
	if d.tag == nil {
		k.window.orphans--
	}
}

// orphan records that the broker knows d no longer, and needs no acknowledgement.
func (d *delivery) orphan() {
	if d.tag != nil {
		d.unpark()
		d.tag = nil
		d.consumer.window.orphans++
	}
}

// later runs fn after a wait, if d is still in its present state.
func (d *delivery) later(wait time.Duration, fn func()) {
	state := d.state
	d.timer = d.consumer.conn.after(wait, func() {
		if d.state == state {
			fn()
		}
	})
}

// discard drops every unsettled message. Going backwards, none becomes ready in another's place.
func (k *Consumer) discard() {
	for k.last != nil {
		k.last.set(gone)
	}
	k.buffer.clear()
	k.acks.list = nil
}

// runs returns the fewest acknowledgements that consume ds, which it sorts.
func runs(ds []*delivery) []Ack {
	slices.SortFunc(ds, func(a, b *delivery) int {
		return cmp.Or(cmp.Compare(a.consumer.subscription.id, b.consumer.subscription.id), cmp.Compare(a.number, b.number))
	})
	var acks []Ack
	var last *delivery
	tags, start := make([]Tag, 0, len(ds)), 0
	for _, d := range ds {
		if d.tag == nil {
			continue
		}
		if last == nil || last.next != d {
			acks, start = append(acks, Ack{Subscription: d.consumer.subscription.id}), len(tags)
		}
		tags, last = append(tags, d.tag), d
		acks[len(acks)-1].Tags = tags[start:]
	}
	return acks
}
