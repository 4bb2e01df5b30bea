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
	wire "github.com/gojms/gojms/internal/openwire"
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

func TestALostAnswer(t *testing.T) {
	for effect, want := range map[mqtest.Effect][]string{mqtest.Applied: {"committed", "sent"}, mqtest.NotApplied: nil} {
		b, c := start(t)
		struck := b.DropNextCommit(effect)
		tx := c.beginTx()
		c.send(orders, "committed", in(tx))
		commit := c.begin(c.step(tx, wire.TxCommitOnePhase))
		c.awaitClose()
		<-struck
		for _, cmd := range c.inbox {
			assert.False(t, answers(commit)(cmd))
		}

		struck, c = b.DropNextSend(jms.Queue("orders.>"), effect), connect(t, b)
		c.send(queue("other"), "spared")
		c.begin(c.message(orders, "sent"))
		c.awaitClose()
		<-struck
		holds(t, b, orders, want...)
	}
}

func TestCutLinksGivesMessagesBack(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 1)
	c.consume(orders, 1).expect("1")
	c.send(orders, "uncommitted", in(c.beginTx()))
	b.CutLinks()
	c.awaitClose()
	assert.Equal(t, []int32{1}, counters(connect(t, b).consume(orders, 9).expect("1")))
}

func TestAStalledLinkResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := start(t)
		resume := b.StallLinks()
		stalled := c.begin(c.message(orders, "stalled"))
		time.Sleep(time.Hour)
		connect(t, b).send(orders, "on a new link")
		resume()
		assert.Nil(t, c.await(stalled))
		holds(t, b, orders, "on a new link", "stalled")
	})
}

func TestTheClientLeavesAStalledLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mqtest.Start(t, mqtest.WithPipes())
		conn := open(t, b.URL()+"?wireFormat.maxInactivityDuration=1000", gojms.WithDialer(b))
		sendText(t, conn, "before")
		b.StallLinks()
		sendText(t, conn, "after")
		holds(t, b, orders, "before", "after")
	})
}

func TestPair(t *testing.T) {
	run := func(t *testing.T, p *mqtest.Pair, opts ...gojms.Option) {
		conn := open(t, p.URL(), opts...)
		for i, text := range []string{"1", "2", "3"} {
			assert.Equal(t, p.URLs()[i%2], p.Broker.URL())
			sendText(t, conn, text)
			_, err := gojms.Connect(t.Context(), p.URLs()[1-i%2], append(opts, quiet)...)
			assert.ErrorContains(t, err, "refused")
			require.NoError(t, p.KillMaster(t.Context()))
		}
		holds(t, p.Broker, orders, "1", "2", "3")
	}
	t.Run("sockets", func(t *testing.T) { run(t, mqtest.StartPair(t)) })
	t.Run("pipes", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p := mqtest.StartPair(t, mqtest.WithPipes())
			run(t, p, gojms.WithDialer(p))
		})
	})
}

func TestUpdateCluster(t *testing.T) {
	b, c := start(t)
	next[*wire.ConnectionControl](c, nil)
	b.UpdateCluster([]string{"tcp://a:1", "tcp://b:2"}, true)
	assert.True(t, next[*wire.ConnectionControl](c, nil).RebalanceConnection)
	assert.Equal(t, "tcp://a:1,tcp://b:2", next[*wire.ConnectionControl](connect(t, b), nil).ConnectedBrokers)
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
