package template_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

var (
	questions     = jms.Queue("questions")
	answers       = jms.Queue("answers")
	correlationID = (*jms.Message).CorrelationID
)

// respond echoes each question from another connection. One that is a duration is answered after it.
func respond(t *testing.T, b *mqtest.Broker, correlate func(*jms.Message) string) {
	t.Helper()
	conn := bubble.Connect(t, b)
	c, tpl := listener.New(conn), template.New(conn)
	listener.Handle(c, questions, func(ctx context.Context, text string) error {
		if wait, err := time.ParseDuration(text); err == nil {
			time.Sleep(wait)
		}
		msg := listener.Message(ctx)
		return tpl.Send(ctx, msg.ReplyTo(), "re "+text, template.CorrelationID(correlate(msg)))
	}, listener.Concurrency(1, 32))
	require.NoError(t, c.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, c.Stop(context.Background())) })
}

func ask(t *testing.T, tpl *template.Template, question string, opts ...template.RequestOption) {
	reply, err := template.Request[string](t.Context(), tpl, questions, question, opts...)
	assert.NoError(t, err)
	assert.Equal(t, "re "+question, reply)
}

func TestEachCallerGetsItsOwnReply(t *testing.T) {
	styles := map[string]func(*jms.Message) string{"correlation id": correlationID, "message id": (*jms.Message).ID}
	for style, correlate := range styles {
		for _, queue := range []jms.Destination{{}, answers} {
			t.Run(fmt.Sprint(style, " ", queue.Name()), func(t *testing.T) {
				bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
					respond(t, b, correlate)
					conns := []*jms.Connection{conn, bubble.Connect(t, b)}
					var callers sync.WaitGroup
					for i := range 30 {
						tpl := template.New(conns[i%2], template.ReplyQueue(queue))
						var opts []template.RequestOption
						if i%3 == 0 {
							opts = append(opts, template.CorrelationID(fmt.Sprintf("it's %d", i)))
						}
						callers.Go(func() { ask(t, tpl, fmt.Sprintf("%dms", 30-i), opts...) })
					}
					callers.Wait()
					synctest.Wait()

					consumers := 0
					for _, s := range destinations(b) {
						if s.Destination != questions {
							consumers += s.Consumers
						}
					}
					assert.Equal(t, len(conns), consumers, "one reply consumer for each connection")
				})
			})
		}
	}
}

func TestALateReplyIsDropped(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		respond(t, b, correlationID)
		tpl, began := template.New(conn, template.ReplyQueue(answers)), time.Now()
		_, err := template.Request[string](t.Context(), tpl, questions, "40s")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 30*time.Second, time.Since(began))

		ask(t, tpl, "20s")
		require.NoError(t, b.WaitDepth(t.Context(), answers, 0))
	})
}

func TestRequestsWorkAfterAReconnect(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		respond(t, b, correlationID)
		tpl := template.New(conn)
		for i := range 3 {
			ask(t, tpl, fmt.Sprint("question ", i))
			b.CutLinks()
		}
	})
}

func TestRequestStaysOutOfTheTransaction(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		respond(t, b, correlationID)
		tx := conn.Begin()
		defer tx.Rollback(t.Context(), nil)
		reply, err := template.Request[string](tx.Bind(t.Context()), template.New(conn), questions, "now")
		require.NoError(t, err)
		assert.Equal(t, "re now", reply)
		assert.Zero(t, tx.Sends())
	})
}

func TestACorrelationIDInUseIsRefused(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		respond(t, b, correlationID)
		for _, queue := range []jms.Destination{{}, answers} {
			tpl := template.New(conn, template.ReplyQueue(queue), template.CorrelationID("same"))
			var first sync.WaitGroup
			first.Go(func() { ask(t, tpl, "1s") })
			synctest.Wait()
			_, err := template.Request[string](t.Context(), tpl, questions, "second")
			assert.ErrorIs(t, err, jms.ErrNotSent)
			assert.ErrorContains(t, err, `correlation id "same"`)
			first.Wait()
			ask(t, tpl, "third")
		}
	})
}

func TestClosingTheConnectionEndsARequest(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		time.AfterFunc(time.Second, func() { assert.NoError(t, conn.Close(t.Context())) })
		for range 2 {
			_, err := template.Request[string](t.Context(), template.New(conn), questions, "anyone?")
			assert.ErrorIs(t, err, jms.ErrClosed)
		}
	})
}

func TestScheduledJobsCanBeListedAndCancelled(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		ctx, tpl := t.Context(), template.New(conn)
		jobs, err := tpl.Jobs(ctx)
		require.NoError(t, err)
		assert.Empty(t, jobs)

		require.NoError(t, tpl.Send(ctx, orders, "repeated", template.Period(time.Minute), template.Delay(time.Second), template.Repeat(2)))
		require.NoError(t, tpl.Send(ctx, orders, "hourly", template.Cron("30 * * * *")))
		jobs, err = tpl.Jobs(ctx)
		require.NoError(t, err)
		require.Len(t, jobs, 2)
		assert.Equal(t, jms.Schedule{Delay: time.Second, Period: time.Minute, Repeat: 2}, jobs[0].Schedule)
		assert.Equal(t, jms.Schedule{Cron: "30 * * * *"}, jobs[1].Schedule)
		assert.Equal(t, orders, jobs[1].Destination)
		assert.Equal(t, "hourly", decode[string](t, nil, jobs[1].Message))

		time.Sleep(time.Hour - time.Second)
		require.NoError(t, tpl.CancelJob(ctx, jobs[1].ID))
		require.NoError(t, tpl.CancelJob(ctx, jobs[1].ID))
		time.Sleep(2 * time.Hour)
		assert.Equal(t, []string{"hourly", "repeated", "repeated", "repeated"}, slices.Sorted(slices.Values(bubble.Texts(t, b, orders))))
		for _, s := range destinations(b) {
			assert.False(t, s.Destination.IsTemporary(), "%s is left over", s.Destination)
		}
	})
}

func TestALongListOfJobsIsWhole(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		tpl := template.New(conn)
		require.NoError(t, template.SendBatch(t.Context(), tpl, orders, make([]int, 1500), template.Delay(time.Hour)))
		jobs, err := tpl.Jobs(t.Context())
		require.NoError(t, err)
		assert.Len(t, jobs, 1500)
	})
}

func TestSchedulingNeedsAScheduler(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		tpl := template.New(conn)
		_, err := tpl.Jobs(t.Context())
		assert.ErrorIs(t, err, jms.ErrUnsupported)
		assert.ErrorIs(t, tpl.CancelJob(t.Context(), "ID:1"), jms.ErrUnsupported)
		assert.ErrorIs(t, tpl.Send(t.Context(), orders, "x", template.Delay(time.Second)), jms.ErrUnsupported)
	}, mqtest.WithoutScheduler())
}

func destinations(b *mqtest.Broker) []mqtest.Stats {
	s := b.Snapshot()
	return append(s.Queues, s.Topics...)
}
