package conformance

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
)

// dispatch is about which consumer of a queue gets which message, and when.
func dispatch(s suite) {
	prefetch(s)

	s.test("competing consumers share a queue, and each message goes to one", func(r *rig) {
		queue, all := r.queue("q"), numbers(90)
		shares := r.share(all, func() { r.send(queue, all...) }, r.rivals(queue, config{}, config{}, config{})...)
		for _, share := range shares {
			assert.NotEmpty(r, share)
		}
	})

	s.test("an exclusive consumer gets everything, until it closes and the next takes over", func(r *rig) {
		queue, all := r.queue("q"), numbers(10)
		first, err := r.tryRead(r.conn, jms.AutoAck, queue, config{Exclusive: true})
		if r.lacks(r.caps.Exclusive, err) {
			return
		}
		second := r.rivals(queue, config{Exclusive: true})[0]
		r.send(queue, all...)
		first.expect(all[:7]...)
		first.close()
		second.expectOnly(all[7:]...)
	})

	s.test("the consumer of higher priority is served first", func(r *rig) {
		queue, all := r.queue("q"), numbers(10)
		low := r.rivals(queue, config{})[0]
		high, err := r.tryRead(r.conn, jms.AutoAck, queue, config{Priority: 10, Prefetch: new(100)})
		if r.lacks(r.caps.ConsumerPriority, err) {
			return
		}
		r.send(queue, all...)
		high.expect(all...)
		high.close()
		low.expectOnly()
	})

	s.test("a queue that asks for it delivers by priority, and in order within one", func(r *rig) {
		queue := r.policyQueue(PriorityQueues)
		for i, priority := range []int{4, 0, 9, 4, 9, 7} {
			msg := r.text(fmt.Sprint(priority, "/", i))
			r.ok(msg.SetPriority(priority))
			r.sendMessage(queue, msg)
		}
		r.holds(queue, "9/2", "9/4", "7/5", "4/0", "4/3", "0/1")
	})

	s.test("a group's id and sequence number arrive", func(r *rig) {
		msg := r.text("grouped")
		msg.SetGroupID("order:17")
		msg.SetGroupSequence(3)
		if r.lacks(r.caps.Groups, r.conn.Send(r.ctx, r.queue("q"), msg)) {
			return
		}
		got := r.holds(r.queue("q"), "grouped")[0]
		assert.Equal(r, []any{"order:17", int32(3)}, []any{got.GroupID(), got.GroupSequence()})
		assert.Equal(r, "order:17", property(got, "JMSXGroupID"))
	})

	s.test("a group's messages all go to one consumer, in order", func(r *rig) {
		const groups, size = 6, 10
		queue := r.queue("q")
		batch, readers := r.groups(groups, size), r.rivals(queue, config{}, config{})
		if r.lacks(r.caps.Groups, r.conn.SendBatch(r.ctx, queue, batch)) {
			return
		}
		for _, share := range r.share(texts(batch), func() {}, readers...) {
			for group, got := range byKey(share) {
				assert.Equal(r, numbers(size), got, "group %s", group)
			}
		}
	})
}

func prefetch(s suite) {
	s.test("a consumer holds no more than its prefetch", func(r *rig) {
		queue, all := r.queue("q"), numbers(20)
		r.send(queue, all...)
		idle := r.rivals(queue, config{Prefetch: new(5)})[0]
		r.eventually("the prefetch", func() bool { return idle.Stats().Buffered == 5 })
		r.holds(queue, all[5:]...)
		idle.expectOnly(all[:5]...)
	})

	s.test("prefetch 0 takes a message only when asked", func(r *rig) {
		queue := r.queue("q")
		r.send(queue, "a", "b", "c")
		k, err := r.tryRead(r.conn, jms.AutoAck, queue, config{Prefetch: new(0)})
		if r.lacks(r.caps.Pull, err) {
			return
		}
		k.expect("a")
		assert.Equal(r, "b", textOf(must(k.ReceiveNoWait(r.ctx))(r)))
		r.holds(queue, "c")
		_, err = k.ReceiveNoWait(r.ctx)
		assert.ErrorIs(r, err, jms.ErrNoMessage)
		k.expectOnly()
	})

	s.inModes([]jms.AckMode{jms.ClientAck, jms.Transacted}, "prefetch 0 fetches past what is unsettled", func(r *rig, mode jms.AckMode) {
		queue, all := r.queue("q"), numbers(6)
		r.send(queue, all...)
		k, err := r.tryRead(r.conn, mode, queue, config{Prefetch: new(0)})
		if r.lacks(r.caps.Pull, err) {
			return
		}
		k.settle(mode, k.expect(all[:3]...)[2])
		k.expect("3")
		r.holds(queue, "4", "5")
		k.close()
		r.holds(queue, "3")
	})

	s.test("prefetch 0 keeps nothing back after a Receive has timed out", func(r *rig) {
		queue := r.queue("q")
		k, err := r.tryRead(r.conn, jms.AutoAck, queue, config{Prefetch: new(0)})
		if r.lacks(r.caps.Pull, err) {
			return
		}
		_, err = k.Receive(r.briefly())
		assert.ErrorIs(r, err, context.DeadlineExceeded)
		r.send(queue, "a", "b")
		r.holdsInAnyOrder(queue, "a", "b")
	})

	s.test("a destination's options set up its consumer", func(r *rig) {
		queue, all := r.queue("q"), numbers(5)
		r.send(queue, all...)
		idle := r.rivals(jms.Queue(queue.Name()+"?consumer.prefetchSize=2"), config{})[0]
		r.eventually("the prefetch", func() bool { return idle.Stats().Buffered == 2 })
		r.holds(queue, all[2:]...)
	})
}

// rivals returns a consumer of dest for each config, each on a connection of its own.
func (r *rig) rivals(dest jms.Destination, configs ...config) []*reader {
	r.Helper()
	return each(configs, func(cfg config) *reader { return r.readWith(r.connect(), jms.AutoAck, dest, cfg) })
}

// share has the readers receive, at the same time, what send sends. It must be exactly the wanted
// bodies. share returns what each reader got.
func (r *rig) share(want []string, send func(), readers ...*reader) [][]string {
	r.Helper()
	ctx, cancel := context.WithCancel(r.ctx)
	var wg sync.WaitGroup
	stop := func() {
		cancel()
		wg.Wait()
	}
	defer stop()

	var all journal[string]
	shares := make([][]string, len(readers))
	for i, k := range readers {
		wg.Go(func() {
			for msg, err := k.Receive(ctx); err == nil; msg, err = k.Receive(ctx) {
				shares[i] = append(shares[i], textOf(msg))
				all.add(textOf(msg))
			}
		})
	}
	send()
	all.await(r, len(want))
	stop()
	assert.ElementsMatch(r, want, slices.Concat(shares...))
	return shares
}

// groups returns the messages of several groups, interleaved. Each body is its group and its place in it.
func (r *rig) groups(groups, size int) (msgs []*jms.Message) {
	for _, n := range numbers(size) {
		for _, group := range numbers(groups) {
			msg := r.text(group + " " + n)
			msg.SetGroupID(group)
			msgs = append(msgs, msg)
		}
	}
	return msgs
}
