package listener_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	in, out = jms.Queue("in"), jms.Queue("out")
	news    = jms.Topic("news")
	dlq     = jms.DefaultDeadLetterQueue()
	errBoom = errors.New("boom")
	twice   = listener.Redelivery(jms.RedeliveryPolicy{MaxDeliveries: 2, Delay: jms.NoDelay})
)

// record collects what handlers see.
type record[T any] struct {
	mu     sync.Mutex
	values []T
}

func (r *record[T]) handle(_ context.Context, v T) error {
	r.add(v)
	return nil
}

func (r *record[T]) add(v T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values = append(r.values, v)
}

// all returns the values, once all else has come to rest.
func (r *record[T]) all() []T {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.values)
}

func start(t *testing.T, c *listener.Container) {
	t.Helper()
	require.NoError(t, c.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, c.Stop(context.Background())) })
}

func TestEveryAckModeConsumes(t *testing.T) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.ClientAck, jms.DupsOKAck, jms.Transacted, jms.IndividualAck} {
		t.Run(mode.String(), func(t *testing.T) {
			bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
				c := listener.New(conn, listener.AckMode(mode))
				var seen record[int]
				l := listener.Handle(c, in, func(ctx context.Context, n int) error {
					seen.add(n)
					assert.Equal(t, mode == jms.Transacted, conn.Tx(ctx) != nil)
					if mode == jms.ClientAck || mode == jms.IndividualAck {
						return listener.Message(ctx).Ack(ctx)
					}
					return nil
				})
				bubble.Publish(t, b, in, "1", "2", "3")
				start(t, c)
				assert.Equal(t, []int{1, 2, 3}, seen.all())
				require.NoError(t, c.Stop(t.Context()))
				assert.Empty(t, bubble.Texts(t, b, in))
				assert.EqualValues(t, 3, l.Stats().Consumed)
			})
		})
	}
}

func TestAKeptContextKeepsItsMessage(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.AckMode(jms.ClientAck))
		var contexts record[context.Context]
		listener.Handle(c, in, func(ctx context.Context, _ string) error { return contexts.handle(ctx, ctx) })
		bubble.Publish(t, b, in, "first", "second")
		start(t, c)
		first := contexts.all()[0]
		require.NoError(t, listener.Message(first).Ack(first))
		require.NoError(t, c.Stop(t.Context()))
		assert.Equal(t, []string{"second"}, bubble.Texts(t, b, in))
		assert.Nil(t, listener.Message(t.Context()))
	})
}

type traceKey struct{}

func TestFailuresReachTheHookAndThenTheDeadLetterQueue(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var failures record[string]
		trace := func(next listener.Handler) listener.Handler {
			return func(ctx context.Context, d listener.Delivery) error {
				return next(context.WithValue(ctx, traceKey{}, d.Listener.Name()), d)
			}
		}
		c := listener.New(conn, twice, listener.Transacted(), listener.Timeout(time.Minute), listener.Use(trace),
			listener.OnError(func(ctx context.Context, msg *jms.Message, err error) {
				assert.NoError(t, ctx.Err())
				assert.Nil(t, conn.Tx(ctx))
				failures.add(fmt.Sprintf("%v %d %v %.25s", ctx.Value(traceKey{}), msg.Attempt(), jms.IsPermanent(err), err))
				panic("a hook's panic harms nothing")
			}))
		listener.Handle(c, in, func(ctx context.Context, n int) error {
			assert.NoError(t, template.New(conn).Send(ctx, out, n))
			switch n {
			case 1:
				return errBoom
			case 2:
				panic("ouch")
			case 3:
				return listener.Permanent(errBoom)
			case 4:
				<-ctx.Done()
				return ctx.Err()
			}
			return nil
		}, listener.Name("sums"), listener.DeadLetter(jms.Queue("dead")))
		bubble.Publish(t, b, in, "1", "2", "3", "4", "five", "6")
		start(t, c)
		time.Sleep(3 * time.Minute)

		assert.Equal(t, []string{
			"sums 1 false boom", "sums 2 false boom",
			"sums 1 false panic: ouch", "sums 2 false panic: ouch",
			"sums 1 true boom",
			"sums 1 false context deadline exceeded", "sums 2 false context deadline exceeded",
			"sums 1 true decode a text message as ",
		}, failures.all())
		assert.Equal(t, []string{"1", "2", "3", "4", "five"}, bubble.Texts(t, b, jms.Queue("dead")))
		assert.Equal(t, []string{"6"}, bubble.Texts(t, b, out))
	})
}

func TestMiddlewareNestsAndItsPanicIsAFailure(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var calls record[string]
		named := func(name string) listener.Middleware {
			return func(next listener.Handler) listener.Handler {
				return func(ctx context.Context, d listener.Delivery) error {
					calls.add(name)
					if name == "second" && d.Message().Attempt() == 1 {
						panic("once")
					}
					return next(ctx, d)
				}
			}
		}
		c := listener.New(conn, listener.Use(named("first")))
		listener.Handle(c, in, calls.handle, twice, listener.Use(named("second"), named("third")))
		bubble.Publish(t, b, in, "handler")
		start(t, c)
		assert.Equal(t, []string{"first", "second", "first", "second", "third", "handler"}, calls.all())
	})
}

