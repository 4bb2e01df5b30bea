package conformance

import (
	"context"
	"errors"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

func redelivery(s suite) {
	s.test("an error or a panic reaches the error hook, with the handler's context, and the message is retried", func(r *rig) {
		type traceKey struct{}
		type failure struct {
			body  string
			trace any
			err   error
		}
		var failures journal[failure]
		queue := r.queue("q")
		r.send(queue, "flaky", "next")
		svc := r.listen(queue, func(ctx context.Context, body string) error {
			switch attempt := listener.Message(ctx).Attempt(); {
			case body == "flaky" && attempt == 1:
				return errHandler
			case body == "flaky" && attempt == 2:
				panic("boom")
			}
			return nil
		}, listener.Redelivery(atOnce(3)), listener.Use(func(next listener.Handler) listener.Handler {
			return func(ctx context.Context, d listener.Delivery) error {
				return next(context.WithValue(ctx, traceKey{}, "trace"), d)
			}
		}), listener.OnError(func(ctx context.Context, msg *jms.Message, err error) {
			failures.add(failure{textOf(msg), ctx.Value(traceKey{}), err})
		}))
		assert.Equal(r, []string{"flaky", "flaky", "flaky", "next"}, svc.finish(4))
		r.holds(queue)

		got := failures.all()
		require.Len(r, got, 2)
		assert.Equal(r, failure{"flaky", "trace", errHandler}, got[0])
		assert.Equal(r, "trace", got[1].trace)
		assert.ErrorContains(r, got[1].err, "boom")
	})

	s.test("the waits between attempts follow the policy and its cap", func(r *rig) {
		const ms = time.Millisecond
		r.send(r.queue("q"), "bad")
		// Without the cap, the last wait would outlast the test.
		policy := jms.RedeliveryPolicy{MaxDeliveries: 6, Delay: 10 * ms, Multiplier: 10, MaxDelay: 150 * ms}
		svc := r.listen(r.queue("q"), failAlways, listener.Redelivery(policy), listener.DeadLetter(r.queue("dead")))
		calls := svc.calls.await(r, 6)
		for i, wait := range []time.Duration{10 * ms, 100 * ms, 150 * ms, 150 * ms, 150 * ms} {
			assert.GreaterOrEqual(r, calls[i+1].at.Sub(calls[i].at), wait)
		}
	})

	s.test("a retry on a topic reaches only the subscriber that failed", func(r *rig) {
		topic := r.topic("t")
		healthy := r.listen(topic, nil)
		failing := r.listen(topic, failOn("bad", jms.AutoAck), listener.Redelivery(atOnce(3)), listener.DeadLetter(r.queue("dead")))
		r.send(topic, "bad")
		r.holds(r.queue("dead"), "bad")
		r.send(topic, marker)
		assert.Equal(r, []string{"bad", "bad", "bad", marker}, failing.finish(4))
		assert.Equal(r, []string{"bad", marker}, healthy.finish(2))
	})

	s.test("by default, later messages wait for one that is being retried", func(r *rig) {
		r.send(r.queue("q"), "bad", "a", "b")
		policy := jms.RedeliveryPolicy{MaxDeliveries: 2, Delay: moment}
		svc := r.listen(r.queue("q"), failOn("bad", jms.AutoAck), listener.Redelivery(policy), listener.DeadLetter(r.queue("dead")))
		assert.Equal(r, []string{"bad", "bad", "a", "b"}, svc.finish(4))
	})

	s.inModes([]jms.AckMode{jms.AutoAck, jms.Transacted}, "non-blocking retries let others pass, and go back at Stop", func(r *rig, mode jms.AckMode) {
		queue, bad := r.queue("q"), []string{"bad", "bad", "bad", "bad", "bad", "bad"}
		r.send(queue, append(bad, "a", "b")...)
		svc := r.listen(queue, failOn("bad", mode), listener.AckMode(mode), listener.Prefetch(2),
			listener.Redelivery(jms.RedeliveryPolicy{Delay: time.Hour, NonBlocking: true}))
		assert.Equal(r, append(bad, "a", "b"), svc.finish(8))
		r.holdsForOthers(queue, bad...)
	})

	s.test("the connection's policy applies to a listener that has none", func(r *rig) {
		r.send(r.queue("q"), "bad", marker)
		conn := r.connect(gojms.WithRedelivery(atOnce(2)))
		svc := must(r.tryListen(conn, r.queue("q"), failOn("bad", jms.AutoAck), listener.DeadLetter(r.queue("dead"))))(r)
		assert.Equal(r, []string{"bad", "bad", marker}, svc.finish(3))
	})

	s.test("deliveries to consumers that went away cost a message no attempt", func(r *rig) {
		queue := r.queue("q")
		r.send(queue, "travelled")
		for range 3 {
			k := r.readWith(r.conn, jms.ClientAck, queue, config{})
			k.expect("travelled")
			k.close()
		}
		svc := r.listen(queue, nil, listener.Redelivery(atOnce(2)))
		first := svc.calls.await(r, 1)[0]
		assert.Equal(r, 1, first.attempt)
		assert.False(r, first.final)
		if r.caps.Protocol == "openwire" {
			assert.Equal(r, 4, first.deliveries)
		} else { // the others carry a flag, and no count
			assert.GreaterOrEqual(r, first.deliveries, 2)
		}
	})

	s.test("attempts are still counted after a reconnect", func(r *rig) {
		queue, dead := r.queue("q"), r.queue("dead")
		r.send(queue, "bad")
		conn, link := r.cuttable()
		svc := must(r.tryListen(conn, queue, failAlways, listener.DeadLetter(dead), listener.Redelivery(jms.RedeliveryPolicy{
			MaxDeliveries: 3, FirstDelay: jms.NoDelay, Delay: 5 * moment,
		}), ignoreErrors))(r)
		r.eventually("two failures", func() bool { return svc.Stats().Failed >= 2 })
		link.Cut()
		letter, _ := r.read(dead).expect("bad")[0].DeadLetter()
		assert.Equal(r, 3, letter.Attempts)
	})

	s.test("a handler that runs out of time has failed", func(r *rig) {
		r.send(r.queue("q"), "slow")
		r.listen(r.queue("q"), func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return errors.Join(errHandler, ctx.Err())
		}, listener.Timeout(time.Millisecond), listener.Redelivery(atOnce(2)), listener.DeadLetter(r.queue("dead")))
		letter, _ := r.holds(r.queue("dead"), "slow")[0].DeadLetter()
		assert.Contains(r, letter.Cause, context.DeadlineExceeded.Error())
	})
}
