package conformance

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

func listeners(s suite) {
	settling(s)
	pools(s)
	starting(s)
}

func settling(s suite) {
	s.inModes(allModes, "one worker handles a queue in order, and consumes what it handled", func(r *rig, mode jms.AckMode) {
		queue, all := r.queue("q"), numbers(60)
		r.send(queue, all...)
		assert.Equal(r, all, r.listen(queue, failOn("none", mode), listener.AckMode(mode)).finish(len(all)))
		r.holds(queue)
	})

	s.test("a consumer that dies in a handler loses nothing", func(r *rig) {
		queue, all, gate := r.queue("q"), numbers(200), r.gate()
		r.send(queue, all...)
		conn, link := r.cuttable()
		svc := must(r.tryListen(conn, queue, gate.pass, listener.Prefetch(100)))(r)
		svc.called(1)
		link.SetDoor(proxy.Refusing)
		link.Cut()
		r.holdsInAnyOrder(queue, all...)
		gate.open()
	})

	s.inModes(allModes, "a later message's ack does not cover an earlier one that is in progress", func(r *rig, mode jms.AckMode) {
		queue, gate := r.queue("q"), r.gate()
		r.send(queue, "slow", "a", "b")
		svc := r.listen(queue, func(ctx context.Context, body string) error {
			if body == "slow" {
				<-gate.opened
			}
			return failOn("slow", mode)(ctx, body)
		}, listener.AckMode(mode), listener.Concurrency(2, 2), listener.Redelivery(jms.RedeliveryPolicy{Delay: time.Hour}))
		r.eventually("two to be consumed", func() bool { return svc.Stats().Consumed == 2 })
		gate.open()
		svc.finish(3)
		r.holdsForOthers(queue, "slow")
	})

	s.inModes(manualModes, "a message that its handler does not acknowledge stays, and stalls nothing", func(r *rig, mode jms.AckMode) {
		queue, all := r.queue("q"), numbers(50)
		r.send(queue, all...)
		svc := r.listen(queue, func(ctx context.Context, body string) error {
			if body != "49" {
				return nil
			}
			return listener.Message(ctx).Ack(ctx)
		}, listener.AckMode(mode), listener.Prefetch(4))
		assert.Equal(r, all, svc.finish(len(all)))
		r.holds(queue, all[:49]...)
	})

	s.inModes([]jms.AckMode{jms.AutoAck, jms.Transacted}, "a handler can send on its own connection, however many messages wait", func(r *rig, mode jms.AckMode) {
		in, out, all := r.queue("in"), r.queue("out"), numbers(200)
		r.send(in, all...)
		r.listen(in, func(ctx context.Context, body string) error {
			return r.conn.Send(ctx, out, r.text(body))
		}, listener.AckMode(mode), listener.Prefetch(1000)).finish(len(all))
		r.holds(in)
		r.holds(out, all...)
	})

	s.test("batches are acknowledged together, and only the message at fault is dead-lettered", func(r *rig) {
		queue, dead, all := r.queue("q"), r.queue("dead"), numbers(25)
		r.send(queue, all...)
		var handled journal[string]
		c := r.container(r.conn)
		listener.HandleBatch(c, queue, func(_ context.Context, bodies []string) error {
			assert.LessOrEqual(r, len(bodies), 10)
			if slices.Contains(bodies, "13") {
				return errHandler
			}
			for _, body := range bodies {
				handled.add(body)
			}
			return nil
		}, listener.Batch(10, moment), listener.Redelivery(atOnce(1)), listener.DeadLetter(dead))
		r.ok(c.Start(r.ctx))
		handled.await(r, 24)
		r.ok(c.Stop(r.ctx))
		assert.Equal(r, slices.Delete(all, 13, 14), handled.all())
		r.holds(dead, "13")
		r.holds(queue)
	})
}

