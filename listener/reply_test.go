package listener_test

import (
	"context"
	"errors"
	"strings"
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

func shout(_ context.Context, text string) (string, error) { return strings.ToUpper(text), nil }

func TestAReplyFindsItsDestinationAndCorrelation(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		ctx, tpl, c := t.Context(), template.New(conn), listener.New(conn)
		chosen, homeless := jms.Queue("chosen"), jms.Queue("homeless")
		listener.HandleRequest(c, in, shout, listener.ReplyTo(out), listener.Template(template.New(conn, template.Priority(8))))
		listener.HandleRequest(c, homeless, shout)
		start(t, c)
		withID := jms.NewTextMessage("b")
		withID.SetID("ID:b")
		require.NoError(t, errors.Join(
			tpl.Send(ctx, in, "a", template.ReplyTo(chosen), template.CorrelationID("mine")),
			tpl.Send(ctx, in, withID),
			tpl.Send(ctx, homeless, "c")))

		require.Equal(t, []string{"A"}, bubble.Texts(t, b, chosen))
		require.Equal(t, []string{"B"}, bubble.Texts(t, b, out))
		assert.Equal(t, []string{"c"}, bubble.Texts(t, b, dlq))
		assert.Equal(t, "mine", b.Peek(chosen, 1)[0].CorrelationID())
		reply := b.Peek(out, 1)[0]
		assert.Equal(t, []any{"ID:b", 8, true}, []any{reply.CorrelationID(), reply.Priority(), reply.Persistent()})
	})
}

func TestARequestIsNotAcknowledgedWithoutItsReply(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn)
		listener.HandleRequest(c, in, shout, listener.ReplyTo(out))
		b.RefuseNextSend(out, "not now")
		bubble.Publish(t, b, in, "a")
		start(t, c)
		assert.Empty(t, bubble.Texts(t, b, out))
		assert.Equal(t, 1, b.Stats(in).InFlight)
		time.Sleep(time.Second)
		assert.Equal(t, []string{"A"}, bubble.Texts(t, b, out))
	})
}

func TestARequesterThatHasGoneHarmsNothing(t *testing.T) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} {
		bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
			gone := bubble.Connect(t, b)
			_, err := template.Request[string](within(t, time.Second), template.New(gone), in, "lost")
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.NoError(t, gone.Close(t.Context()))

			c, tpl := listener.New(conn, listener.AckMode(mode)), template.New(conn)
			l := listener.HandleRequest(c, in, func(ctx context.Context, text string) (string, error) {
				return text, tpl.Send(ctx, out, text)
			})
			start(t, c)
			reply, err := template.Request[string](within(t, time.Millisecond), tpl, in, "next")
			require.NoError(t, err)
			assert.Equal(t, "next", reply)
			assert.Equal(t, []string{"lost", "next"}, bubble.Texts(t, b, out))
			assert.Zero(t, l.Stats().Failed)
		})
	}
}

func TestARolledBackHandlerSendsNoReply(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.Transacted())
		listener.HandleRequest(c, in, func(ctx context.Context, _ string) (int, error) {
			attempt := listener.Message(ctx).Attempt()
			if attempt == 1 {
				conn.Tx(ctx).SetRollbackOnly(errBoom)
			}
			return attempt, nil
		})
		start(t, c)
		attempt, err := template.Request[int](t.Context(), template.New(conn), in, "which?")
		require.NoError(t, err)
		assert.Equal(t, 2, attempt)
	})
}

func TestANilMessageIsNoReply(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.ReplyTo(out))
		l := listener.HandleRequest(c, in, func(context.Context, string) (*jms.Message, error) { return nil, nil })
		bubble.Publish(t, b, in, "a")
		start(t, c)
		synctest.Wait()
		assert.EqualValues(t, 1, l.Stats().Consumed)
		assert.Zero(t, b.Depth(out))
	})
}

func TestANilInterfaceIsNoReply(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.ReplyTo(out))
		listener.HandleRequest(c, in, func(context.Context, string) (reply any, _ error) { return reply, nil })
		start(t, c)
		bubble.Publish(t, b, in, "a")
		assert.Empty(t, bubble.Texts(t, b, in))
		assert.Empty(t, bubble.Texts(t, b, out))
		assert.Empty(t, b.DeadLetters())
	})
}

func TestEachRequestOfABatchIsAnswered(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn, listener.ReplyTo(out), listener.Batch(2, time.Hour))
		listener.HandleBatch(c, in, listener.Replying(func(_ context.Context, qs []string) (string, error) { return qs[0], nil }))
		start(t, c)
		bubble.Publish(t, b, in, "a", "b")
		assert.Equal(t, []string{"a", "b"}, bubble.Texts(t, b, out))
	})
}
