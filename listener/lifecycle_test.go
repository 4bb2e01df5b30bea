package listener_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func ignore(context.Context, string) error { return nil }

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestStartNamesWhatIsWrongAndRunsTheRest(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn)
		var seen record[string]
		listener.Handle(c, in, seen.handle, listener.Name("good"))
		bad := map[string]*listener.Listener{
			"handler is nil": listener.Handle[string](c, out, nil),
			"is nil":         listener.HandleRequest[string, string](c, out, nil),
		}
		for want, opt := range map[string]listener.Option{
			"Concurrency(3, 2)":  listener.Concurrency(3, 2),
			"Prefetch":           listener.Prefetch(-1),
			"Timeout":            listener.Timeout(0),
			"Jitter":             listener.Redelivery(jms.RedeliveryPolicy{Jitter: 2}),
			"for HandleBatch":    listener.Batch(2, 0),
			"has that name":      listener.Name("good"),
			"needs a topic":      listener.Durable("d"),
			"AckMode(9)":         listener.AckMode(9),
			"InvalidSelector":    listener.Selector("n >"),
			"priority 11":        listener.Template(template.New(conn, template.Priority(11))),
			"another connection": listener.Template(template.New(bubble.Connect(t, b))),
		} {
			bad[want] = listener.Handle(c, out, ignore, opt)
		}
		err := c.Start(t.Context())
		for want, l := range bad {
			assert.ErrorContains(t, l.Ready(t.Context()), want)
			assert.ErrorIs(t, err, l.Stats().Err)
			assert.ErrorContains(t, err, strconv.Quote(l.Name()))
			assert.Equal(t, listener.Failed, l.Stats().State)
		}
		bubble.Publish(t, b, in, "x")
		assert.Equal(t, []string{"x"}, seen.all())
		assert.Equal(t, listener.Running, c.Listener("good").Stats().State)
		assert.NoError(t, c.Stop(t.Context()))
	})
}

func TestStopFinishesWhatRunsAndReturnsTheRest(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn)
		l := listener.Handle(c, in, func(ctx context.Context, _ string) error {
			time.Sleep(time.Minute)
			return ctx.Err()
		})
		require.NoError(t, c.Stop(t.Context()))
		bubble.Publish(t, b, in, "1", "2", "3")

		for _, left := range [][]string{{"2", "3"}, {"3"}} {
			require.NoError(t, c.Start(within(t, time.Second)))
			time.Sleep(2 * time.Second)
			require.NoError(t, c.Stop(t.Context()))
			require.NoError(t, c.Stop(t.Context()))
			assert.Equal(t, left, bubble.Texts(t, b, in))
			assert.Zero(t, b.Stats(in).Consumers)
		}
		assert.Equal(t, listener.Stats{State: listener.Stopped, Consumed: 2}, l.Stats())
		assert.ErrorIs(t, l.Ready(t.Context()), jms.ErrClosed)
	})
}

func TestStopObeysItsDeadlineAndCostsNoAttempt(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.Concurrency(2, 2), listener.Redelivery(jms.RedeliveryPolicy{MaxDeliveries: 1}))
		var cancelled record[string]
		listener.Handle(c, in, func(ctx context.Context, text string) error {
			if text == "deaf" {
				time.Sleep(time.Minute)
				return nil
			}
			<-ctx.Done()
			cancelled.add(text)
			return ctx.Err()
		})
		bubble.Publish(t, b, in, "deaf", "polite")
		start(t, c)
		synctest.Wait()

		began := time.Now()
		assert.ErrorIs(t, c.Stop(within(t, time.Second)), context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(began))
		assert.Equal(t, []string{"polite"}, cancelled.all())
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"deaf", "polite"}, bubble.Texts(t, b, in))
		assert.Empty(t, b.DeadLetters())
	})
}

func TestRunEndsWithItsContextOrItsConnection(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.StopTimeout(5*time.Second))
		listener.Handle(c, in, func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		})
		assert.NoError(t, c.Run(within(t, time.Second)))

		bubble.Publish(t, b, in, "stuck")
		began := time.Now()
		assert.ErrorIs(t, c.Run(within(t, time.Second)), context.DeadlineExceeded)
		assert.Equal(t, 6*time.Second, time.Since(began))

		closing := within(t, 2*time.Second)
		time.AfterFunc(time.Second, func() { _ = conn.Close(closing) })
		assert.ErrorIs(t, c.Run(t.Context()), jms.ErrClosed)
	})
}

func TestAListenerAddedLaterReportsBack(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var failures record[error]
		c := listener.New(conn, listener.OnError(func(_ context.Context, _ *jms.Message, err error) { failures.add(err) }))
		start(t, c)
		var seen record[string]
		good, bad := listener.Handle(c, news, seen.handle), listener.Handle(c, news, ignore, listener.Selector("n >"))
		require.NoError(t, good.Ready(t.Context()))
		assert.ErrorIs(t, bad.Ready(t.Context()), jms.ErrRefused)
		assert.Equal(t, []error{bad.Stats().Err}, failures.all())
		assert.Equal(t, []string{"topic://news", "topic://news#2"}, []string{good.Name(), bad.Name()})
		assert.Equal(t, []*listener.Listener{good, bad}, c.Listeners())
		bubble.Publish(t, b, news, "x")
		assert.Equal(t, []string{"x"}, seen.all())
	})
}