func pools(s suite) {
	s.test("a pool grows until all its workers have work", func(r *rig) {
		queue, all, gate := r.queue("q"), numbers(100), r.gate()
		r.send(queue, all...)
		svc := r.listen(queue, gate.pass, listener.Concurrency(1, 4))
		assert.ElementsMatch(r, all[:4], svc.called(4))
		gate.open()
		assert.ElementsMatch(r, all, svc.finish(len(all)))
		r.holds(queue)
	})

	s.test("slow consumers that start one after another all get work from a backlog", func(r *rig) {
		queue, gate := r.queue("q"), r.gate()
		r.send(queue, numbers(100)...)
		for range 4 {
			must(r.tryListen(r.connect(), queue, gate.pass))(r).called(1)
		}
		gate.open()
	})

	s.test("a listener holds no more than its prefetch", func(r *rig) {
		queue, all, gate := r.queue("q"), numbers(20), r.gate()
		r.send(queue, all...)
		svc := r.listen(queue, gate.pass, listener.Prefetch(5))
		r.eventually("the prefetch", func() bool { return svc.Stats().Buffered == 4 && svc.Stats().InProgress == 1 })
		r.holds(queue, all[5:]...)
		gate.open()
		assert.Equal(r, all[:5], svc.finish(5))
	})

	s.test("a pool with prefetch 0 fetches for each free worker, and still stops", func(r *rig) {
		queue, all, gate := r.queue("q"), numbers(10), r.gate()
		r.send(queue, all...)
		svc, err := r.tryListen(r.conn, queue, gate.pass, listener.Prefetch(0), listener.Concurrency(3, 3))
		if r.lacks(r.caps.Pull, err) {
			return
		}
		svc.called(3)
		r.holds(queue, all[3:]...)
		gate.open()
		r.send(queue, "more")
		assert.ElementsMatch(r, []string{"0", "1", "2", "more"}, svc.finish(4))
		r.holds(queue)
	})

	s.test("a pool on a topic handles each message once", func(r *rig) {
		topic, all := r.topic("t"), numbers(300)
		plain := r.listen(topic, nil, listener.Concurrency(4, 4))
		durable := must(r.tryListen(r.named(), topic, nil, listener.Concurrency(4, 4), listener.Durable("sub")))(r)
		r.send(topic, all...)
		assert.ElementsMatch(r, all, plain.finish(len(all)))
		assert.ElementsMatch(r, all, durable.finish(len(all)))
		r.readWith(durable.Connection(), jms.AutoAck, topic, config{Durable: "sub"}).expectOnly()
	})

	s.inModes([]jms.AckMode{jms.AutoAck, jms.Transacted}, "a pool keeps each group in order, through failures too", func(r *rig, mode jms.AckMode) {
		const groups, size = 5, 20
		queue := r.queue("q")
		if r.lacks(r.caps.Groups, r.conn.SendBatch(r.ctx, queue, r.groups(groups, size))) {
			return
		}
		var handled journal[string]
		var running sync.Map
		svc := r.listen(queue, func(ctx context.Context, body string) error {
			msg := listener.Message(ctx)
			_, overlaps := running.LoadOrStore(msg.GroupID(), true)
			defer running.Delete(msg.GroupID())
			assert.False(r, overlaps, body)
			if strings.HasSuffix(body, "3") && msg.Attempt() == 1 {
				return errHandler
			}
			handled.add(body)
			return nil
		}, listener.AckMode(mode), listener.Concurrency(4, 4), listener.Redelivery(jms.RedeliveryPolicy{Delay: 5 * time.Millisecond}))
		for group, got := range byKey(handled.await(r, groups*size)) {
			assert.Equal(r, numbers(size), got, "group %s", group)
		}
		svc.finish(0)
		r.holds(queue)
	})
}

