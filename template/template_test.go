package template_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var orders = jms.Queue("orders")

type Order struct {
	ID   int    `json:"id"`
	Item string `json:"item"`
}

func receive[T any](t *testing.T, tpl *template.Template, opts ...template.ReceiveOption) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	v, err := template.Receive[T](ctx, tpl, orders, opts...)
	require.NoError(t, err)
	return v
}

func property(msg *jms.Message, name string) any {
	value, _ := msg.Property(name)
	return value
}

func roundTrip[T any](t *testing.T, b *mqtest.Broker, tpl *template.Template, value T, kind jms.BodyKind) {
	t.Helper()
	require.NoError(t, tpl.Send(t.Context(), orders, value))
	require.NoError(t, b.WaitDepth(t.Context(), orders, 1))
	assert.Equal(t, kind, b.Peek(orders, 1)[0].Kind())
	assert.Equal(t, value, receive[T](t, tpl))
}

func TestValuesKeepTheirForm(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		tpl := template.New(conn)
		roundTrip(t, b, tpl, "héllo 🌍", jms.TextBody)
		roundTrip(t, b, tpl, []byte{0, 255, 0}, jms.BytesBody)
		roundTrip(t, b, tpl, map[string]any{"n": int32(1), "s": "x"}, jms.MapBody)
		roundTrip(t, b, tpl, Order{7, "tea"}, jms.TextBody)
		roundTrip(t, b, tpl, &Order{8, "rye"}, jms.TextBody)
		roundTrip(t, b, tpl, 42, jms.TextBody)
	})
}

func TestCallBeatsMessageBeatsDefault(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		tpl := template.New(conn, template.Priority(7), template.TTL(time.Minute), template.NonPersistent(),
			template.Property("region", "eu"), template.Property("app", "shop"), template.Type("order"))

		require.NoError(t, tpl.Send(t.Context(), orders, "defaults"))
		got := receive[*jms.Message](t, tpl)
		assert.Equal(t, 7, got.Priority())
		assert.False(t, got.Persistent())
		assert.Equal(t, time.Minute, got.Expiration().Sub(got.Timestamp()))
		assert.Equal(t, "eu", property(got, "region"))
		assert.Equal(t, "order", got.Type())

		own := jms.NewTextMessage("own")
		require.NoError(t, errors.Join(own.SetPriority(2), own.SetProperty("region", "us"), own.SetTTL(time.Hour)))
		require.NoError(t, tpl.Send(t.Context(), orders, own, template.TTL(0), template.Persistent(),
			template.CorrelationID("c"), template.Group("g"), template.ReplyTo(jms.Queue("r"))))
		got = receive[*jms.Message](t, tpl)
		assert.Equal(t, 2, got.Priority())
		assert.True(t, got.Persistent())
		assert.Zero(t, got.Expiration())
		assert.Equal(t, []any{"us", "shop"}, []any{property(got, "region"), property(got, "app")})
		assert.Equal(t, []any{"c", "g", jms.Queue("r")}, []any{got.CorrelationID(), got.GroupID(), got.ReplyTo()})

		assert.Equal(t, time.Hour, own.TTL(), "the caller's message is unchanged")
		assert.Nil(t, property(own, "app"))
	})
}

func TestBadInputIsNotSent(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		ctx, tpl := t.Context(), template.New(conn)
		bad := template.New(conn, template.Priority(10))
		assert.ErrorContains(t, bad.Err(), "priority 10")
		for want, err := range map[string]error{
			"priority 10":      bad.Send(ctx, orders, "x"),
			"time to live":     tpl.Send(ctx, orders, "x", template.TTL(-1)),
			"five fields":      tpl.Send(ctx, orders, "x", template.Cron("daily")),
			"repeats":          tpl.Send(ctx, orders, "x", template.Period(time.Second)),
			"value is nil":     tpl.Send(ctx, orders, nil),
			"message is nil":   tpl.Send(ctx, orders, (*jms.Message)(nil), template.Priority(1)),
			"encode chan int":  tpl.Send(ctx, orders, make(chan int)),
			"always confirmed": tpl.SendAsync(ctx, orders, "x", nil, template.Unconfirmed()),
			"message 2 of 2":   template.SendBatch(ctx, tpl, orders, []any{"fine", make(chan int)}),
		} {
			assert.ErrorIs(t, err, jms.ErrNotSent, want)
			assert.ErrorContains(t, err, want)
		}
		assert.Empty(t, bubble.Texts(t, b, orders))
	})
}

func TestSendsKeepCallOrder(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		tpl := template.New(conn, template.Unconfirmed())
		var want []string
		confirmed := 0
		for i := range 100 {
			want = append(want, strconv.Itoa(i))
			require.NoError(t, tpl.SendAsync(t.Context(), orders, i, func(err error) {
				assert.NoError(t, err)
				confirmed++
			}))
		}
		require.NoError(t, tpl.Flush(t.Context()))
		assert.Equal(t, 100, confirmed)
		require.NoError(t, template.SendBatch(t.Context(), tpl, orders, []string{"a", "b"}))
		require.NoError(t, tpl.Send(t.Context(), orders, "c"))
		require.NoError(t, tpl.Flush(t.Context()))
		assert.Equal(t, append(want, "a", "b", "c"), bubble.Texts(t, b, orders))
	})
}

