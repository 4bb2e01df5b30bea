package conformance

import (
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// crossing sends over the suite's protocol, and receives over that of far.
func crossing(s suite, far *broker) {
	test := func(name string, body func(near, far *rig)) {
		s.test(name, func(near *rig) {
			other := newRig(near.T, far)
			other.id = near.id
			body(near, other)
		})
	}

	test("bodies, headers and properties arrive", func(near, far *rig) {
		queue := near.queue("q")
		msg := near.text("grüße 🙂", "note", "a:b\n\\ é")
		msg.SetCorrelationID("order:17")
		msg.SetType("order")
		msg.SetReplyTo(near.topic("replies"))
		msg.SetGroupID("group")
		near.ok(msg.SetPriority(7))
		near.ok(msg.SetTTL(time.Hour))
		entries := map[string]any{"n": int32(1), "text": "größe"}
		near.ok(near.conn.SendBatch(near.ctx, queue, []*jms.Message{msg, jms.NewBytesMessage([]byte{0, 255}), jms.NewMapMessage(entries)}))

		got := far.read(queue).take(3)
		assert.Equal(far, []any{"grüße 🙂", "order:17", "order", near.topic("replies"), 7, true}, []any{
			textOf(got[0]), got[0].CorrelationID(), got[0].Type(), got[0].ReplyTo(), got[0].Priority(), got[0].Persistent(),
		})
		assert.WithinDuration(far, got[0].Timestamp().Add(time.Hour), got[0].Expiration(), time.Millisecond)
		assert.Equal(far, must(msg.Properties())(near), must(got[0].Properties())(far))
		if far.caps.Protocol != "stomp" { // ActiveMQ leaves an OpenWire sender's out of the frame
			assert.Equal(far, "group", got[0].GroupID())
		}
		assert.Equal(far, []byte{0, 255}, must(got[1].Bytes())(far))
		assert.Equal(far, entries, must(got[2].Map())(far))
	})

	test("awkward text arrives unchanged", func(near, far *rig) {
		for _, text := range awkward {
			near.sendMessage(near.queue("q"), near.text(text, "value", text))
		}
		for i, msg := range far.read(near.queue("q")).take(len(awkward)) {
			assert.Equal(far, []any{awkward[i], awkward[i]}, []any{textOf(msg), property(msg, "value")})
		}
	})

	test("a message with a chosen id keeps it, and can be consumed", func(near, far *rig) {
		queue := near.queue("q")
		for _, id := range []string{near.conn.NewID(), "ID:order-17"} {
			msg := near.text("chosen")
			msg.SetID(id)
			near.sendMessage(queue, msg)
			assert.Equal(far, id, far.holds(queue, "chosen")[0].ID())
			near.holds(queue)
		}
	})

	test("a request is answered, and consumed", func(near, far *rig) {
		queue := near.queue("q")
		svc := far.listen(queue, listener.Replying(upper))
		assert.Equal(near, "ASK", must(template.Request[string](near.ctx, near.template(near.conn), queue, "ask"))(near))
		svc.finish(1)
		near.holds(queue)
	})

	test("a dead letter can be read, and consumed", func(near, far *rig) {
		queue, dead := near.queue("q"), near.queue("dead")
		near.send(queue, "bad")
		near.listen(queue, failAlways, listener.Redelivery(atOnce(2)), listener.DeadLetter(dead)).finish(2)
		far.verdict(far.holds(dead, "bad")[0], queue, 2)
		near.holds(dead)
	})
}
