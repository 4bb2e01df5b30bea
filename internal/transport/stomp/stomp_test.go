package stomp_test

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms"
	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/stomp/stomptest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func url(b *mqtest.Broker) string { return "stomp://" + b.Addr() }

func connect(t *testing.T, url string, options ...gojms.Option) *jms.Connection {
	conn, err := gojms.Connect(t.Context(), url, options...)
	require.NoError(t, err)
	return conn
}

func TestTraps(t *testing.T) {
	b := mqtest.Start(t, mqtest.WithPolicy(jms.Queue("small.>"), mqtest.Policy{MemoryLimit: 1 << 20}))
	stomptest.Traps(t, url(b), b.URL())
}

func TestAnyClientCanAnswerARequest(t *testing.T) {
	b := mqtest.Start(t)
	stomptest.ForeignResponder(t, b.Addr(), b.URL())
}

func TestOversizedMessageInterruptsNobody(t *testing.T) {
	const limit = 200_000
	b := mqtest.Start(t, mqtest.WithMaxFrameSize(limit))
	stomptest.Oversized(stomptest.NewRig(t, url(b), b.URL()), limit)
}

func TestMessageOverATinyLimitIsNotSentForEver(t *testing.T) {
	b := mqtest.Start(t, mqtest.WithMaxFrameSize(2000))
	queue, huge := jms.Queue("q"), jms.NewTextMessage(strings.Repeat("x", 3000))

	confirmed := connect(t, url(b))
	defer confirmed.Close(t.Context())
	assert.ErrorIs(t, confirmed.Send(t.Context(), queue, huge), jms.ErrRefused)
	require.NoError(t, confirmed.Send(t.Context(), queue, jms.NewTextMessage("small")))

	batched := connect(t, url(b))
	defer batched.Close(t.Context())
	assert.ErrorIs(t, batched.SendBatch(t.Context(), queue, []*jms.Message{huge, huge}), jms.ErrRefused)
	assert.Equal(t, 1, b.Depth(queue))
}

func TestDelayNeedsTheScheduler(t *testing.T) {
	b := mqtest.Start(t, mqtest.WithoutScheduler())
	r := stomptest.NewRig(t, url(b), b.URL())
	msg := jms.NewTextMessage("later")
	require.NoError(t, msg.SetSchedule(jms.Schedule{Delay: time.Hour}))
	assert.ErrorIs(t, r.Stomp.Send(r.Ctx, r.Queue, msg), jms.ErrUnsupported)
}

func TestLogins(t *testing.T) {
	const password = "a:b\\c\nd"
	b := mqtest.Start(t, mqtest.WithLogin("me", password))
	require.NoError(t, connect(t, url(b), gojms.WithCredentials("me", password)).Close(t.Context()))

	_, err := gojms.Connect(t.Context(), url(b), gojms.WithCredentials("me", "hunter2"))
	require.ErrorIs(t, err, jms.ErrAuthentication)
	_, err = gojms.Connect(t.Context(), url(b), gojms.WithCredentials("me", "hunter2 "))
	require.ErrorContains(t, err, "white space at the ends of the passcode")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestHeartBeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mqtest.Start(t, mqtest.WithPipes())
		lost := make(chan error, 10)
		conn := connect(t, url(b), gojms.WithDialer(b), gojms.WithWatcher(func(e jms.Event) {
			if e.Kind == jms.EventInterrupted {
				lost <- e.Err
			}
		}))
		defer conn.Close(t.Context())
		time.Sleep(time.Hour)
		require.Empty(t, lost, "an idle link stays up")

		stalled := time.Now()
		resume := b.StallLinks()
		defer resume()
		assert.Error(t, <-lost)
		assert.Less(t, time.Since(stalled), time.Minute)
	})
}

func TestTemporaryQueueSurvivesAReconnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mqtest.Start(t, mqtest.WithPipes())
		conn := connect(t, url(b), gojms.WithDialer(b), gojms.WithClientID("me"))
		defer conn.Close(t.Context())
		temp, err := conn.TempQueue(t.Context())
		require.NoError(t, err)
		b.CutLinks()
		time.Sleep(time.Minute)
		require.NoError(t, conn.Send(t.Context(), temp, jms.NewTextMessage("reply")))
		msg, err := conn.ReceiveOne(t.Context(), temp, jms.ConsumerConfig{}, nil)
		require.NoError(t, err)
		assert.Equal(t, temp, msg.Destination())
	})
}

func TestDurableSubscriberGetsMapsAgainAfterAnUnknownObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, topic := mqtest.Start(t, mqtest.WithPipes()), jms.Topic("t")
		sender := connect(t, b.URL(), gojms.WithDialer(b))
		defer sender.Close(t.Context())
		conn := connect(t, url(b), gojms.WithDialer(b), gojms.WithClientID("me"))
		defer conn.Close(t.Context())
		s, err := conn.NewSession(jms.AutoAck)
		require.NoError(t, err)
		k, err := s.NewConsumer(t.Context(), topic, jms.ConsumerConfig{Durable: "d"})
		require.NoError(t, err)
		pass := func(msg *jms.Message) (jms.Body, error) {
			require.NoError(t, sender.Send(t.Context(), topic, msg))
			got, err := k.Receive(t.Context())
			require.NoError(t, err)
			return got.Body()
		}

		_, err = pass(jms.NewObjectMessage([]byte("unknown")))
		require.ErrorIs(t, err, jms.ErrUnsupported)
		time.Sleep(2 * time.Minute)
		body, err := pass(jms.NewMapMessage(map[string]any{"a": "b"}))
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"a": "b"}, body.Map)
	})
}

