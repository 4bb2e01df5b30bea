package jms

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gojms/gojms/internal/deque"
)

// buffer holds a consumer's messages that are ready to be handed over, and the goroutines that wait for them.
type buffer struct {
	fresh deque.Deque[*delivery]
	// late holds, by number, those that became ready after a wait for a retry or for their group.
	late   []*delivery
	groups map[string]*group

	// waiters is a stack, so that the busiest goroutine stays busy and spare ones stay idle.
	waiters []*taker
	spare   []*taker
	// waking is the number of goroutines that have been woken and have not run. While there is one,
	// no other is woken: it passes the call on if it leaves messages behind.
	waking   int
	filling  bool        // the link has more messages at hand, and will wake one after them
	ripening *time.Timer // wakes one when a part batch has waited long enough
}

// taker is one call's means to wait for messages and hold them.
type taker struct {
	wake       chan struct{}
	deliveries []*delivery
	messages   []*Message
}

// group holds the unfinished messages of one JMSXGroupID. Only the first can be ready.
type group struct {
	id      string
	members deque.Deque[*delivery]
}

func (k *Consumer) deliver(d *delivery) {
	k.adopt(d)
	k.subscription.pull = noPull
	k.window.weigh(d.size)
	if k.cfg.BatchWait > 0 {
		d.arrived = k.conn.now()
	}
	switch {
	case k.cfg.NoLocal && k.conn.published(&d.env):
		k.acknowledge(d)
	case !k.recall(d):
		k.offer(d)
	}
	k.demand()
}

// offer makes d ready, or queues it behind the rest of its group.
func (k *Consumer) offer(d *delivery) {
	b := &k.buffer
	if k.joinGroup(d); d.group != nil && d.group.members.Front() != d {
		d.set(queued)
		k.wake() // it may fill a batch
		return
	}
	d.set(buffered)
	if d == k.last {
		b.fresh.PushBack(d)
	} else {
		i, _ := slices.BinarySearchFunc(b.late, d.number, func(e *delivery, n uint64) int { return cmp.Compare(e.number, n) })
		b.late = slices.Insert(b.late, i, d)
	}
	k.wake()
}

func (k *Consumer) joinGroup(d *delivery) {
	id, b := d.env.GroupID, &k.buffer
	if id == "" || d.group != nil || k.cfg.Workers == 1 {
		return
	}
	if d.group = b.groups[id]; d.group == nil {
		if b.groups == nil {
			b.groups = map[string]*group{}
		}
		d.group = &group{id: id}
		b.groups[id] = d.group
	}
	d.group.members.PushBack(d)
}

func (d *delivery) leaveGroup() {
	g, k := d.group, d.consumer
	if g == nil {
		return
	}
	d.group = nil
	switch d {
	case g.members.Front():
		g.members.PopFront()
	case g.members.Back():
		g.members.PopBack()
	default:
		g.members.DeleteFunc(func(member *delivery) bool { return member == d })
	}
	if g.members.Len() == 0 {
		delete(k.buffer.groups, g.id)
	} else if heir := g.members.Front(); heir.state == queued {
		k.offer(heir)
	}
}

func (b *buffer) clear() { b.fresh, b.late = deque.Deque[*delivery]{}, nil }

// front returns the earliest message that is ready, or nil.
func (b *buffer) front() *delivery {
	switch {
	case b.fresh.Len() > 0 && (len(b.late) == 0 || b.fresh.Front().number < b.late[0].number):
		return b.fresh.Front()
	case len(b.late) > 0:
		return b.late[0]
	}
	return nil
}

func (b *buffer) pop(front *delivery) {
	if len(b.late) > 0 && b.late[0] == front {
		b.late = slices.Delete(b.late, 0, 1)
	} else {
		b.fresh.PopFront()
	}
}

// waiting returns the number of messages that only a lack of workers, or their group, holds back.
func (k *Consumer) waiting() int { return k.counts[buffered] + k.counts[queued] }

