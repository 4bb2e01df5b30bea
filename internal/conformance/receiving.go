package conformance

import (
	"context"
	"errors"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

func receiving(s suite) {
	waiting(s)
	singleReceives(s)
	selectors(s)
	browsing(s)
}

func waiting(s suite) {
	s.test("Receive blocks until a message comes", func(r *rig) {
		k, got := r.read(r.queue("q")), make(chan *jms.Message, 1)
		go func() {
			msg, _ := k.Receive(r.ctx)
			got <- msg
		}()
		r.send(k.dest, "late")
		msg := r.await(got, "the message")
		require.NotNil(r, msg)
		assert.Equal(r, "late", textOf(msg))
	})

	s.test("a timed Receive ends at its deadline, and the consumer goes on", func(r *rig) {
		k := r.read(r.queue("q"))
		_, err := k.Receive(r.briefly())
		assert.ErrorIs(r, err, context.DeadlineExceeded)
		r.send(k.dest, "after")
		k.expectOnly("after")
	})

	s.test("ReceiveNoWait returns a waiting message, and then none", func(r *rig) {
		r.send(r.queue("q"), "there")
		k := r.read(r.queue("q"))
		r.eventually("the prefetch", func() bool { return k.Stats().Buffered == 1 })
		assert.Equal(r, "there", textOf(must(k.ReceiveNoWait(r.ctx))(r)))
		_, err := k.ReceiveNoWait(r.ctx)
		assert.ErrorIs(r, err, jms.ErrNoMessage)
	})

	s.test("closing a consumer, its session or its connection ends a Receive", func(r *rig) {
		for level := range 3 {
			conn := r.connect()
			k, ended := r.readWith(conn, jms.AutoAck, r.queue("q"), config{}), make(chan error, 1)
			go func() {
				_, err := k.Receive(r.ctx)
				ended <- err
			}()
			closer := []func(context.Context) error{k.Close, k.session.Close, conn.Close}[level]
			r.ok(closer(r.ctx))
			assert.ErrorIs(r, r.await(ended, "Receive to end"), jms.ErrClosed)
			r.await(k.Done(), "Done")
			r.ok(closer(r.ctx))
		}
	})

	s.test("a backlog larger than any prefetch arrives in order", func(r *rig) {
		all := numbers(1500)
		r.send(r.queue("q"), all...)
		r.holds(r.queue("q"), all...)
		r.holds(r.queue("q"))
	})
}

func singleReceives(s suite) {
	s.test("ReceiveOne takes one message and leaves the rest untouched", func(r *rig) {
		queue := r.queue("q")
		r.send(queue, "a", "b", "c")
		assert.Equal(r, "a", textOf(must(r.conn.ReceiveOne(r.ctx, queue, config{}, nil))(r)))
		rest := r.holds(queue, "b", "c")
		if r.caps.Pull { // otherwise the ack lets the broker send the next, which comes back flagged
			assert.False(r, rest[0].Redelivered())
		}
		assert.False(r, rest[1].Redelivered())
	})

	s.test("ReceiveOne leaves a message that its caller does not accept", func(r *rig) {
		queue, unfit := r.queue("q"), errors.New("unfit")
		r.send(queue, "a", "b")
		_, err := r.conn.ReceiveOne(r.ctx, queue, config{}, func(*jms.Message) error { return unfit })
		assert.ErrorIs(r, err, unfit)
		r.holds(queue, "a", "b")
	})

	s.test("a ReceiveOne that timed out takes no later message", func(r *rig) {
		_, err := r.conn.ReceiveOne(r.briefly(), r.queue("q"), config{}, nil)
		assert.ErrorIs(r, err, context.DeadlineExceeded)
		r.send(r.queue("q"), "after")
		r.holds(r.queue("q"), "after")
	})

	s.test("concurrent ReceiveOne calls each get a different message", func(r *rig) {
		all := numbers(12)
		var got journal[string]
		var wg sync.WaitGroup
		for range all {
			wg.Go(func() {
				if msg, err := r.conn.ReceiveOne(r.ctx, r.queue("q"), config{}, nil); assert.NoError(r, err) {
					got.add(textOf(msg))
				}
			})
		}
		r.send(r.queue("q"), all...)
		wg.Wait()
		assert.ElementsMatch(r, all, got.all())
		r.holds(r.queue("q"))
	})
}

func selectors(s suite) {
	s.test("a selector takes its matches from a queue and leaves the rest", func(r *rig) {
		queue := r.queue("q")
		for i, body := range numbers(6) {
			r.sendMessage(queue, r.text(body, "n", i))
		}
		k, err := r.tryRead(r.conn, jms.AutoAck, queue, config{Selector: "n = 1 OR n > 3"})
		if r.lacks(r.caps.Selectors, err) {
			r.holds(queue, numbers(6)...)
			return
		}
		k.expect("1", "4", "5")
		k.close()
		r.holds(queue, "0", "2", "3")
	})

	s.test("selectors see properties and headers", func(r *rig) {
		topic, readers := r.topic("t"), map[*reader][]string{}
		for selector, want := range map[string][]string{
			"region = 'eu'":                         {"a"},
			"region <> 'eu'":                        {"b"},
			"region IS NULL":                        {"c"},
			"region IN ('eu', 'it''s: 世界')":         {"a", "b"},
			"region LIKE 'e_' OR region LIKE '%世界'": {"a", "b"},
			"n BETWEEN 2 AND 10":                    {"b", "c"},
			"n > 9":                                 {"c"},
			"NOT (n = 1)\nAND urgent = TRUE":        {"b"},
			"JMSType = 'order' AND JMSPriority > 4": {"c"},
			"JMSCorrelationID = 'x'":                {"c"},
			"JMSDeliveryMode = 'NON_PERSISTENT'":    {},
		} {
			k, err := r.tryRead(r.conn, jms.AutoAck, topic, config{Selector: "(" + selector + ") OR last = 'yes'"})
			if r.lacks(r.caps.Selectors, err) {
				return
			}
			readers[k] = append(want, marker)
		}
		c := r.text("c", "n", 10)
		c.SetType("order")
		c.SetCorrelationID("x")
		r.ok(c.SetPriority(5))
		r.ok(r.conn.SendBatch(r.ctx, topic, []*jms.Message{
			r.text("a", "region", "eu", "n", 1, "urgent", true),
			r.text("b", "region", "it's: 世界", "n", 2, "urgent", true),
			c,
			r.text(marker, "last", "yes"),
		}))
		for k, want := range readers {
			k.expect(want...)
		}
	})

	s.test("a bad selector is refused with the broker's reason, and harms no other consumer", func(r *rig) {
		healthy := r.read(r.queue("healthy"))
		_, err := r.join(healthy.session, r.queue("q"), config{Selector: "n >>> 1"})
		r.refusedSelector(err)
		r.send(healthy.dest, "still here")
		assert.False(r, healthy.expectOnly("still here")[0].Redelivered())
	})
}

// refusedSelector checks the error for a selector that does not parse.
func (r *rig) refusedSelector(err error) {
	r.Helper()
	if !r.caps.Selectors {
		assert.ErrorIs(r, err, jms.ErrUnsupported)
		return
	}
	reason, ok := errors.AsType[*jms.BrokerError](err)
	require.True(r, ok, "got %v", err)
	assert.Contains(r, reason.Error(), "InvalidSelector")
}

func browsing(s suite) {
	browse := func(r *rig, queue jms.Destination, selector string) (bodies []string, err error) {
		for msg, err := range r.conn.Browse(r.ctx, queue, selector) {
			if err != nil {
				return bodies, err
			}
			bodies = append(bodies, textOf(msg))
		}
		return bodies, nil
	}

	s.test("browsing shows a queue in order and consumes nothing", func(r *rig) {
		queue, all := r.queue("q"), numbers(1200)
		r.send(queue, all...)
		if got, err := browse(r, queue, ""); !r.lacks(r.caps.Browse, err) {
			assert.Equal(r, all, got)
		}
		assert.False(r, r.holds(queue, all...)[0].Redelivered())
	})

	s.test("browsing an empty queue ends", func(r *rig) {
		got, err := browse(r, r.queue("q"), "")
		r.lacks(r.caps.Browse, err)
		assert.Empty(r, got)
	})

	s.test("browsing takes a selector", func(r *rig) {
		for i, body := range numbers(4) {
			r.sendMessage(r.queue("q"), r.text(body, "n", i))
		}
		if got, err := browse(r, r.queue("q"), "n >= 2"); !r.lacks(r.caps.Browse, err) {
			assert.Equal(r, []string{"2", "3"}, got)
		}
	})

	s.test("a browse may be left early", func(r *rig) {
		queue, all := r.queue("q"), numbers(20)
		r.send(queue, all...)
		for msg, err := range r.conn.Browse(r.ctx, queue, "") {
			if !r.lacks(r.caps.Browse, err) {
				assert.Equal(r, "0", textOf(msg))
			}
			break
		}
		r.holds(queue, all...)
	})
}