func TestOneBadMessageDoesNotSinkItsBatch(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn)
		var batches record[[]int]
		listener.HandleBatch(c, in, func(ctx context.Context, values []int) error {
			assert.Len(t, listener.Messages(ctx), len(values))
			return batches.handle(ctx, values)
		}, listener.Batch(3, time.Second))
		bubble.Publish(t, b, in, "1", "2", "3", "4", "five", "6", "7", "8")
		start(t, c)
		assert.Equal(t, [][]int{{1, 2, 3}, {4}, {6}}, batches.all())
		time.Sleep(time.Second)
		assert.Equal(t, []int{7, 8}, batches.all()[3])
		assert.Equal(t, []string{"five"}, bubble.Texts(t, b, dlq))
	})
}

func TestMiddlewareCanThinABatch(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		skipFirst := func(next listener.Handler) listener.Handler {
			return func(ctx context.Context, d listener.Delivery) error {
				d.Messages = d.Messages[1:]
				return next(ctx, d)
			}
		}
		c := listener.New(conn, listener.Use(skipFirst), listener.Batch(3, time.Second))
		var sizes record[int]
		listener.HandleBatch(c, in, func(ctx context.Context, msgs []*jms.Message) error {
			assert.Equal(t, msgs, listener.Messages(ctx))
			return sizes.handle(ctx, len(msgs))
		})
		bubble.Publish(t, b, in, "1", "2", "3", "4")
		start(t, c)
		require.NoError(t, b.WaitDepth(t.Context(), in, 0))
		assert.Equal(t, []int{2}, sizes.all())
	})
}

func TestRouterPicksByTypeID(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var numbers record[int]
		var byProperty listener.Router
		listener.Route(&byProperty, "number", numbers.handle)
		var others record[*jms.Message]
		byHeader := listener.Router{Property: "JMSType", Otherwise: others.handle}
		listener.Route(&byHeader, "number", numbers.handle)
		c := listener.New(conn)
		listener.Handle(c, in, byProperty.Handle)
		listener.Handle(c, out, byHeader.Handle)
		start(t, c)

		ctx, tpl := t.Context(), template.New(conn)
		require.NoError(t, errors.Join(
			tpl.Send(ctx, in, 1, template.Property("_type", "number")),
			tpl.Send(ctx, in, 2, template.Property("_type", "other")),
			tpl.Send(ctx, out, 3, template.Type("number")),
			tpl.Send(ctx, out, 4)))
		assert.ElementsMatch(t, []int{1, 3}, numbers.all())
		assert.Len(t, others.all(), 1)
		assert.Equal(t, []string{"2"}, bubble.Texts(t, b, dlq))
	})
}

func TestPoolGrowsAndShrinksWithinItsBounds(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn)
		l := listener.Handle(c, in, func(context.Context, string) error {
			time.Sleep(time.Second)
			return nil
		}, listener.Concurrency(2, 8))
		start(t, c)
		assert.Equal(t, 2, l.Stats().Workers)

		for range 2 {
			began := time.Now()
			bubble.Publish(t, b, in, make([]string, 80)...)
			synctest.Wait()
			assert.Equal(t, 8, l.Stats().Workers)
			require.NoError(t, b.WaitDepth(t.Context(), in, 0))
			assert.InDelta(t, 10, time.Since(began).Seconds(), 0.5, "all eight were kept busy")

			time.Sleep(9 * time.Second)
			assert.Equal(t, 8, l.Stats().Workers)
			time.Sleep(12 * time.Second)
			assert.Equal(t, 2, l.Stats().Workers)
		}
	})
}

func TestAPoolShrinksToWhatALightLoadNeeds(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.Concurrency(1, 16), listener.IdleTimeout(time.Second))
		l := listener.Handle(c, in, func(context.Context, string) error {
			time.Sleep(10 * time.Millisecond)
			return nil
		})
		start(t, c)
		bubble.Publish(t, b, in, make([]string, 64)...)
		for range 50 {
			time.Sleep(100 * time.Millisecond)
			bubble.Publish(t, b, in, "trickle")
		}
		synctest.Wait()
		assert.Equal(t, 2, l.Stats().Workers, "one, and a spare")
	})
}

func TestNoLocalLeavesOutTheConnectionsOwn(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var seen record[string]
		c := listener.New(conn)
		listener.Handle(c, news, seen.handle, listener.NoLocal())
		start(t, c)
		require.NoError(t, template.New(conn).Send(t.Context(), news, "own"))
		require.NoError(t, b.Publish(news, jms.NewTextMessage("another's")))
		assert.Equal(t, []string{"another's"}, seen.all())
	})
}
