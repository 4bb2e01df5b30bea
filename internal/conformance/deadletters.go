package conformance

import (
	"context"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

// verdict checks what a dead letter says of its failure in a handler.
func (r *rig) verdict(msg *jms.Message, source jms.Destination, attempts int) {
	r.Helper()
	letter, ok := msg.DeadLetter()
	require.True(r, ok, "%s is no dead letter", msg)
	assert.Equal(r, jms.DeadLetter{Source: source, Cause: errHandler.Error(), Attempts: attempts}, letter)
}

func deadLetters(s suite) {
	once := listener.Redelivery(atOnce(1))

	s.inModes(allModes, "a message that always fails gets seven numbered attempts, then one dead letter", func(r *rig, mode jms.AckMode) {
		queue, dead := r.queue("q"), r.deadLetters()
		r.send(queue, "bad", "good")
		svc := r.listen(queue, failOn("bad", mode), listener.AckMode(mode), listener.Redelivery(jms.RedeliveryPolicy{Delay: jms.NoDelay}))
		require.Len(r, svc.finish(8), 8)
		for i, c := range svc.calls.all()[:7] {
			assert.Equal(r, call{"bad", i + 1, i + 1, i == 6, c.at}, c)
		}
		r.verdict(dead.expectOnly("bad")[0], queue, 7)
		r.holds(queue)
	})

	for name, route := range map[string]struct{ persistent, topic bool }{
		"persistent queue": {true, false}, "non-persistent queue": {false, false},
		"persistent topic": {true, true}, "non-persistent topic": {false, true},
	} {
		s.test("a "+name+" message's dead letter has its contents, source, cause and attempts", func(r *rig) {
			dest, dead := r.queue("q"), r.deadLetters()
			if route.topic {
				dest = r.topic("t")
			}
			svc := r.listen(dest, failAlways, listener.Redelivery(atOnce(2)))
			msg := r.text("bad", "region", "eu")
			msg.SetID(r.conn.NewID())
			msg.SetPersistent(route.persistent)
			msg.SetCorrelationID("order-17")
			msg.SetType("order")
			msg.SetReplyTo(r.queue("replies"))
			r.ok(msg.SetPriority(7))
			r.ok(msg.SetTTL(time.Hour))
			r.sendMessage(dest, msg)
			assert.Len(r, svc.finish(2), 2)

			got := dead.expectOnly("bad")[0]
			r.verdict(got, dest, 2)
			assert.Equal(r,
				[]any{msg.ID(), "order-17", "order", r.queue("replies"), 7, "eu"},
				[]any{got.ID(), got.CorrelationID(), got.Type(), got.ReplyTo(), got.Priority(), property(got, "region")})
			assert.True(r, got.Persistent())
			assert.Zero(r, got.Expiration())
		})
	}

	s.test("the broker's own strategy applies where the protocol can invoke it", func(r *rig) {
		queue, shared := r.policyQueue(IndividualQueues), r.deadLetters()
		r.send(queue, "bad")
		r.listen(queue, failAlways, once).finish(1)
		dead := shared
		if r.caps.PoisonAck {
			shared.expectOnly()
			dead = r.read(jms.Queue(DeadLetterPrefix + queue.Name()))
		}
		r.verdict(dead.expectOnly("bad")[0], queue, 1)
	})

	s.test("a chosen destination gets the dead letter in place of the broker's", func(r *rig) {
		queue, shared, chosen := r.queue("q"), r.deadLetters(), r.read(r.topic("dead"))
		r.send(queue, "bad")
		r.listen(queue, failAlways, once, listener.DeadLetter(chosen.dest)).finish(1)
		r.verdict(chosen.expectOnly("bad")[0], queue, 1)
		shared.expectOnly()
		r.holds(queue)
	})

	s.test("each durable subscriber that fails has its own dead letter", func(r *rig) {
		topic, conn, dead := r.topic("t"), r.named(), r.deadLetters()
		services := each([]string{"a", "b"}, func(name string) *service {
			return must(r.tryListen(conn, topic, failAlways, once, listener.Durable(name)))(r)
		})
		r.send(topic, "bad")
		for _, svc := range services {
			svc.finish(1)
		}
		r.verdict(dead.expectOnly("bad", "bad")[1], topic, 1)
		r.readWith(conn, jms.AutoAck, topic, config{Durable: "a"}).expectOnly()
	})

	s.test("each copy of a virtual topic's or a composite's message has its own dead letter", func(r *rig) {
		dead := r.deadLetters()
		failEach := func(queues []jms.Destination) {
			for _, queue := range queues {
				r.listen(queue, failAlways, once).finish(1)
				r.verdict(dead.expectOnly("bad")[0], queue, 1)
				r.holds(queue)
			}
		}
		topic, queues := r.virtualTopic("A", "B")
		r.send(topic, "bad")
		failEach(queues)
		composite := jms.Composite(r.queue("a"), r.queue("b"))
		if !r.lacks(r.caps.Composites, r.conn.Send(r.ctx, composite, r.text("bad"))) {
			failEach(composite.Members())
		}
	})

	s.test("a dead letter that is sent back, under its own id too, can die again", func(r *rig) {
		queue, dead := r.queue("q"), r.deadLetters()
		svc := r.listen(queue, failAlways, once)
		r.send(queue, "bad")
		letter := dead.expect("bad")[0]
		for range 2 {
			letter.SetID(letter.ID())
			r.sendMessage(queue, letter)
			letter = dead.expect("bad")[0]
			r.verdict(letter, queue, 1)
		}
		assert.Len(r, svc.finish(3), 3)
	})

	s.test("each delivery of a repeating message has its own dead letter", func(r *rig) {
		queue, dead := r.queue("q"), r.deadLetters()
		if r.lacks(r.caps.Recurring, r.conn.Send(r.ctx, queue, r.scheduled("bad", jms.Schedule{Period: moment, Repeat: 2}))) {
			return
		}
		r.listen(queue, failAlways, once).finish(3)
		dead.expectOnly("bad", "bad", "bad")
	})

	s.test("a pool in which everything fails makes one dead letter of each", func(r *rig) {
		queue, dead, all := r.queue("q"), r.deadLetters(), numbers(150)
		r.send(queue, all...)
		r.listen(queue, failAlways, once, listener.Concurrency(4, 4)).finish(len(all))
		assert.ElementsMatch(r, all, texts(dead.take(len(all))))
		dead.expectOnly()
		r.holds(queue)
	})

	s.test("a temporary queue's message, and a delayed one, have their dead letters", func(r *rig) {
		temp, queue, dead := must(r.conn.TempQueue(r.ctx))(r), r.queue("q"), r.deadLetters()
		r.send(temp, "temporary")
		r.listen(temp, failAlways, once).finish(1)
		dead.expectOnly("temporary")
		r.holds(temp)

		r.sendMessage(queue, r.scheduled("delayed", jms.Schedule{Delay: time.Millisecond}))
		r.listen(queue, failAlways, once).finish(1)
		r.verdict(dead.expectOnly("delayed")[0], queue, 1)
	})

	s.test("a permanent error, or a body that cannot be decoded, is dead-lettered at once", func(r *rig) {
		type order struct{ ID int }
		queue, dead := r.queue("q"), r.queue("dead")
		var handled journal[order]
		c := r.container(r.conn)
		listener.Handle(c, queue, func(_ context.Context, o order) error {
			if handled.add(o); o.ID == 1 {
				return listener.Permanent(errHandler)
			}
			return nil
		}, listener.DeadLetter(dead), listener.Redelivery(jms.RedeliveryPolicy{Delay: time.Hour}))
		r.ok(c.Start(r.ctx))
		r.send(queue, `{"ID":1}`, `{"ID":`)
		r.sendMessage(queue, jms.NewBytesMessage([]byte{0, 255}))
		r.send(queue, `{"ID":2}`)

		assert.Equal(r, []order{{1}, {2}}, handled.await(r, 2))
		k := r.read(dead)
		letters := k.expect(`{"ID":1}`, `{"ID":`)
		r.verdict(letters[0], queue, 1)
		undecoded, _ := letters[1].DeadLetter()
		assert.Contains(r, undecoded.Cause, "decode")
		assert.Equal(r, []byte{0, 255}, must(k.next().Bytes())(r))
	})

	s.test("a message whose dead letter is refused stays on its queue, and the refusal is reported", func(r *rig) {
		queue := r.queue("q")
		var refusals journal[error]
		r.send(queue, "bad", "good")
		svc := r.listen(queue, failOn("bad", jms.AutoAck), once, listener.DeadLetter(r.refusing()),
			listener.OnError(func(_ context.Context, msg *jms.Message, err error) {
				if msg == nil {
					refusals.add(err)
				}
			}))
		assert.ErrorIs(r, refusals.await(r, 1)[0], jms.ErrRefused)
		assert.Equal(r, []string{"bad", "good"}, svc.finish(2))
		r.holdsForOthers(queue, "bad")
	})
}