func TestResentMessageKeepsItsID(t *testing.T) {
	b := mqtest.Start(t)
	conn := connect(t, url(b))
	defer conn.Close(t.Context())
	queue := jms.Queue("q")
	b.DropNextSend(queue, mqtest.Applied)
	require.NoError(t, conn.Send(t.Context(), queue, jms.NewTextMessage("twice")))
	var ids []string
	for msg, err := range conn.Browse(t.Context(), queue, "") {
		require.NoError(t, err)
		ids = append(ids, msg.ID())
	}
	require.Len(t, ids, 2)
	assert.Equal(t, ids[0], ids[1])
}

// serve plays a server that answers CONNECT with greeting, gives every receipt, and passes on the
// bodies that it is sent. If plain is set, it hangs up at a transformation. The queue "maps" has a
// message that shows no body.
func serve(t *testing.T, greeting string, plain bool) (url string, bodies <-chan string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	sent := make(chan string, 10)
	var serving sync.WaitGroup
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	converse := func(conn net.Conn) {
		defer conn.Close()
		in := wire.NewReader(conn, wire.Limits{HeaderLine: 1000, Headers: 100, Frame: 1000})
		for f, err := in.Read(); err == nil && (!plain || f.Get("transformation") == ""); f, err = in.Read() {
			switch f.Command {
			case "CONNECT":
				fmt.Fprintf(conn, "%s\n\n\x00", greeting)
			case "SEND":
				sent <- string(f.Body)
			}
			if receipt, ok := f.Lookup("receipt"); ok {
				fmt.Fprintf(conn, "RECEIPT\nreceipt-id:%s\n\n\x00", receipt)
			}
			if f.Command == "SUBSCRIBE" && f.Get("destination") == "/queue/maps" {
				fmt.Fprintf(conn, "MESSAGE\nsubscription:%s\ndestination:/queue/maps\nmessage-id:ID:java:1:1:1\nack:1\n\n\x00\n", f.Get("id"))
			}
		}
	}
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { converse(conn) })
		}
	})
	return "stomp://" + listener.Addr().String(), sent
}

func TestBrokerWithoutXStreamServesAllButMaps(t *testing.T) {
	url, _ := serve(t, "CONNECTED\nversion:1.2\nserver:ActiveMQ/5.17.2", true)
	conn := connect(t, url)
	defer conn.Close(t.Context())
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} {
		s, err := conn.NewSession(mode)
		require.NoError(t, err)
		_, err = s.NewConsumer(t.Context(), jms.Queue("q"), jms.ConsumerConfig{})
		require.NoError(t, err)
	}
	assert.ErrorIs(t, conn.Send(t.Context(), jms.Queue("q"), jms.NewMapMessage(nil)), jms.ErrUnsupported)
	msg, err := conn.ReceiveOne(t.Context(), jms.Queue("maps"), jms.ConsumerConfig{}, nil)
	require.NoError(t, err)
	_, err = msg.Text()
	assert.ErrorIs(t, err, jms.ErrUnsupported, "a map must not pass for an empty text")
}

func TestOtherServersAreTurnedDown(t *testing.T) {
	for greeting, advice := range map[string]string{
		"CONNECTED\nversion:1.2\nserver:RabbitMQ/4.1.0": "use amqp://",
		"ERROR\nmessage:Bad CONNECT":                    "use amqp://",
		"CONNECTED\nversion:1.2\nserver:ActiveMQ-Artemis/2.45.0 ActiveMQ Artemis Messaging Engine": "use tcp://",
		"ERROR\nmessage:Security Error occurred: User name [me] or password is invalid":            "use tcp://",
		"CONNECTED\nversion:1.2\nserver:stompd/1":                                                  `calls itself "stompd/1"`,
		"CONNECTED\nserver:ActiveMQ/5.5.0":                                                         "does not speak STOMP 1.1",
	} {
		url, _ := serve(t, greeting, false)
		_, err := gojms.Connect(t.Context(), url)
		assert.ErrorIs(t, err, jms.ErrIncompatible, greeting)
		assert.ErrorContains(t, err, advice, greeting)
	}
}

func TestTextTakesTheFormThatTheReleaseReads(t *testing.T) {
	const java, standard = "\xed\xa0\xbd\xed\xb8\x80", "😀"
	for release, want := range map[string]string{
		"5.17.2": java, "5.18.5": java, "6.1.3": java, "5.18.6": standard, "5.19.0": standard, "6.1.4": standard, "6.2.0-SNAPSHOT": standard,
	} {
		url, bodies := serve(t, "CONNECTED\nversion:1.2\nserver:ActiveMQ/"+release, false)
		conn := connect(t, url)
		require.NoError(t, conn.Send(t.Context(), jms.Queue("q"), jms.NewTextMessage("😀")))
		assert.Equal(t, want, <-bodies, release)
		require.NoError(t, conn.Close(t.Context()))
	}
}
