package conformance

import (
	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
)

var (
	automaticModes = []jms.AckMode{jms.AutoAck, jms.DupsOKAck}
	manualModes    = []jms.AckMode{jms.ClientAck, jms.IndividualAck}
	allModes       = []jms.AckMode{jms.AutoAck, jms.DupsOKAck, jms.ClientAck, jms.IndividualAck, jms.Transacted}
)

// inModes runs a test once in each mode.
func (s suite) inModes(modes []jms.AckMode, name string, body func(r *rig, mode jms.AckMode)) {
	for _, mode := range modes {
		s.test(name+" ("+mode.String()+")", func(r *rig) { body(r, mode) })
	}
}

func acknowledgement(s suite) {
	s.inModes(automaticModes, "what Receive returned is consumed, and what was only prefetched is not", func(r *rig, mode jms.AckMode) {
		queue, conn := r.queue("q"), r.connect()
		r.send(queue, "a", "b", "c", "d", "e")
		k := r.readWith(conn, mode, queue, config{})
		k.expect("a", "b")
		r.ok(k.Close(r.ctx))
		r.readWith(conn, mode, queue, config{}).expect("c")
		r.ok(conn.Close(r.ctx))
		r.holdsInAnyOrder(queue, "d", "e") // ActiveMQ lines messages up in the order that they come back
	})

	s.inModes(manualModes, "what was not acknowledged comes again, flagged", func(r *rig, mode jms.AckMode) {
		queue := r.queue("q")
		r.send(queue, "a", "b", "c")
		k := r.readWith(r.conn, mode, queue, config{})
		r.ok(k.next().Ack(r.ctx))
		seen := k.expect("b", "c")
		k.close()
		for i, msg := range r.holds(queue, "b", "c") {
			assert.Equal(r, 2, msg.DeliveryCount())
			assert.Equal(r, int32(2), property(msg, "JMSXDeliveryCount"))
			assert.Equal(r, seen[i].ID(), msg.ID())
		}
	})

	s.test("a client ack covers all that the session has returned, and nothing else", func(r *rig) {
		one, two, other := r.queue("one"), r.queue("two"), r.queue("other")
		for _, queue := range []jms.Destination{one, two, other} {
			r.send(queue, "a", "b", "c")
		}
		stranger := r.readWith(r.conn, jms.ClientAck, other, config{})
		stranger.expect("a")
		k := r.readWith(r.conn, jms.ClientAck, one, config{})
		first := k.expect("a", "b")[0]
		must(r.join(k.session, two, config{}))(r).expect("a")
		r.ok(first.Ack(r.ctx))
		k.close()
		stranger.close()
		r.holds(one, "c")
		r.holds(two, "b", "c")
		r.holds(other, "a", "b", "c")
	})

	s.test("an individual ack covers its message alone, and may be repeated", func(r *rig) {
		queue := r.queue("q")
		r.send(queue, numbers(6)...)
		k := r.readWith(r.conn, jms.IndividualAck, queue, config{})
		msgs := k.take(6)
		for _, i := range []int{4, 1, 2, 1} {
			r.ok(msgs[i].Ack(r.ctx))
		}
		k.close()
		r.holds(queue, "0", "3", "5")
	})

	s.inModes(manualModes, "Recover brings back what was not acknowledged, in order", func(r *rig, mode jms.AckMode) {
		queue := r.queue("q")
		r.send(queue, "a", "b", "c", "d")
		k := r.readWith(r.conn, mode, queue, config{Redelivery: atOnce(3)})
		r.ok(k.next().Ack(r.ctx))
		k.expect("b", "c")
		r.ok(k.session.Recover())
		again := k.expect("b", "c", "d")
		assert.Equal(r, []int{2, 2, 1}, each(again, (*jms.Message).DeliveryCount))
		for _, msg := range again {
			r.ok(msg.Ack(r.ctx))
		}
		k.close()
		r.holds(queue)
	})

	s.inModes(automaticModes, "Recover brings back nothing that was acknowledged", func(r *rig, mode jms.AckMode) {
		r.send(r.queue("q"), "a", "b")
		k := r.readWith(r.conn, mode, r.queue("q"), config{Redelivery: atOnce(3)})
		k.expect("a")
		r.ok(k.session.Recover())
		k.expectOnly("b")
	})

	s.inModes(manualModes, "an ack after the consumer has closed says that it was not applied", func(r *rig, mode jms.AckMode) {
		r.send(r.queue("q"), "a")
		k := r.readWith(r.conn, mode, r.queue("q"), config{})
		msg := k.next()
		k.close()
		assert.ErrorIs(r, msg.Ack(r.ctx), jms.ErrStale)
		r.holds(r.queue("q"), "a")
	})

	s.inModes(manualModes, "more messages than the prefetch can wait for their ack", func(r *rig, mode jms.AckMode) {
		queue, all := r.queue("q"), numbers(30)
		r.send(queue, all...)
		k := r.readWith(r.conn, mode, queue, config{Prefetch: new(4), OnError: func(error) {}})
		for _, msg := range k.expect(all...) {
			r.ok(msg.Ack(r.ctx))
		}
		k.close()
		r.holds(queue)
	})

	s.inModes(allModes, "a topic's subscriber keeps up past its prefetch", func(r *rig, mode jms.AckMode) {
		k, all := r.readWith(r.conn, mode, r.topic("t"), config{Prefetch: new(3)}), numbers(20)
		r.send(k.dest, all...)
		for _, body := range all {
			k.settle(mode, k.expect(body)[0])
		}
	})

	s.test("Commit and Rollback need a transacted session, and Recover one that is not", func(r *rig) {
		plain, transacted := must(r.conn.NewSession(jms.ClientAck))(r), must(r.conn.NewSession(jms.Transacted))(r)
		assert.Error(r, plain.Commit(r.ctx))
		assert.Error(r, plain.Rollback(r.ctx))
		assert.Error(r, transacted.Recover())
	})
}

// settle consumes a message in whatever way the session's mode needs.
func (k *reader) settle(mode jms.AckMode, msg *jms.Message) {
	k.r.Helper()
	switch mode {
	case jms.Transacted:
		k.r.ok(k.session.Commit(k.r.ctx))
	case jms.ClientAck, jms.IndividualAck:
		k.r.ok(msg.Ack(k.r.ctx))
	}
}
