package mqtest_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func frameOf(tb testing.TB, cmd wire.Command) []byte {
	tb.Helper()
	encoder := wire.Encoder{Limits: wire.Limits{MaxNesting: 1e5}}
	frame, err := encoder.Append(nil, cmd)
	require.NoError(tb, err)
	return frame
}

// nested wraps a message's subject in so many levels of objects.
func nested(depth int) edit {
	return func(m *wire.Message) {
		for range depth {
			m.DataStructure = &wire.DataResponse{Data: m.DataStructure}
		}
	}
}

// withBystander runs an offender beside a consumer of orders and of all advisories, which must come to no harm.
func withBystander(t *testing.T, offend func(t *testing.T, b *mqtest.Broker)) {
	t.Helper()
	b, c := start(t, mqtest.WithDataDir(t.TempDir()))
	c.consume(topic("ActiveMQ.Advisory.>"), 1000)
	con := c.consume(orders, 9)
	offend(t, b)
	c.send(orders, "unharmed")
	con.expect("unharmed")
}

func TestABadFrameCostsOnlyItsConnection(t *testing.T) {
	for name, frame := range map[string]func(c *client) []byte{
		"unknown type":    func(*client) []byte { return []byte{0, 0, 0, 2, 99, 0} },
		"negative length": func(*client) []byte { return []byte{0xff, 0, 0, 0, 28} },
		"oversized":       func(*client) []byte { return append(binary.BigEndian.AppendUint32(nil, 100<<20+1), 28) },
		"deeply nested":   func(c *client) []byte { return frameOf(c.tb, c.message(orders, "deep", nested(10_000))) },
		"garbled": func(c *client) []byte {
			frame := frameOf(c.tb, c.message(orders, "garbled"))
			copy(frame[10:], bytes.Repeat([]byte{0xff}, 40))
			return frame
		},
	} {
		t.Run(name, func(t *testing.T) {
			withBystander(t, func(t *testing.T, b *mqtest.Broker) {
				c := connect(t, b)
				_, _ = c.conn.Write(frame(c)) // the broker may close before the end
				c.awaitClose()
			})
		})
	}
}

func TestWhatCannotBePassedOnIsRefused(t *testing.T) {
	// A raw NUL is read from one byte and written as two, so this string no longer fits its field.
	const mark = "~"
	swelling := strings.Repeat(mark, 40_000)
	for name, command := range map[string]func(c *client) wire.Command{
		"nested to the limit": func(c *client) wire.Command { return c.message(orders, "", nested(100)) },
		"bad properties": func(c *client) wire.Command {
			return c.message(orders, "", func(m *wire.Message) { m.Properties = []byte{0, 0, 0, 9, 1} })
		},
		"a header that swells": func(c *client) wire.Command {
			return c.message(orders, "", func(m *wire.Message) { m.CorrelationID = swelling })
		},
		"a subscription name that swells": func(c *client) wire.Command { return c.consumerInfo(topic("t"), 1, durable(swelling)) },
		"a name too long for its advisory": func(c *client) wire.Command {
			return c.consumerInfo(queue(strings.Repeat("a,", 10_000)), 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withBystander(t, func(t *testing.T, b *mqtest.Broker) {
				c := connect(t, b)
				cmd := command(c)
				*cmd.Head() = wire.Header{CommandID: 1000, ResponseRequired: true}
				_, err := c.conn.Write(bytes.Replace(frameOf(t, cmd), []byte(swelling), make([]byte, len(swelling)), 1))
				require.NoError(t, err)
				assert.NotNil(t, c.await(1000))
			})
		})
	}
	withBystander(t, func(t *testing.T, b *mqtest.Broker) {
		m := jms.NewTextMessage("")
		m.SetType("\xff")
		assert.ErrorContains(t, b.Publish(orders.JMS(), m), "UTF-8")
	})
}

func TestASilentOrHalfSentFrameTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		withBystander(t, func(t *testing.T, b *mqtest.Broker) {
			for _, sent := range []string{"", "\x00\x00", "CONNECT\naccept-ver"} {
				conn, err := b.DialContext(t.Context(), "tcp", b.Addr())
				require.NoError(t, err)
				_, err = io.WriteString(conn, sent)
				require.NoError(t, err)
				require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
				_, err = io.ReadAll(conn)
				require.NoError(t, err, "%q", sent)
			}

			c := greetWith(t, b, b.Addr(), wire.WireFormat{MaxInactivityDuration: 3 * time.Second})
			require.Nil(t, c.logIn())
			_, err := c.conn.Write(frameOf(t, c.message(orders, "half"))[:50])
			require.NoError(t, err)
			next[*wire.KeepAliveInfo](c, nil)
			c.awaitClose()
		})
	})
}

func TestAClientThatNeverReads(t *testing.T) {
	t.Run("holds only its prefetch", func(t *testing.T) {
		b, c := start(t)
		connect(t, b).consume(orders, 2)
		large := strings.Repeat("x", 1<<20)
		c.send(orders, large)
		c.send(orders, large)
		c.send(orders, "small")
		c.consume(orders, 9).expect("small")
	})

	t.Run("is no longer read from", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			withBystander(t, func(t *testing.T, b *mqtest.Broker) {
				c := connect(t, b)
				question := frameOf(t, &wire.FlushCommand{ResponseRequired: true})
				require.NoError(t, c.conn.SetWriteDeadline(time.Now().Add(time.Minute)))
				_, err := c.conn.Write(bytes.Repeat(question, 200_000))
				assert.ErrorContains(t, err, "timeout")
			})
		})
	})

	t.Run("is cut when a gibibyte waits for it", func(t *testing.T) {
		withBystander(t, func(t *testing.T, b *mqtest.Broker) {
			connect(t, b).consume(topic("news"), 1)
			// The copies for a composite share their body.
			copies := jms.Topic(strings.Repeat("news,", 1024))
			require.NoError(t, b.Publish(copies, jms.NewBytesMessage(make([]byte, 1<<20))))
			require.NoError(t, b.WaitConsumers(patient(t), jms.Topic("news"), 0))
			assert.Zero(t, b.Stats(jms.Topic("news")).Bytes)
		})
	})
}

// FuzzBytes sends anything after a login, and then checks that the broker still serves.
func FuzzBytes(f *testing.F) {
	seeder := &client{tb: f, id: "ID:fuzz"}
	con := &consumer{seeder, seeder.consumerInfo(queue("q"), 1, selector("n > 1"))}
	m := seeder.message(queue("q"), "text", with(map[string]any{"n": int32(2)}))
	f.Add(bytes.Join([][]byte{frameOf(f, con.info), frameOf(f, m), frameOf(f, con.ack(wire.AckPoison, m))}, nil))
	f.Add(frameOf(f, seeder.consumerInfo(topic("t.>"), 1, durable("d"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, bystander := start(t)
		c := connect(t, b, resuming(seeder, false))
		_, _ = c.conn.Write(data) // the broker may close before the end
		require.NoError(t, c.conn.Close())
		con := bystander.consume(bystander.tempQueue(), 1)
		bystander.send(con.info.Destination, "unharmed")
		con.expect("unharmed")
	})
}
