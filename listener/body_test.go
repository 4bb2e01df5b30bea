package listener_test

import (
	"bytes"
	"context"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func textOf(t *testing.T, msg *jms.Message) string {
	t.Helper()
	text, err := template.Decode[string](nil, msg)
	assert.NoError(t, err)
	return text
}

func TestWhatAHandlerDoesToItsBytesReachesNoRetryOrDeadLetter(t *testing.T) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} {
		bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
			var seen, reported record[string]
			c := listener.New(conn, listener.AckMode(mode), twice, listener.DeadLetter(out),
				listener.OnError(func(_ context.Context, msg *jms.Message, _ error) { reported.add(textOf(t, msg)) }))
			listener.Handle(c, in, func(_ context.Context, body []byte) error {
				seen.add(string(body))
				clear(body)
				return errBoom
			})
			start(t, c)
			require.NoError(t, b.Publish(in, jms.NewBytesMessage([]byte("intact"))))
			letters, err := b.Take(t.Context(), out, 1)
			require.NoError(t, err)
			assert.Equal(t, "intact", textOf(t, letters[0]))
			assert.Equal(t, []string{"intact", "intact"}, seen.all())
			assert.Equal(t, []string{"intact", "intact"}, reported.all())
		})
	}
}

func TestARefusedCommitBringsTheBytesBackAsTheyCame(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var seen record[string]
		c := listener.New(conn, listener.Transacted(), twice, listener.OnError(func(context.Context, *jms.Message, error) {}))
		listener.Handle(c, in, func(ctx context.Context, body []byte) error {
			seen.add(string(body))
			clear(body)
			return template.New(conn).Send(ctx, out, "done")
		})
		start(t, c)
		b.RefuseNextSend(out, "not now")
		require.NoError(t, b.Publish(in, jms.NewBytesMessage([]byte("intact"))))
		require.NoError(t, b.WaitDepth(t.Context(), out, 1))
		assert.Equal(t, []string{"intact", "intact"}, seen.all())
	})
}

func TestAHandlerMayKeepBothItsBytesAndItsMessage(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		const n = 50
		var bodies [][]byte
		kept := map[int]*jms.Message{}
		c := listener.New(conn)
		listener.Handle(c, in, func(ctx context.Context, body []byte) error {
			if body[0] = 'M'; len(bodies)%2 == 0 {
				kept[len(bodies)] = listener.Message(ctx)
			}
			bodies = append(bodies, body)
			return nil
		})
		start(t, c)
		for i := range n {
			require.NoError(t, b.Publish(in, jms.NewBytesMessage([]byte("m"+strconv.Itoa(i)))))
		}
		require.NoError(t, b.WaitDepth(t.Context(), in, 0))
		synctest.Wait()
		require.Len(t, bodies, n)
		for i, body := range bodies {
			assert.Equal(t, "M"+strconv.Itoa(i), string(body))
		}
		for i, msg := range kept {
			assert.Equal(t, "m"+strconv.Itoa(i), textOf(t, msg))
		}
	})
}

// shouting reads a text in upper case.
type shouting struct{ template.JSON }

type loud string

func (shouting) FromMessage(msg *jms.Message, target any) error {
	body, err := template.Decode[[]byte](nil, msg)
	*target.(*loud) = loud(bytes.ToUpper(body))
	return err
}

func TestAListenerHasItsOwnConverter(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		var seen record[loud]
		c := listener.New(conn)
		listener.Handle(c, in, seen.handle, listener.Converter(shouting{}))
		start(t, c)
		require.NoError(t, b.Publish(in, jms.NewTextMessage("hello")))
		assert.Equal(t, []loud{"HELLO"}, seen.all())
	})
}

func TestAForwardedMessageKeepsTheBytesThatItCameWith(t *testing.T) {
	for _, options := range []string{"", "?jms.useCompression=true"} {
		bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
			sender, err := gojms.Connect(t.Context(), b.URL()+options, gojms.WithDialer(b))
			require.NoError(t, err)
			defer sender.Close(t.Context())
			c := listener.New(conn)
			listener.Handle(c, in, func(ctx context.Context, body []byte) error {
				clear(body)
				return template.New(conn).Send(ctx, out, listener.Message(ctx), template.Priority(9))
			})
			start(t, c)
			require.NoError(t, template.New(sender).Send(t.Context(), in, []byte("intact")))
			forwarded, err := b.Take(t.Context(), out, 1)
			require.NoError(t, err)
			assert.Equal(t, "intact", textOf(t, forwarded[0]))
		})
	}
}