func TestReceiveLeavesWhatItCannotConvert(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		tpl := template.New(conn)
		bubble.Publish(t, b, orders, "not JSON")
		_, err := template.Receive[Order](t.Context(), tpl, orders)
		assert.ErrorContains(t, err, "decode a text message as template_test.Order")
		assert.Equal(t, "not JSON", receive[string](t, tpl))
	})
}

func TestReceiveTimeoutYieldsToADeadline(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		tpl, began := template.New(conn, template.ReceiveTimeout(time.Second)), time.Now()
		_, err := template.Receive[string](t.Context(), tpl, orders)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(began))

		require.NoError(t, tpl.Send(t.Context(), orders, "late", template.Delay(time.Minute)))
		assert.Equal(t, "late", receive[string](t, tpl))
	})
}

func TestSelectors(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		tpl := template.New(conn)
		for n := range 4 {
			require.NoError(t, tpl.Send(t.Context(), orders, n, template.Property("n", n)))
		}
		var seen []any
		for msg, err := range tpl.Browse(t.Context(), orders, template.Selector("n > 1")) {
			require.NoError(t, err)
			seen = append(seen, property(msg, "n"))
		}
		assert.Equal(t, []any{int64(2), int64(3)}, seen)
		assert.Equal(t, 2, receive[int](t, tpl, template.Selector("n = 2")))
		assert.Equal(t, []string{"0", "1", "3"}, bubble.Texts(t, b, orders))
	})
}

func TestMiddlewareWrapsEveryOperation(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var log []string
		stamp := func(next template.Handler) template.Handler {
			return func(ctx context.Context, call *template.Call) error {
				for _, msg := range call.Messages {
					assert.NoError(t, msg.SetProperty("traceparent", "t"))
				}
				return next(ctx, call)
			}
		}
		record := func(next template.Handler) template.Handler {
			return func(ctx context.Context, call *template.Call) error {
				err := next(ctx, call)
				for _, msg := range call.Messages {
					assert.Equal(t, "t", property(msg, "traceparent"))
				}
				log = append(log, fmt.Sprint(call.Op, len(call.Messages), call.Done != nil, call.Received != nil))
				return err
			}
		}
		ctx, tpl, own := t.Context(), template.New(conn, template.Use(record, stamp)), jms.NewTextMessage("own")
		respond(t, b, correlationID)

		require.NoError(t, tpl.Send(ctx, orders, own))
		require.NoError(t, tpl.SendAsync(ctx, orders, "async", nil))
		require.NoError(t, template.SendBatch(ctx, tpl, orders, []int{1, 2}))
		_, err := template.Request[string](ctx, tpl, questions, "q")
		require.NoError(t, err)
		assert.Equal(t, "t", property(receive[*jms.Message](t, tpl), "traceparent"))
		require.NoError(t, tpl.SendVia(ctx, func(_ context.Context, dest jms.Destination, _ *jms.Message) error {
			log = append(log, dest.Name())
			return nil
		}, jms.Queue("stored"), "x"))

		assert.Equal(t, []string{
			"0 1 false false", "1 1 true false", "2 2 false false", "3 1 false true", "4 0 false true", "stored", "0 1 false false",
		}, log)
		assert.Nil(t, property(own, "traceparent"))
		assert.Empty(t, bubble.Texts(t, b, jms.Queue("stored")))
	})
}

func TestFlushReportsAFailureThatHadNoCallback(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		pass := func(next template.Handler) template.Handler { return next }
		for _, tpl := range []*template.Template{template.New(conn), template.New(conn, template.Use(pass))} {
			b.RefuseNextSend(orders, "no room")
			require.NoError(t, tpl.SendAsync(t.Context(), orders, "x", nil))
			assert.ErrorIs(t, tpl.Flush(t.Context()), jms.ErrRefused)
			assert.NoError(t, tpl.Flush(t.Context()))
		}
	})
}

func TestABadDefaultFailsABrowse(t *testing.T) {
	var errs []error
	for _, err := range template.New(nil, template.Priority(10)).Browse(t.Context(), jms.Queue("q")) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	assert.ErrorContains(t, errs[0], "priority")
}

func TestOneSendsOptionsAndBodyReachNoOther(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		tpl, ctx := template.New(conn), t.Context()
		for range 20 {
			require.NoError(t, tpl.Send(ctx, orders, map[string]any{"old": true}, template.Property("region", "eu"), template.Priority(9),
				template.TTL(time.Hour), template.NonPersistent(), template.ReplyTo(orders), template.CorrelationID("c"), template.Group("g")))
			require.NoError(t, tpl.Send(ctx, orders, map[string]any{"new": true}))
			msgs, err := b.Take(ctx, orders, 2)
			require.NoError(t, err)
			got, err := msgs[1].Envelope()
			require.NoError(t, err)
			assert.Empty(t, got.Properties)
			assert.Equal(t, jms.Envelope{
				ID: got.ID, Sequence: got.Sequence, Timestamp: got.Timestamp, Properties: got.Properties,
				Destination: orders, Persistent: true, Priority: jms.DefaultPriority,
				Body: jms.Body{Kind: jms.MapBody, Map: map[string]any{"new": true}},
			}, got)
		}
	})
}
