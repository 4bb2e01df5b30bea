package stompfront_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/stomp/stomptest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestFramesAreClassics(t *testing.T) {
	b := mqtest.Start(t, mqtest.WithPolicy(jms.Queue("individual.>"), mqtest.Policy{DeadLetterPrefix: "DLQ."}))
	stomptest.Frames(t, b.Addr())
}

const login = "CONNECT\naccept-version:1.2\n\n\x00"

func TestBadClientsCostOnlyTheirConnection(t *testing.T) {
	b := mqtest.Start(t, mqtest.WithMaxFrameSize(1<<20))
	r := stomptest.NewRig(t, "stomp://"+b.Addr(), b.URL())
	_, k := r.Consumer(jms.AutoAck, r.Queue, jms.ConsumerConfig{})
	topic := jms.Topic("flood")
	for name, input := range map[string]string{
		"garbled":   "S\xff\x00\x01\n:\n\n\x00",
		"oversized": "SEND\ndestination:q\n\n" + strings.Repeat("x", 2<<20),
		"half sent": "SEND\ndestination:q\ncontent-length:500000\n\nhalf",
		"nested":    "SEND\ndestination:deep\ntransformation:jms-map-xml\n\n" + strings.Repeat("<map><entry>", 50000) + "\x00",
		"not read":  "SUBSCRIBE\nid:1\ndestination:/topic/flood\n\n\x00",
	} {
		conn, err := new(net.Dialer).DialContext(r.Ctx, "tcp", b.Addr())
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		_, _ = io.WriteString(conn, login+input) // the broker may hang up first
		if name == "not read" {
			require.NoError(t, b.WaitConsumers(r.Ctx, topic, 1))
			for range 40 {
				require.NoError(t, r.OpenWire.Send(r.Ctx, topic, jms.NewBytesMessage(make([]byte, 512<<10))))
			}
		}
		require.NoError(t, r.Stomp.Send(r.Ctx, r.Queue, jms.NewTextMessage(name)))
		assert.Equal(t, name, r.Text(r.Next(k)))
	}
	assert.Zero(t, b.Depth(jms.Queue("q")))
}

// FuzzFrames checks that whatever a client sends, the broker lives and lets go of the connection.
func FuzzFrames(f *testing.F) {
	frames := func(frames ...string) string {
		return strings.ReplaceAll(strings.Join(frames, "\n\n\x00")+"\n\n\x00", " ", "\n")
	}
	for _, mode := range []string{"client", "client-individual"} {
		f.Add(frames("CONNECT accept-version:1.1 client-id:c", fmt.Sprintf("SUBSCRIBE id:1 destination:/queue/a ack:%s receipt:1", mode),
			"BEGIN transaction:t", "SEND destination:/queue/a,/temp-topic/b transaction:t JMSPriority:9 reply-to:/temp-queue/r",
			"COMMIT transaction:t", "ACK subscription:1 message-id:ID:a:1:1:1", "UNSUBSCRIBE id:1", "DISCONNECT"))
	}
	f.Add(frames("CONNECT", "SUBSCRIBE destination:/topic/> transformation:jms-json", "SEND destination:topic://a transformation:jms-map-json"))
	f.Fuzz(func(t *testing.T, input string) {
		synctest.Test(t, func(t *testing.T) {
			b := mqtest.Start(t, mqtest.WithPipes())
			conn, err := b.DialContext(t.Context(), "tcp", b.Addr())
			require.NoError(t, err)
			go io.Copy(io.Discard, conn) //nolint:errcheck // it ends with the connection
			_, _ = io.WriteString(conn, input)
			synctest.Wait()
			conn.Close()
			time.Sleep(time.Minute)
			assert.Empty(t, b.Snapshot().Connections)
		})
	})
}
