package conformance

import (
	"errors"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
)

func transactions(s suite) {
	s.test("sends appear at Commit, and never after Rollback or Close", func(r *rig) {
		queue, subscriber := r.queue("q"), r.read(r.topic("t"))
		session := must(r.conn.NewSession(jms.Transacted))(r)
		send := func(body string) {
			r.ok(session.Send(r.ctx, queue, r.text(body)))
			r.ok(session.Send(r.ctx, subscriber.dest, r.text(body)))
		}
		send("rolled back")
		r.ok(session.Rollback(r.ctx))
		send("a")
		send("b")
		r.holds(queue)
		r.ok(session.Commit(r.ctx))
		r.ok(session.Commit(r.ctx))
		send("abandoned")
		r.ok(session.Close(r.ctx))
		r.holds(queue, "a", "b")
		subscriber.expectOnly("a", "b")
	})

	s.test("Rollback discards the sends and brings the input back", func(r *rig) {
		in, out := r.queue("in"), r.queue("out")
		r.send(in, "a", "b", "c")
		k := r.readWith(r.conn, jms.Transacted, in, config{Redelivery: atOnce(3)})
		k.expect("a", "b")
		r.ok(k.session.Send(r.ctx, out, r.text("discarded")))
		r.ok(k.session.Rollback(r.ctx))

		assert.Equal(r, []int{2, 2}, each(k.expect("a", "b"), (*jms.Message).DeliveryCount))
		r.ok(k.session.Send(r.ctx, out, r.text("kept")))
		r.ok(k.session.Commit(r.ctx))
		k.close()
		r.holds(in, "c")
		r.holds(out, "kept")
	})

	s.test("input that was rolled back waits out the delay, and later messages wait behind it", func(r *rig) {
		r.send(r.queue("in"), "a", "b")
		k := r.readWith(r.conn, jms.Transacted, r.queue("in"), config{Redelivery: jms.RedeliveryPolicy{Delay: moment}})
		k.expect("a")
		start := time.Now()
		r.ok(k.session.Rollback(r.ctx))
		k.expect("a")
		assert.GreaterOrEqual(r, time.Since(start), moment)
		k.expect("b")
	})

	s.test("input that is always rolled back becomes a dead letter", func(r *rig) {
		in, dead := r.queue("in"), r.queue("dead")
		r.send(in, "bad", "good")
		k := r.readWith(r.conn, jms.Transacted, in, config{Redelivery: atOnce(3), DeadLetter: dead})
		for range 3 {
			k.expect("bad")
			r.ok(k.session.Rollback(r.ctx))
		}
		k.expect("good")
		r.ok(k.session.Commit(r.ctx))
		k.close()
		r.holds(dead, "bad")
		r.holds(in)
	})

	s.test("closing the session or the connection gives uncommitted input back", func(r *rig) {
		in, conn := r.queue("in"), r.connect()
		r.send(in, "a", "b")
		k := r.readWith(conn, jms.Transacted, in, config{})
		k.expect("a", "b")
		k.close()
		r.readWith(conn, jms.Transacted, in, config{}).expect("a", "b")
		r.ok(conn.Close(r.ctx))
		assert.True(r, r.holds(in, "a", "b")[0].Redelivered())
	})

	s.test("a consumer that closes before the commit cannot split input from output", func(r *rig) {
		in, out := r.queue("in"), r.queue("out")
		r.send(in, "input")
		k := r.readWith(r.conn, jms.Transacted, in, config{})
		k.expect("input")
		r.ok(k.session.Send(r.ctx, out, r.text("output")))
		r.ok(k.Close(r.ctx))
		r.ok(k.session.Commit(r.ctx))
		k.close()
		r.holds(in)
		r.holds(out, "output")
	})

	s.test("one transaction can span consumers, and outgrow their prefetch", func(r *rig) {
		one, two, all := r.queue("one"), r.queue("two"), numbers(30)
		r.send(one, all...)
		r.send(two, all...)
		k := r.readWith(r.conn, jms.Transacted, one, config{Prefetch: new(4)})
		k.expect(all...)
		must(r.join(k.session, two, config{Prefetch: new(4)}))(r).expect(all[:28]...)
		r.ok(k.session.Commit(r.ctx))
		k.close()
		r.holds(one)
		r.holds(two, all[28:]...)
	})

	s.test("the transactions of two sessions are apart", func(r *rig) {
		out := r.queue("out")
		var readers []*reader
		for _, name := range []string{"undone", "done"} {
			r.send(r.queue(name), name)
			k := r.readWith(r.conn, jms.Transacted, r.queue(name), config{})
			r.ok(k.session.Send(r.ctx, out, k.next()))
			readers = append(readers, k)
		}
		r.ok(readers[1].session.Commit(r.ctx))
		r.ok(readers[0].session.Rollback(r.ctx))
		readers[0].close()
		readers[1].close()
		r.holds(r.queue("undone"), "undone")
		r.holds(r.queue("done"))
		r.holds(out, "done")
	})

	s.test("a send that the broker refuses undoes the whole transaction", func(r *rig) {
		in, out, gone := r.queue("in"), r.queue("out"), r.refusing()
		r.send(in, "input")
		k := r.readWith(r.conn, jms.Transacted, in, config{Redelivery: atOnce(3), OnError: func(error) {}})
		k.expect("input")
		r.ok(k.session.Send(r.ctx, out, r.text("discarded")))
		r.ok(k.session.Send(r.ctx, gone, r.text("refused")))
		err := k.session.Commit(r.ctx)
		assert.ErrorIs(r, err, jms.ErrRolledBack)
		assert.ErrorAs(r, err, new(*jms.BrokerError))

		retry := func() error {
			k.expect("input")
			r.ok(k.session.Send(r.ctx, out, r.text("kept")))
			return k.session.Commit(r.ctx)
		}
		if err = retry(); errors.Is(err, jms.ErrStale) { // over STOMP, a failed commit can end the subscription
			err = retry()
		}
		r.ok(err)
		k.close()
		r.holds(in)
		r.holds(out, "kept")
	})

	s.test("ReceiveOne and every way to send join the transaction in their context", func(r *rig) {
		in, out := r.queue("in"), r.queue("out")
		r.send(in, "a", "b", "c")
		work := func() *jms.Tx {
			tx := r.conn.Begin()
			ctx := tx.Bind(r.ctx)
			for _, want := range []string{"a", "b"} {
				assert.Equal(r, want, textOf(must(r.conn.ReceiveOne(ctx, in, config{Redelivery: atOnce(2)}, nil))(r)))
			}
			r.ok(r.conn.Send(ctx, out, r.text("0")))
			r.ok(r.conn.SendAsync(ctx, out, r.text("1"), nil))
			r.ok(r.conn.SendUnconfirmed(ctx, out, r.text("2")))
			r.ok(r.conn.SendBatch(ctx, out, []*jms.Message{r.text("3")}))
			return tx
		}
		work().Rollback(r.ctx, nil)
		r.holds(out)
		r.ok(work().Commit(r.ctx))
		r.holds(in, "c")
		r.holds(out, numbers(4)...)
	})
}
