package mqtest_test

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

var quiet = gojms.WithLogger(slog.New(slog.DiscardHandler))

// open connects the real client.
func open(t *testing.T, url string, opts ...gojms.Option) *jms.Connection {
	t.Helper()
	conn, err := gojms.Connect(patient(t), url, append(opts, quiet)...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}

func sendText(t *testing.T, conn *jms.Connection, text string) {
	t.Helper()
	require.NoError(t, conn.Send(patient(t), orders.JMS(), jms.NewTextMessage(text)))
}

func TestAnHoursDelayTakesNoRealTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mqtest.Start(t, mqtest.WithPipes())
		conn, err := gojms.Connect(t.Context(), b.URL(), gojms.WithDialer(b))
		require.NoError(t, err)
		defer conn.Close(t.Context())

		start, msg := time.Now(), jms.NewTextMessage("wake up")
		require.NoError(t, msg.SetSchedule(jms.Schedule{Delay: time.Hour}))
		require.NoError(t, conn.Send(t.Context(), jms.Queue("alarms"), msg))

		_, err = b.Take(t.Context(), jms.Queue("alarms"), 1)
		require.NoError(t, err)
		assert.Equal(t, time.Hour, time.Since(start))
	})
}

func TestBothProtocolsShareAPortWithTLSAndLogins(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // for its certificate
	issuer.Close()
	transport, _ := issuer.Client().Transport.(*http.Transport)
	trust := gojms.WithTLS(transport.TLSClientConfig)
	b := mqtest.Start(t, mqtest.WithTLS(&tls.Config{Certificates: issuer.TLS.Certificates}), mqtest.WithLogin("ann", "secret"))
	urls := []string{b.URL(), "stomp+ssl://" + b.Addr()}
	for _, url := range urls {
		sendText(t, open(t, url, trust, gojms.WithCredentials("ann", "secret")), url)
		for _, wrong := range [][2]string{{"ann", "guess"}, {"", ""}} {
			_, err := gojms.Connect(patient(t), url, trust, quiet, gojms.WithCredentials(wrong[0], wrong[1]))
			assert.ErrorIs(t, err, jms.ErrAuthentication, url)
		}
	}
	holds(t, b, orders, urls...)

	_, err := gojms.Connect(patient(t), "failover:(tcp://"+b.Addr()+")", quiet)
	assert.ErrorIs(t, err, jms.ErrIncompatible)
}

func TestRetryKnowsTheClientsOwnDeadLetters(t *testing.T) {
	for _, scheme := range []string{"tcp://", "stomp://"} {
		b := mqtest.Start(t)
		conn, sent := open(t, scheme+b.Addr()), jms.NewTextMessage("again")
		sent.SetPersistent(false) // so the client makes the dead letter itself
		require.NoError(t, conn.Send(patient(t), orders.JMS(), sent))
		session, err := conn.NewSession(jms.AutoAck)
		require.NoError(t, err)
		consumer, err := session.NewConsumer(patient(t), orders.JMS(), jms.ConsumerConfig{})
		require.NoError(t, err)
		require.NoError(t, consumer.Process(patient(t), func([]*jms.Message, *jms.Tx) error { return jms.Permanent(assert.AnError) }))
		require.NoError(t, b.WaitDepth(patient(t), orders.JMS(), 0))

		id := b.DeadLetters()[0].ID()
		n, err := b.Retry(jms.DefaultDeadLetterQueue(), id)
		require.NoError(t, err)
		require.Equal(t, 1, n, scheme)
		got, err := consumer.Receive(patient(t))
		require.NoError(t, err)
		properties, _ := got.Properties()
		assert.Empty(t, properties, scheme)
		assert.Equal(t, []string{"again"}, texts(t, []*jms.Message{got}))
		assert.Equal(t, id, got.ID())
	}
}

func TestWaitsSayWhatTheyLack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := start(t)
		watcher := b.Watch(jms.Queue("*"))
		defer watcher.Close()
		c.fill(orders, 2)

		_, err := b.Take(patient(t), orders.JMS(), 3)
		assert.EqualError(t, err, "mqtest: wait for 3 messages on queue://orders, which has 2: context deadline exceeded")
		_, err = watcher.Next(patient(t), 3)
		assert.ErrorContains(t, err, "which has 2")
		assert.ErrorIs(t, b.WaitInFlight(patient(t), orders.JMS(), 1), context.DeadlineExceeded)
		_, err = b.Take(t.Context(), jms.Topic("news"), 1)
		assert.ErrorContains(t, err, "not a queue")

		seen, err := watcher.Next(t.Context(), 2)
		require.NoError(t, err)
		assert.Equal(t, []string{"1", "2"}, texts(t, seen))
		take(t, b, orders, "1", "2")
	})
}

func TestPublishKeepsEveryPartOfAMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mqtest.Start(t, mqtest.WithPipes())
		want := jms.Envelope{
			ID: "ID:mine", Sequence: 1, Destination: orders.JMS(), ReplyTo: jms.Topic("answers"), CorrelationID: "c", Type: "t",
			GroupID: "g", GroupSequence: 2, Persistent: true, Priority: 7, Timestamp: time.UnixMilli(time.Now().UnixMilli()),
			Properties: map[string]any{"n": int16(1)}, Body: jms.Body{Kind: jms.BytesBody, Bytes: []byte{1, 2}},
		}
		m := jms.NewMessage(want)
		require.NoError(t, m.SetTTL(time.Minute))
		require.NoError(t, b.Publish(orders.JMS(), m))
		want.Expiration = want.Timestamp.Add(time.Minute)
		got, err := b.Peek(orders.JMS(), 1)[0].Envelope()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	busy := mqtest.Start(t)
	for want, option := range map[string]mqtest.Option{
		"cannot be negative": mqtest.WithStoreLimit(-1),
		"no certificate":     mqtest.WithTLS(&tls.Config{}),
		"needs a pattern":    mqtest.WithPolicy(jms.Destination{}, mqtest.Policy{}),
		"sets both":          mqtest.WithPolicy(jms.Queue(">"), mqtest.Policy{DeadLetterQueue: "a", DeadLetterPrefix: "b"}),
		busy.Addr():          mqtest.WithListen(busy.Addr()),
	} {
		_, err := mqtest.New(t.Context(), option)
		assert.ErrorContains(t, err, want)
	}
}

func TestMaxFrameSize(t *testing.T) {
	b, c := start(t, mqtest.WithMaxFrameSize(1000))
	c.send(orders, "small")
	c.post(c.message(orders, strings.Repeat("x", 1000)))
	c.awaitClose()
	holds(t, b, orders, "small")
}
