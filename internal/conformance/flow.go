package conformance

import (
	"context"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/rabbitmq"
)

// bulky returns bodies that together take more than twice what a small queue holds.
func bulky() []string {
	return each(numbers(40), func(n string) string { return n + strings.Repeat(".", 64<<10) })
}

// head returns the number that starts a bulky body.
func head(body string) string { return strings.TrimRight(body, ".") }

// overfill starts to send more than a small queue holds. It returns the queue once the broker pushes
// back, with the bodies and a channel for the result of each send.
//
// RabbitMQ holds senders up only when the whole broker is full. A full queue refuses them, so there
// overfill checks the refusals and returns no bodies.
func (r *rig) overfill(conn *jms.Connection) (queue jms.Destination, bodies []string, results chan error) {
	r.Helper()
	queue = r.policyQueue(SmallQueues)
	bodies = bulky()
	results = make(chan error, len(bodies))
	blocked := make(chan struct{}, 1)
	defer conn.Watch(func(e jms.Event) {
		if e.Kind == jms.EventBlocked && len(blocked) == 0 {
			blocked <- struct{}{}
		}
	})()

	refuses := r.caps.System == "rabbitmq"
	if refuses {
		r.ok(conn.Exec(r.ctx, &rabbitmq.DeclareQueue{
			Name: queue.Name(), Arguments: rabbitmq.Arguments{"x-max-length-bytes": 1 << 20, "x-overflow": "reject-publish"},
		}))
	}
	for _, body := range bodies {
		r.ok(conn.SendAsync(r.ctx, queue, r.text(body), func(err error) { results <- err }))
	}
	if !refuses {
		r.await(blocked, "the blocked event")
		require.Less(r, len(results), len(bodies))
		return queue, bodies, results
	}

	r.ok(conn.Flush(r.ctx))
	accepted := 0
	for range bodies {
		if err := <-results; err == nil {
			accepted++
		} else {
			assert.ErrorIs(r, err, jms.ErrRefused)
		}
	}
	assert.Less(r, accepted, len(bodies))
	k := r.read(queue)
	k.take(accepted)
	k.expectOnly()
	return queue, nil, nil
}

func flowControl(s suite) {
	s.inModes([]jms.AckMode{jms.AutoAck, jms.IndividualAck, jms.Transacted}, "a full queue holds up its senders, and their own connection can drain it", func(r *rig, mode jms.AckMode) {
		queue, bodies, results := r.overfill(r.conn)
		if bodies == nil {
			return
		}
		r.awaitPushback(r.conn)
		k := r.readWith(r.conn, mode, queue, config{})
		for _, body := range bodies {
			msg := k.next()
			require.Equal(r, head(body), head(textOf(msg)))
			k.settle(mode, msg)
		}
		for range bodies {
			r.ok(r.await(results, "a send's result"))
		}
		k.expectOnly()
		r.eventually("the blocked state to end", func() bool { return !r.conn.Status().Blocked })
	})

	s.test("a full queue holds up no other, and calls to it obey their contexts", func(r *rig) {
		conn := must(r.tryConnect())(r)
		defer conn.Close(r.briefly()) // only for a test that stops early
		queue, bodies, results := r.overfill(conn)
		if bodies == nil {
			return
		}
		r.ok(conn.Ping(r.ctx))
		r.ok(conn.Send(r.ctx, r.queue("other"), r.text("passes")))
		r.readWith(conn, jms.AutoAck, r.queue("other"), config{}).expect("passes")

		err := conn.Send(r.briefly(), queue, r.text("late"))
		assert.ErrorIs(r, err, context.DeadlineExceeded)
		assert.ErrorIs(r, err, jms.ErrNotSent)
		assert.ErrorIs(r, err, jms.ErrBlocked)
		assert.ErrorIs(r, conn.Flush(r.briefly()), context.DeadlineExceeded)
		assert.ErrorIs(r, conn.Close(r.briefly()), context.DeadlineExceeded)

		k := r.read(queue)
		for _, body := range bodies { // each caller hears, and what was confirmed is there
			if r.await(results, "a send's result") == nil {
				assert.Equal(r, head(body), head(textOf(k.next())))
			}
		}
	})

	for way, send := range map[string]func(r *rig, queue jms.Destination, msg *jms.Message) error{
		"unconfirmed": func(r *rig, queue jms.Destination, msg *jms.Message) error {
			return r.conn.SendUnconfirmed(r.ctx, queue, msg)
		},
		"non-persistent": func(r *rig, queue jms.Destination, msg *jms.Message) error {
			msg.SetPersistent(false)
			return r.conn.SendAsync(r.ctx, queue, msg, nil)
		},
	} {
		s.test("more "+way+" sends than a queue holds all arrive, in order", func(r *rig) {
			queue := r.policyQueue(SmallQueues)
			for _, body := range bulky() {
				r.ok(send(r, queue, r.text(body)))
			}
			r.awaitPushback(r.conn)
			assert.Equal(r, numbers(40), each(texts(r.read(queue).take(40)), head))
			r.ok(r.conn.Flush(r.ctx))
		})
	}

	for name, c := range map[string]struct {
		mode    jms.AckMode
		durable string
	}{"listener": {jms.AutoAck, ""}, "transacted listener": {jms.Transacted, ""}, "transacted durable subscriber": {jms.Transacted, "sub"}} {
		s.test("a "+name+" that fills a queue does not stop its connection from draining it", func(r *rig) {
			conn, in, small, bodies := r.named(), r.queue("in"), r.policyQueue(SmallQueues), bulky()
			opts := listener.Options()
			if c.durable != "" {
				in, opts = r.topic("in"), listener.Durable(c.durable)
			}
			must(r.tryListen(conn, in, func(ctx context.Context, body string) error {
				return conn.Send(ctx, small, r.text(body))
			}, listener.AckMode(c.mode), opts))(r)
			r.send(in, bodies...)
			r.awaitPushback(conn)
			drain := must(r.tryListen(conn, small, nil))(r)
			assert.Equal(r, numbers(40), each(drain.finish(40), head))
		})
	}

	s.test("a batch that can never fit its queue obeys its context, and leaves the queue usable", func(r *rig) {
		// Over STOMP, the broker frees what it has read of the batch only when its heartbeats fail.
		conn := must(r.tryConnectTo(r.broker.url + "?wireFormat.maxInactivityDuration=6000"))(r)
		r.closeLater(conn.Close)
		queue := r.policyQueue(SmallQueues)
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		result := make(chan error, 1)
		go func() {
			result <- conn.SendBatch(ctx, queue, each(bulky(), func(body string) *jms.Message { return r.text(body) }))
		}()
		if !r.awaitPushback(conn) {
			r.ok(r.await(result, "the batch"))
			return
		}
		r.ok(conn.Send(r.ctx, r.queue("other"), r.text("passes")))
		cancel()
		assert.ErrorIs(r, r.await(result, "the batch"), jms.ErrNotSent)
		r.holds(queue)
	})
}

// awaitPushback waits until a small queue holds up conn's senders. It reports false on RabbitMQ,
// where such a queue has no limit.
func (r *rig) awaitPushback(conn *jms.Connection) bool {
	r.Helper()
	if r.caps.System == "rabbitmq" {
		return false
	}
	r.eventually("the blocked state", func() bool { return conn.Status().Blocked })
	return true
}
