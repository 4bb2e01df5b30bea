package conformance

import (
	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

// named returns a connection under the test's client id.
func (r *rig) named() *jms.Connection {
	r.Helper()
	return r.connect(gojms.WithClientID(r.id))
}

func subscriptions(s suite) {
	durable := config{Durable: "sub"}

	s.inModes(allModes, "a durable subscription keeps what comes while it is away, and what it left", func(r *rig, mode jms.AckMode) {
		topic, conn := r.topic("t"), r.named()
		k := r.readWith(conn, mode, topic, durable)
		r.send(topic, "consumed", "left")
		k.settle(mode, k.expect("consumed")[0])
		r.ok(conn.Close(r.ctx))
		r.send(topic, "missed")
		r.readWith(r.named(), mode, topic, durable).expectOnly("left", "missed")
	})

	s.test("an individual ack on a durable subscription covers its message alone", func(r *rig) {
		topic, conn := r.topic("t"), r.named()
		k := r.readWith(conn, jms.IndividualAck, topic, durable)
		r.send(topic, numbers(5)...)
		msgs := k.take(5)
		r.ok(msgs[3].Ack(r.ctx))
		r.ok(msgs[1].Ack(r.ctx))
		k.close()
		r.readWith(conn, jms.AutoAck, topic, durable).expectOnly("0", "2", "4")
	})

	s.test("ReceiveOne takes one message from a durable subscription", func(r *rig) {
		topic, conn := r.topic("t"), r.named()
		r.readWith(conn, jms.AutoAck, topic, durable).close()
		r.send(topic, "a", "b", "c")
		for _, want := range []string{"a", "b"} {
			assert.Equal(r, want, textOf(must(conn.ReceiveOne(r.ctx, topic, durable, nil))(r)))
		}
		r.readWith(conn, jms.AutoAck, topic, durable).expectOnly("c")
	})

	for kind, name := range map[string]string{"plain": "", "durable": "sub"} {
		s.test("a "+kind+" subscriber's rollback brings its messages back", func(r *rig) {
			k := r.readWith(r.named(), jms.Transacted, r.topic("t"), config{Durable: name, Redelivery: atOnce(3)})
			r.send(k.dest, "a", "b")
			k.expect("a", "b")
			r.ok(k.session.Rollback(r.ctx))
			k.expect("a", "b")
			r.ok(k.session.Commit(r.ctx))
			k.expectOnly()
		})

		s.test("a "+kind+" subscriber with prefetch 0 misses nothing between its calls", func(r *rig) {
			k, err := r.tryRead(r.named(), jms.AutoAck, r.topic("t"), config{Durable: name, Prefetch: new(0)})
			if r.lacks(r.caps.Pull, err) {
				return
			}
			r.send(k.dest, "a", "b", "c")
			k.expectOnly("a", "b", "c")
			_, err = k.ReceiveNoWait(r.ctx)
			assert.ErrorIs(r, err, jms.ErrNoMessage)
			k.expectOnly()
		})

		s.test("a "+kind+" subscriber passes over what expired, and nothing else", func(r *rig) {
			k := r.readWith(r.named(), jms.IndividualAck, r.topic("t"), config{Durable: name, Prefetch: new(3)})
			r.send(k.dest, "before")
			r.sendExpiring(k.dest)
			r.send(k.dest, numbers(5)...)
			for _, msg := range k.expectOnly(append([]string{"before"}, numbers(5)...)...) {
				r.ok(msg.Ack(r.ctx))
			}
		})
	}

	s.test("durable subscriptions are told apart by client id and name", func(r *rig) {
		topic, conn, other := r.topic("t"), r.named(), r.connect(gojms.WithClientID(r.id+"-other"))
		subscribe := func() []*reader {
			return []*reader{
				r.readWith(conn, jms.AutoAck, topic, durable),
				r.readWith(conn, jms.AutoAck, topic, config{Durable: "second: sub"}),
				r.readWith(other, jms.AutoAck, topic, durable),
			}
		}
		for _, k := range subscribe() {
			k.close()
		}
		r.send(topic, "a", "b")
		for _, k := range subscribe() {
			k.expect("a", "b")
		}
	})

	s.test("a durable subscription keeps only what its selector matches", func(r *rig) {
		topic, conn, cfg := r.topic("t"), r.named(), config{Durable: "sub", Selector: "n <> 1"}
		k, err := r.tryRead(conn, jms.AutoAck, topic, cfg)
		if r.lacks(r.caps.Selectors, err) {
			return
		}
		k.close()
		for i, body := range numbers(3) {
			r.sendMessage(topic, r.text(body, "n", i))
		}
		r.readWith(conn, jms.AutoAck, topic, cfg).expect("0", "2")
	})

	s.test("a durable subscription that moves to another topic starts afresh", func(r *rig) {
		conn := r.named()
		r.readWith(conn, jms.AutoAck, r.topic("old"), durable).close()
		r.send(r.topic("old"), "before")
		k := r.readWith(conn, jms.AutoAck, r.topic("new"), durable)
		r.send(r.topic("old"), "after")
		k.expectOnly()
	})

	s.test("Unsubscribe deletes an idle subscription with its messages", func(r *rig) {
		topic, conn := r.topic("t"), r.named()
		k := r.readWith(conn, jms.AutoAck, topic, durable)
		assert.ErrorIs(r, conn.Unsubscribe(r.ctx, "sub"), jms.ErrRefused, "while it has a consumer")
		k.expectOnly()
		k.close()
		r.send(topic, "deleted")
		r.ok(conn.Unsubscribe(r.ctx, "sub"))
		assert.ErrorIs(r, conn.Unsubscribe(r.ctx, "sub"), jms.ErrRefused, "when it is gone")
		r.send(topic, "unheard")
		r.readWith(conn, jms.AutoAck, topic, durable).expectOnly()
	})

	s.test("a durable subscription has one consumer at a time", func(r *rig) {
		conn := r.named()
		k := r.readWith(conn, jms.AutoAck, r.topic("t"), durable)
		_, err := r.tryRead(conn, jms.AutoAck, k.dest, durable)
		assert.Error(r, err)
		k.expectOnly()
	})

	s.test("a durable subscription needs a client id and a topic", func(r *rig) {
		_, err := r.tryRead(r.conn, jms.AutoAck, r.topic("t"), durable)
		assert.ErrorContains(r, err, "client id")
		_, err = r.tryRead(r.named(), jms.AutoAck, r.queue("q"), durable)
		assert.ErrorContains(r, err, "topic")
	})

	s.test("a client id serves one connection at a time", func(r *rig) {
		first := r.named()
		_, err := r.tryConnect(gojms.WithClientID(r.id))
		assert.ErrorIs(r, err, jms.ErrRefused)
		assert.ErrorContains(r, err, r.id)
		r.ok(first.Ping(r.ctx))
		r.ok(first.Close(r.ctx))
		r.named()
	})

	s.test("a no-local subscriber misses its own connection's messages, however they were sent", func(r *rig) {
		topic, conn := r.topic("t"), r.connect()
		k, hearing := r.readWith(conn, jms.AutoAck, topic, config{NoLocal: true, Prefetch: new(2)}), r.readWith(conn, jms.AutoAck, topic, config{})
		light, chosen := r.text("own"), r.text("own")
		light.SetPersistent(false)
		chosen.SetID(conn.NewID())
		r.ok(conn.Send(r.ctx, topic, r.text("own")))
		r.ok(conn.Send(r.ctx, topic, light))
		r.ok(conn.Send(r.ctx, topic, chosen))
		r.ok(conn.SendBatch(r.ctx, topic, []*jms.Message{r.text("own"), r.text("own")}))
		hearing.expect("own", "own", "own", "own", "own")
		r.send(topic, "foreign")
		k.expectOnly("foreign")
	})

	s.test("a retroactive subscriber gets a topic's retained message", func(r *rig) {
		topic := r.topic("t")
		r.send(topic, "forgotten")
		r.sendMessage(topic, r.text("retained", "ActiveMQ.Retain", true))
		k, err := r.tryRead(r.conn, jms.AutoAck, topic, config{Retroactive: true})
		if r.lacks(r.caps.Retroactive, err) {
			return
		}
		k.expectOnly("retained")
		r.read(topic).expectOnly()
	})
}
