package conformance

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// advisories holds the events of one kind of advisory.
type advisories[E any] struct {
	journal[E]
	r *rig
}

// watch listens to an advisory. It returns nil if the broker has none, and has said so.
func (r *rig) watch[E any](advisory listener.Advisory[E]) *advisories[E] {
	r.Helper()
	events, c := &advisories[E]{r: r}, r.container(r.conn)
	listener.HandleAdvisory(c, advisory, func(_ context.Context, e E) error {
		events.add(e)
		return nil
	})
	if r.lacks(r.caps.Advisories, c.Start(r.ctx)) {
		return nil
	}
	return events
}

// find waits for an event that matches.
func (a *advisories[E]) find(what string, match func(E) bool) E {
	a.r.Helper()
	i := -1
	a.r.eventually(what, func() bool {
		i = slices.IndexFunc(a.all(), match)
		return i >= 0
	})
	return a.all()[i]
}

func monitoring(s suite) {
	s.test("advisories report the consumers that exist, come and go", func(r *rig) {
		queue := r.queue("q")
		r.read(queue)
		events := r.watch(listener.Consumers(queue))
		if events == nil {
			return
		}
		r.readWith(r.conn, jms.AutoAck, queue, config{Selector: "n = 1"}).close()
		got := events.await(r, 3)
		assert.Equal(r, []any{false, queue, 1}, []any{got[0].Removed, got[0].Destination, got[0].Count})
		assert.Equal(r, []any{false, queue, 2}, []any{got[1].Removed, got[1].Destination, got[1].Count})
		assert.Contains(r, got[1].Selector, "n = 1")
		assert.NotEmpty(r, got[1].ID)
		assert.Equal(r, listener.ConsumerEvent{Removed: true, ID: got[1].ID, Destination: queue, Count: 1}, got[2])
	})

	s.test("advisories report a connection that comes and goes", func(r *rig) {
		events := r.watch(listener.Connections())
		if events == nil {
			return
		}
		r.ok(r.named().Close(r.ctx))
		came := events.find("the connection", func(e listener.ConnectionEvent) bool { return e.ClientID == r.id })
		require.NotEmpty(r, came.ID)
		events.find("its end", func(e listener.ConnectionEvent) bool { return e.Removed && e.ID == came.ID })
	})

	s.test("advisories report a new queue and a new topic", func(r *rig) {
		events := r.watch(listener.Destinations())
		if events == nil {
			return
		}
		for _, dest := range []jms.Destination{r.queue("new"), r.topic("new")} {
			r.send(dest, "first")
			events.find(dest.String(), func(e listener.DestinationEvent) bool { return e == listener.DestinationEvent{Destination: dest} })
		}
	})

	s.test("advisories report a message that expires", func(r *rig) {
		queue := r.policyQueue(IndividualQueues)
		events := r.watch(listener.Expired(queue))
		if events == nil {
			return
		}
		r.sendExpiring(queue)
		r.holds(queue)
		letter := r.holds(jms.Queue(DeadLetterPrefix+queue.Name()), "stale")[0]
		event := events.await(r, 1)[0]
		assert.Equal(r, queue, event.Destination)
		if r.caps.Protocol == "stomp" { // the broker reports its own id, and knows nothing of the sender's
			assert.NotEmpty(r, event.MessageID)
		} else {
			assert.Equal(r, letter.ID(), event.MessageID)
		}
	})

	s.test("advisories report a message that finds no subscriber", func(r *rig) {
		topic := jms.Topic(WatchedTopics + r.id)
		events := r.watch(listener.NoConsumers(topic))
		if events == nil {
			return
		}
		t, k, id := r.template(r.conn, template.NonPersistent()), r.read(topic), r.conn.NewID()
		r.ok(t.Send(r.ctx, topic, "heard"))
		k.expect("heard")
		k.close()
		unheard := r.text("unheard")
		unheard.SetID(id)
		r.ok(t.Send(r.ctx, topic, unheard, template.CorrelationID("order-17")))
		assert.Equal(r, listener.MessageEvent{Destination: topic, MessageID: id, CorrelationID: "order-17"}, events.await(r, 1)[0])
	})

	s.test("a statistics query reports a queue's counts", func(r *rig) {
		queue := r.queue("q")
		r.send(queue, "a", "b", "c")
		k := r.readWith(r.conn, jms.IndividualAck, queue, config{})
		r.ok(k.next().Ack(r.ctx))
		query := jms.Queue("ActiveMQ.Statistics.Destination." + queue.Name())
		got, err := template.Request[map[string]any](r.ctx, r.template(r.conn), query, "")
		if r.lacks(r.caps.System == "activemq", err) {
			return
		}
		assert.Subset(r, got, map[string]any{
			"destinationName": queue.String(), "size": int64(2), "enqueueCount": int64(3), "dequeueCount": int64(1), "consumerCount": int64(1),
		})
	})

	s.test("scheduled jobs can be listed and cancelled", func(r *rig) {
		t, queue := r.template(r.conn), r.queue("q")
		own := func() (jobs map[string]template.Job) {
			jobs = map[string]template.Job{}
			for _, job := range must(t.Jobs(r.ctx))(r) {
				if property(job.Message, ownerProperty) == r.id {
					jobs[textOf(job.Message)] = job
				}
			}
			return jobs
		}
		const newYear = "0 0 1 1 *"
		if r.lacks(r.caps.Recurring, t.Send(r.ctx, queue, "cron", template.Cron(newYear))) {
			_, err := t.Jobs(r.ctx)
			assert.ErrorIs(r, err, jms.ErrUnsupported)
			assert.ErrorIs(r, t.CancelJob(r.ctx, "job"), jms.ErrUnsupported)
			return
		}
		r.ok(t.Send(r.ctx, queue, "repeat", template.Delay(time.Hour), template.Period(time.Minute), template.Repeat(3)))

		jobs := own()
		require.Len(r, jobs, 2)
		assert.Equal(r, jms.Schedule{Cron: newYear}, jobs["cron"].Schedule)
		assert.Equal(r, jms.Schedule{Delay: time.Hour, Period: time.Minute, Repeat: 3}, jobs["repeat"].Schedule)
		for _, body := range []string{"cron", "repeat"} {
			assert.Equal(r, queue, jobs[body].Destination)
			require.Contains(r, own(), body)
			r.ok(t.CancelJob(r.ctx, jobs[body].ID))
		}
		assert.Empty(r, own())
		r.holds(queue)
	})

	s.test("a cron expression that does not parse is refused", func(r *rig) {
		err := r.template(r.conn).Send(r.ctx, r.queue("q"), "never", template.Cron("x y z * *"))
		assert.ErrorIs(r, err, jms.ErrNotSent)
		assert.ErrorContains(r, err, `numbers from 0 to 60 in place of "x"`)
		r.holds(r.queue("q"))
	})
}
