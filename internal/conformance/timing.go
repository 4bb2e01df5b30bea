package conformance

import (
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
)

// scheduled returns a text message with a schedule.
func (r *rig) scheduled(body string, schedule jms.Schedule) *jms.Message {
	r.Helper()
	msg := r.text(body)
	r.ok(msg.SetSchedule(schedule))
	return msg
}

// sendExpiring sends "stale" with a short life, and returns when that is over.
func (r *rig) sendExpiring(dest jms.Destination) {
	r.Helper()
	msg := r.text("stale")
	msg.SetPersistent(dest.IsQueue()) // a topic's would be left on the shared dead-letter queue
	r.ok(msg.SetTTL(2 * moment))
	r.sendMessage(dest, msg)
	r.await(time.After(msg.TTL()+time.Millisecond), "the message to expire")
}

// clockSlack allows for brokers that count in whole milliseconds.
const clockSlack = 5 * time.Millisecond

func timing(s suite) {
	s.test("a message that expires on its queue is not delivered, and ActiveMQ keeps it as a dead letter", func(r *rig) {
		queue := r.policyQueue(IndividualQueues)
		r.sendExpiring(queue)
		r.send(queue, "fresh")
		r.holds(queue, "fresh")
		if r.caps.System == "activemq" {
			letter := r.holds(jms.Queue(DeadLetterPrefix+queue.Name()), "stale")[0]
			assert.Equal(r, queue, letter.OriginalDestination())
			assert.Zero(r, letter.Expiration())
		}
	})

	s.inModes([]jms.AckMode{jms.AutoAck, jms.ClientAck, jms.Transacted}, "a message that expires while prefetched is not delivered", func(r *rig, mode jms.AckMode) {
		k := r.readWith(r.conn, mode, r.policyQueue(IndividualQueues), config{})
		r.send(k.dest, "before")
		r.sendExpiring(k.dest)
		r.send(k.dest, "after")
		k.settle(mode, k.expect("before", "after")[1])
		k.close()
		r.holds(k.dest)
	})

	s.test("a delayed message waits, and lets others pass", func(r *rig) {
		const delay = 3 * moment
		for _, k := range []*reader{r.read(r.queue("q")), r.read(r.topic("t"))} {
			start := time.Now()
			if r.lacks(r.caps.Delay, r.conn.Send(r.ctx, k.dest, r.scheduled("far", jms.Schedule{Delay: time.Hour}))) {
				return
			}
			r.sendMessage(k.dest, r.scheduled("near", jms.Schedule{Delay: delay}))
			msg := k.expect("near")[0]
			assert.GreaterOrEqual(r, time.Since(start), delay-clockSlack)
			assert.Equal(r, k.dest, msg.Destination())
			assert.True(r, msg.Persistent())
			k.expectOnly()
		}
	})

	s.test("a delayed message is not delayed again when it is sent on, unless asked", func(r *rig) {
		k := r.read(r.queue("q"))
		if r.lacks(r.caps.Delay, r.conn.Send(r.ctx, k.dest, r.scheduled("hop", jms.Schedule{Delay: moment}))) {
			return
		}
		msg := k.next()
		r.sendMessage(k.dest, msg)
		k.expectOnly("hop")
		r.ok(msg.SetSchedule(jms.Schedule{Delay: time.Hour}))
		r.sendMessage(k.dest, msg)
		k.expectOnly()
	})

	s.test("a delay holds in a transaction, and a rollback cancels it", func(r *rig) {
		k, session := r.read(r.queue("q")), must(r.conn.NewSession(jms.Transacted))(r)
		if r.lacks(r.caps.Delay, session.Send(r.ctx, k.dest, r.scheduled("cancelled", jms.Schedule{Delay: time.Millisecond}))) {
			return
		}
		r.ok(session.Rollback(r.ctx))
		r.ok(session.Send(r.ctx, k.dest, r.scheduled("kept", jms.Schedule{Delay: 2 * moment})))
		start := time.Now()
		r.ok(session.Commit(r.ctx))
		k.expect("kept")
		assert.GreaterOrEqual(r, time.Since(start), 2*moment-clockSlack)
		k.expectOnly()
	})

	s.test("a repeating message comes once and then once for each repeat, a period apart", func(r *rig) {
		k, start := r.read(r.queue("q")), time.Now()
		msg := r.scheduled("tick", jms.Schedule{Delay: moment, Period: moment, Repeat: 2})
		if r.lacks(r.caps.Recurring, r.conn.Send(r.ctx, k.dest, msg)) {
			return
		}
		ticks := k.expect("tick", "tick", "tick")
		assert.GreaterOrEqual(r, time.Since(start), 3*moment-clockSlack)
		assert.NotEqual(r, ticks[1].ID(), ticks[2].ID())
		r.sendMessage(k.dest, r.scheduled(marker, jms.Schedule{Delay: 2 * moment}))
		k.expect(marker)
	})
}