// blocked reports whether the workers that are not busy are all held by messages that wait for a retry.
func (k *Consumer) blocked() bool {
	held := k.counts[resting]
	return held > 0 && !k.cfg.Redelivery.NonBlocking && k.busy+held >= k.cfg.Workers
}

// ripe reports whether a batch of up to size messages can go now. If only time is lacking, it sets a timer.
func (k *Consumer) ripe(size int) bool {
	d := k.buffer.front()
	if d == nil || k.blocked() {
		return false
	}
	if k.waiting() >= size || d.alone || k.cfg.BatchWait == 0 {
		return true
	}
	wait := k.cfg.BatchWait - (k.conn.now() - d.arrived)
	if wait > 0 {
		k.conn.reset(&k.buffer.ripening, wait, k.wake)
	}
	return wait <= 0
}

// take hands t up to size messages, and reports whether there were any.
func (k *Consumer) take(t *taker, size int) bool {
	if !k.ripe(size) {
		return false
	}
	for d := k.buffer.front(); d != nil && t.fits(d, size); d = k.buffer.front() {
		k.buffer.pop(d)
		if k.expired(d) {
			k.expire(d)
			continue
		}
		t.add(d)
		if size > 1 && d.group != nil {
			for next := range d.group.members.All() {
				if next == d {
					continue
				}
				if next.state != queued || !t.fits(next, size) || k.expired(next) {
					break
				}
				t.add(next)
			}
		}
	}
	return len(t.deliveries) > 0
}

func (t *taker) fits(d *delivery, size int) bool {
	return len(t.deliveries) == 0 || len(t.deliveries) < size && !d.alone && !t.deliveries[0].alone
}

func (t *taker) add(d *delivery) {
	if d.seen {
		d.repeats.Add(1)
	}
	d.seen = true
	d.set(handed)
	t.deliveries, t.messages = append(t.deliveries, d), append(t.messages, &d.Message)
}

func (b *buffer) newTaker() *taker {
	if n := len(b.spare) - 1; n >= 0 {
		t := b.spare[n]
		b.spare = b.spare[:n]
		return t
	}
	return &taker{wake: make(chan struct{}, 1)}
}

func (b *buffer) recycle(t *taker) {
	clear(t.deliveries)
	clear(t.messages)
	t.deliveries, t.messages = t.deliveries[:0], t.messages[:0]
	b.spare = append(b.spare, t)
}

// await waits until it can hand t up to size messages. If enough is not nil, it is asked before
// each wait, and ends the call by returning an error.
func (k *Consumer) await(ctx context.Context, t *taker, size int, enough func() error) error {
	b := &k.buffer
	for {
		switch {
		case k.closing:
			return cmp.Or(k.err, k.conn.unusable(), errConsumerClosed)
		case ctx.Err() != nil:
			return contextErr(ctx)
		case k.take(t, size):
			return nil
		case enough != nil:
			if err := enough(); err != nil {
				return err
			}
		}
		b.waiters = append(b.waiters, t)
		k.demand()
		_ = k.conn.sleep(ctx, t.wake) // the loop looks at ctx
		if i := slices.Index(b.waiters, t); i >= 0 {
			b.waiters = slices.Delete(b.waiters, i, i+1)
			continue
		}
		b.waking--
		select {
		case <-t.wake: // came along with the end of ctx
		default:
		}
	}
}

// passOn follows await: it wakes the next goroutine if there is work for it.
func (k *Consumer) passOn() {
	k.wake()
	k.demand()
}

func (k *Consumer) wake() {
	if b := &k.buffer; b.waking == 0 && !b.filling && len(b.waiters) > 0 && k.ripe(k.cfg.BatchSize) {
		b.wakeOne()
	}
}

func (b *buffer) wakeOne() {
	n := len(b.waiters) - 1
	b.waiters[n].wake <- struct{}{}
	b.waiters = b.waiters[:n]
	b.waking++
}

func (b *buffer) wakeAll() {
	for len(b.waiters) > 0 {
		b.wakeOne()
	}
}