func starting(s suite) {
	s.test("a listener with a bad selector fails the start, and the others work", func(r *rig) {
		healthy := r.listen(r.queue("healthy"), nil)
		r.refusedSelector(listener.Handle(healthy.container, r.queue("q"), failAlways, listener.Selector("n >>> 1"), ignoreErrors).Ready(r.ctx))
		_, err := r.tryListen(r.conn, r.queue("q"), nil, listener.Selector("n >>> 1"))
		r.refusedSelector(err)
		r.send(healthy.Destination(), "still here")
		assert.Equal(r, []string{"still here"}, healthy.finish(1))
	})

	s.test("a listener that needs what the broker lacks does not start", func(r *rig) {
		for _, c := range []struct {
			has    bool
			dest   jms.Destination
			option listener.Option
		}{
			{r.caps.Selectors, r.queue("q"), listener.Selector("n = 1")},
			{r.caps.Exclusive, r.queue("q"), listener.Exclusive()},
			{r.caps.Retroactive, r.topic("t"), listener.Retroactive()},
			{r.caps.ConsumerPriority, r.queue("q"), listener.Priority(5)},
			{r.caps.QueueWildcards, r.queue(">"), listener.Options()},
			{r.caps.Composites, jms.Composite(r.topic("a"), r.topic("b")), listener.Options()},
		} {
			_, err := r.tryListen(r.conn, c.dest, nil, c.option)
			r.lacks(c.has, err)
		}
	})

	s.inModes([]jms.AckMode{jms.AutoAck, jms.DupsOKAck, jms.Transacted}, "Stop finishes the running handlers, starts no more, and gives the rest back", func(r *rig, mode jms.AckMode) {
		queue, all, gate := r.queue("q"), numbers(200), r.gate()
		r.send(queue, all...)
		svc := r.listen(queue, gate.pass, listener.AckMode(mode), listener.Concurrency(2, 2), listener.Prefetch(100))
		svc.called(2)
		stopped := make(chan error, 1)
		go func() { stopped <- svc.container.Stop(r.ctx) }()
		r.eventually("the stop to begin", func() bool { return svc.Stats().State == listener.Stopping })
		gate.open()
		r.ok(r.await(stopped, "Stop"))
		assert.ElementsMatch(r, all[:2], svc.finish(2))
		r.holds(queue, all[2:]...)
	})

	s.inModes([]jms.AckMode{jms.AutoAck, jms.Transacted}, "Stop obeys its deadline, and the unfinished message comes again", func(r *rig, mode jms.AckMode) {
		queue, gate, cancelled := r.queue("q"), r.gate(), make(chan struct{})
		r.send(queue, "stuck", "waiting")
		svc := r.listen(queue, func(ctx context.Context, body string) error {
			<-ctx.Done()
			close(cancelled)
			return gate.pass(ctx, body)
		}, listener.AckMode(mode))
		svc.called(1)
		assert.ErrorIs(r, svc.container.Stop(r.briefly()), context.DeadlineExceeded)
		r.await(cancelled, "the handler's context to end")
		gate.open()
		r.ok(r.conn.Ping(r.ctx))
		r.holdsInAnyOrder(queue, "stuck", "waiting")
	})

	s.test("stopping and starting under load handles each message once", func(r *rig) {
		queue, all := r.queue("q"), numbers(600)
		svc := r.listen(queue, nil, listener.Concurrency(1, 4))
		for part := range slices.Chunk(all, 100) {
			seen := len(svc.calls.all())
			r.ok(svc.container.Stop(r.ctx))
			r.send(queue, part...)
			r.ok(svc.container.Start(r.ctx))
			svc.called(seen + 1)
		}
		assert.ElementsMatch(r, all, svc.finish(len(all)))
		r.holds(queue)
	})

	s.test("a paused listener leaves its queue to others, and misses nothing on a topic", func(r *rig) {
		worker, subscriber := r.listen(r.queue("q"), nil), r.listen(r.topic("t"), nil)
		r.ok(errors.Join(worker.Pause(r.ctx), subscriber.Pause(r.ctx)))
		r.send(r.topic("t"), "meanwhile")
		r.send(r.queue("q"), "for others")
		r.holds(r.queue("q"), "for others")
		require.Empty(r, subscriber.calls.all())

		r.ok(errors.Join(worker.Resume(r.ctx), subscriber.Resume(r.ctx)))
		r.send(r.queue("q"), "resumed")
		assert.Equal(r, []string{"resumed"}, worker.finish(1))
		assert.Equal(r, []string{"meanwhile"}, subscriber.finish(1))
	})
}
