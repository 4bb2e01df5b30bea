package mqtest_test

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// roomForTwo is a limit that two small messages reach.
const roomForTwo = 2000

func take(t *testing.T, b *mqtest.Broker, q wire.Destination, want ...string) {
	t.Helper()
	messages, err := b.Take(patient(t), q.JMS(), len(want))
	require.NoError(t, err)
	require.Equal(t, want, texts(t, messages))
}

func TestAFullQueueWithholdsTheAnswerAndServesTheRest(t *testing.T) {
	b, c := start(t, mqtest.WithPolicy(orders.JMS(), mqtest.Policy{MemoryLimit: roomForTwo}))
	c.fill(orders, 2)
	held := c.begin(c.message(orders, "3"))
	c.send(queue("other"), "passes")
	assert.False(t, slices.ContainsFunc(c.inbox, answers(held)))

	take(t, b, orders, "1")
	assert.Nil(t, c.await(held))
	holds(t, b, orders, "2", "3")
}

func TestAHeldSendIsOvertakenByItsCommit(t *testing.T) {
	b, c := start(t, mqtest.WithPolicy(orders.JMS(), mqtest.Policy{MemoryLimit: roomForTwo}))
	c.fill(orders, 2)
	tx := c.beginTx()
	held := c.begin(c.message(orders, "late", in(tx)))
	c.commit(tx)
	take(t, b, orders, "1", "2")
	assert.Contains(t, c.await(held).Message, "completed while waiting for space")
}

func TestLimitsThatStopTheWholeConnection(t *testing.T) {
	for name, test := range map[string]struct {
		limit     mqtest.Option
		confirmed bool
	}{
		"an unconfirmed send to a full queue": {mqtest.WithPolicy(orders.JMS(), mqtest.Policy{MemoryLimit: roomForTwo}), false},
		"any send to a full store":            {mqtest.WithStoreLimit(roomForTwo), true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, c := start(t, test.limit)
				c.fill(orders, 2)
				c.post(c.message(orders, "3", func(m *wire.Message) { m.ResponseRequired = test.confirmed }))
				c.post(c.message(queue("other"), "behind", transient))
				synctest.Wait()
				holds(t, b, queue("other"))

				take(t, b, orders, "1")
				take(t, b, queue("other"), "behind")
				holds(t, b, orders, "2", "3")
			})
		})
	}
}

func TestAStoppedConnectionEndsWithItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := start(t, mqtest.WithStoreLimit(roomForTwo))
		c.consume(queue("other"), 1)
		c.fill(orders, 2)
		c.post(c.message(orders, "3"))
		require.NoError(t, c.conn.Close())
		require.NoError(t, b.WaitConsumers(patient(t), jms.Queue("other"), 0))

		stomp, err := b.DialContext(t.Context(), "tcp", b.Addr())
		require.NoError(t, err)
		_, err = io.WriteString(stomp, "CONNECT\naccept-version:1.2\nheart-beat:0,1000\n\n\x00"+
			"SUBSCRIBE\nid:1\ndestination:/queue/other\n\n\x00SEND\ndestination:/queue/orders\npersistent:true\n\n4\x00")
		require.NoError(t, err)
		synctest.Wait()
		require.Equal(t, 1, b.Stats(jms.Queue("other")).Consumers)
		require.NoError(t, stomp.Close())
		require.NoError(t, b.WaitConsumers(patient(t), jms.Queue("other"), 0))
	})
}

func TestFailWhenFull(t *testing.T) {
	_, c := start(t, mqtest.WithPolicy(orders.JMS(), mqtest.Policy{MemoryLimit: roomForTwo, FailWhenFull: true}))
	c.fill(orders, 2)
	c.refused(c.message(orders, "3"), "ResourceAllocationException", "queue://orders")
}

func TestProducerWindow(t *testing.T) {
	_, c := start(t)
	c.do(&wire.RemoveInfo{ObjectID: c.producer()})
	c.refused(c.message(orders, "x"), "JMSException", "producer state")
	c.do(&wire.ProducerInfo{ProducerID: c.producer(), WindowSize: 4096})
	c.post(c.message(orders, "12345"))
	assert.EqualValues(t, 1024+4+5, next[*wire.ProducerAck](c, nil).Size)
}

func TestSlowAndRetroactiveSubscribers(t *testing.T) {
	_, c := start(t, mqtest.WithPolicy(jms.Topic("news"), mqtest.Policy{PendingLimit: 2, Retain: 1}))
	slow := c.consume(topic("news"), 1)
	c.fill(topic("news"), 5)
	for _, want := range []string{"1", "4", "5"} {
		c.do(slow.ack(wire.AckStandard, slow.expect(want)...))
	}
	c.consume(topic("news"), 9).expect()
	c.consume(topic("news"), 9, func(i *wire.ConsumerInfo) { i.Retroactive = true }).expect("5")
}

func TestARetainedMessage(t *testing.T) {
	_, c := start(t)
	news, retain := topic("news"), with(map[string]any{"ActiveMQ.Retain": "true"})
	retroactive := func(i *wire.ConsumerInfo) { i.Retroactive = true }
	live := c.consume(news, 9)
	c.send(news, "kept", retain)
	c.send(news, "passing")
	assert.Empty(t, propertiesOf(live.expect("kept", "passing")[0]))
	assert.Equal(t, map[string]any{"ActiveMQ.Retained": true}, propertiesOf(c.consume(news, 9, retroactive).expect("kept")[0]))

	c.send(news, "", retain, func(m *wire.Message) { m.Content = nil })
	c.consume(news, 9, retroactive).expect()
}