func TestAPausedListenerMissesNothing(t *testing.T) {
	for name, tt := range map[string]struct {
		dest      jms.Destination
		opts      []listener.Option
		consumers int
	}{
		"queue":   {dest: in},
		"topic":   {dest: news, consumers: 1},
		"durable": {dest: news, opts: []listener.Option{listener.Durable("d")}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble.Run(t, func(t *testing.T, b *mqtest.Broker, _ *jms.Connection) {
				c := listener.New(bubble.Connect(t, b, gojms.WithClientID("me")))
				var seen record[string]
				l := listener.Handle(c, tt.dest, func(ctx context.Context, text string) error {
					time.Sleep(time.Second)
					return seen.handle(ctx, text)
				}, tt.opts...)
				start(t, c)
				bubble.Publish(t, b, tt.dest, "1", "2")
				synctest.Wait()

				require.NoError(t, l.Pause(t.Context()))
				assert.Equal(t, []string{"1"}, seen.all())
				bubble.Publish(t, b, tt.dest, "3")
				time.Sleep(time.Minute)
				assert.Equal(t, []string{"1"}, seen.all())
				assert.Equal(t, listener.Paused, l.Stats().State)
				assert.Equal(t, tt.consumers == 1, l.Stats().Subscribed)
				assert.Equal(t, 2*tt.consumers, b.Stats(tt.dest).InFlight)

				require.NoError(t, l.Resume(t.Context()))
				time.Sleep(time.Minute)
				assert.Equal(t, []string{"1", "2", "3"}, seen.all())
			})
		})
	}
}

func TestAHandlerCanPauseAndStopItsOwnListener(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn)
		l := listener.Handle(c, in, func(ctx context.Context, order string) error {
			if order == "pause" {
				return c.Listener("self").Pause(ctx)
			}
			return c.Stop(ctx)
		}, listener.Name("self"))
		bubble.Publish(t, b, in, "pause", "stop", "left")
		require.NoError(t, l.Pause(t.Context()))
		start(t, c)
		assert.Len(t, bubble.Texts(t, b, in), 3, "it starts paused")

		for _, want := range []listener.State{listener.Paused, listener.Stopped} {
			require.NoError(t, l.Resume(t.Context()))
			synctest.Wait()
			assert.Equal(t, want, l.Stats().State)
		}
		assert.Equal(t, []string{"left"}, bubble.Texts(t, b, in))
	})
}

func TestResumeOutwaitsAnOutageAndStartDoesNot(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c, late := listener.New(conn), listener.New(conn)
		var seen record[string]
		l := listener.Handle(c, in, seen.handle)
		listener.Handle(late, out, ignore)
		start(t, c)
		require.NoError(t, l.Pause(t.Context()))
		require.NoError(t, b.Stop())
		synctest.Wait()

		assert.ErrorIs(t, l.Resume(within(t, time.Second)), context.DeadlineExceeded)
		assert.ErrorIs(t, late.Start(within(t, 5*time.Minute)), jms.ErrDisconnected)
		require.NoError(t, b.Restart(t.Context()))
		require.NoError(t, l.Ready(t.Context()))
		start(t, late)
		bubble.Publish(t, b, in, "x")
		assert.Equal(t, []string{"x"}, seen.all())
	})
}

func TestAnyMixOfLifecycleCallsHandlesEachMessageOnce(t *testing.T) {
	for seed := range uint64(10) {
		bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
			c := listener.New(conn, listener.Concurrency(1, 4), listener.IdleTimeout(time.Millisecond))
			var seen record[string]
			l := listener.Handle(c, in, func(ctx context.Context, text string) error {
				time.Sleep(time.Millisecond)
				return seen.handle(ctx, text)
			})
			var sent []string
			for i := range 100 {
				sent = append(sent, strconv.Itoa(i))
			}
			bubble.Publish(t, b, in, sent...)

			calls := []func(context.Context) error{c.Start, c.Start, c.Stop, l.Pause, l.Resume, l.Resume}
			var callers sync.WaitGroup
			for caller := range uint64(3) {
				random := rand.New(rand.NewPCG(seed, caller))
				callers.Go(func() {
					for range 30 {
						if err := calls[random.IntN(len(calls))](t.Context()); err != nil {
							assert.ErrorIs(t, err, jms.ErrClosed, "only a Stop may overtake a call")
						}
						assert.LessOrEqual(t, l.Stats().Workers, 4)
						time.Sleep(time.Duration(random.IntN(3)) * 400 * time.Microsecond)
					}
				})
			}
			callers.Wait()
			start(t, c)
			require.NoError(t, l.Resume(t.Context()))
			require.NoError(t, b.WaitDepth(within(t, time.Minute), in, 0))
			assert.ElementsMatch(t, sent, seen.all(), "seed %d", seed)
		})
	}
}

func TestClosingTheConnectionWindsDownAPool(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.Concurrency(1, 4))
		l := listener.Handle(c, in, func(context.Context, string) error {
			time.Sleep(time.Second)
			return nil
		})
		bubble.Publish(t, b, in, "slow")
		start(t, c)
		synctest.Wait()
		require.NoError(t, conn.Close(t.Context()))
		time.Sleep(2 * time.Second)
		assert.ErrorIs(t, l.Stats().Err, jms.ErrClosed)
		assert.Zero(t, l.Stats().Workers)
	})
}
