package mqtest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestConsumersTakeTurns(t *testing.T) {
	_, c := start(t)
	first, second := c.consume(orders, 10), c.consume(orders, 10)
	c.fill(orders, 4)
	first.expect("1", "3")
	second.expect("2", "4")
}

func TestPrefetchWindow(t *testing.T) {
	_, c := start(t)
	c.fill(orders, 9)
	con := c.consume(orders, 2)
	held := con.expect("1", "2")

	c.do(con.ack(wire.AckStandard, held[0]))
	con.expect("3")
	c.do(con.ack(wire.AckDelivered, held[1]))
	con.expect("4")
	c.do(con.ack(wire.AckStandard, held[1]))
	con.expect() // its slot was freed already

	c.do(&wire.ConsumerControl{Destination: orders, ConsumerID: con.info.ConsumerID, Prefetch: 4})
	con.expect("5", "6")
}

func TestRangeAcknowledgement(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 6)
	con := c.consume(orders, 10)
	m := con.expect("1", "2", "3", "4", "5", "6")

	c.do(con.ack(wire.AckIndividual, m[2]))
	c.do(con.ack(wire.AckIndividual, m[2])) // an unknown id is no error
	c.refused(con.ack(wire.AckStandard, m[1], m[2], m[3]), "JMSException", "Expected message count (3)")
	c.refused(con.ack(wire.AckStandard, m[2], m[3]), "JMSException", "start of ack")
	c.refused(con.ack(wire.AckStandard, m[1], m[2]), "JMSException", "end of ack")
	c.refused(con.ack(wire.AckDelivered, m[2]), "JMSException", "Could not correlate")
	c.do(con.ack(wire.AckRedelivered, m[0], m[1]))
	c.do(con.ack(wire.AckStandard, m[1], m[3]))

	fromHead := con.ack(wire.AckStandard, m[0], m[4])
	fromHead.FirstMessageID = wire.MessageID{}
	c.do(fromHead)
	holds(t, b, orders, "6")
}

func TestClosingCountsRedeliveries(t *testing.T) {
	for name, test := range map[string]struct {
		last func([]*wire.Message) int64
		want []int32
	}{
		"up to the last seen": {func(m []*wire.Message) int64 { return m[2].MessageID.BrokerSequenceID }, []int32{1, 1, 0}},
		"a settled one":       {func(m []*wire.Message) int64 { return m[1].MessageID.BrokerSequenceID }, []int32{0, 0, 0}},
		"none":                {func([]*wire.Message) int64 { return wire.NoneDelivered }, []int32{0, 0, 0}},
		"unknown":             {func([]*wire.Message) int64 { return wire.UnknownDelivered }, []int32{1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			_, c := start(t)
			c.fill(orders, 4)
			con := c.consume(orders, 10)
			m := con.expect("1", "2", "3", "4")
			c.do(con.ack(wire.AckIndividual, m[1]))
			con.close(test.last(m))
			assert.Equal(t, test.want, counters(c.consume(orders, 10).expect("1", "3", "4")))
		})
	}
}

func TestLostConsumerHandsOverInOrder(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 4)
	lost := connect(t, b).consume(orders, 2)
	lost.expect("1", "2")
	heir := c.consume(orders, 1)
	held := heir.expect("3")

	require.NoError(t, lost.conn.Close())
	require.NoError(t, b.WaitConsumers(patient(t), orders.JMS(), 1))
	c.do(heir.ack(wire.AckStandard, held...))
	c.do(&wire.ConsumerControl{Destination: orders, ConsumerID: heir.info.ConsumerID, Prefetch: 9})
	assert.Equal(t, []int32{1, 1, 0}, counters(heir.expect("1", "2", "4")))
}

func TestMessagesComeBackInTheOrderThatTheyWereGivenBack(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 4)
	c.consume(orders, 3).close(wire.NoneDelivered)
	c.consume(orders, 1).close(wire.NoneDelivered)
	c.consume(orders, 9, func(i *wire.ConsumerInfo) { i.Browser = true }).expect("1", "2", "3", "4", "(nothing)")
	c.consume(orders, 9).expect("2", "3", "1", "4")

	require.NoError(t, b.Restart(t.Context()))
	connect(t, b).consume(orders, 9).expect("1", "2", "3", "4")
}

func TestPull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, c := start(t)
		con := c.consume(orders, 0)
		pull := func(timeout int64) {
			c.post(&wire.MessagePull{ConsumerID: con.info.ConsumerID, Destination: orders, Timeout: timeout})
		}
		pull(-1)
		con.expect("(nothing)")

		began := time.Now()
		pull(5000)
		assert.Nil(t, con.receive())
		assert.Equal(t, 5*time.Second, time.Since(began))

		pull(5000)
		pull(0)
		time.Sleep(time.Minute)
		c.fill(orders, 3)
		con.expect("1") // pulls do not add up
		pull(-1)
		con.expect("2")
	})
}

func TestSelectors(t *testing.T) {
	b, c := start(t)
	for i := range 500 {
		c.send(orders, "other", with(map[string]any{"n": int32(-i)}))
	}
	c.send(orders, "big", with(map[string]any{"n": int64(7)}))
	c.send(orders, "typed", func(m *wire.Message) { m.JMSType, m.Priority = "t", 8 })

	big := c.consume(orders, 10, selector("n > 5 AND JMSCorrelationID IS NULL"))
	big.expect("big")
	c.consume(orders, 10, selector("JMSType = 't' AND JMSPriority = 8 AND JMSDeliveryMode = 'PERSISTENT'")).expect("typed")
	again := c.consume(orders, 10, selector("JMSXDeliveryCount = 2 AND JMSRedelivered"))
	again.expect()
	big.close(wire.UnknownDelivered)
	again.expect("big")

	c.refused(c.consumerInfo(orders, 1, selector("n >")), "InvalidSelectorException", "n >")
	assert.Equal(t, 500, b.Stats(orders.JMS()).Pending)
}

func priority(p byte) edit { return func(m *wire.Message) { m.Priority = p } }

func TestPriorityOrderNeedsAPolicy(t *testing.T) {
	_, c := start(t, mqtest.WithPolicy(jms.Queue("urgent.>"), mqtest.Policy{Prioritized: true}))
	both := queue("orders,urgent.orders")
	c.send(both, "low", priority(1))
	c.send(both, "high", priority(9))
	c.send(both, "middle")
	c.consume(orders, 9).expect("low", "high", "middle")
	c.consume(queue("urgent.orders"), 9).expect("high", "middle", "low")
}

func TestConsumerPriorityAndExclusiveConsumers(t *testing.T) {
	_, c := start(t)
	low := c.consume(orders, 9)
	high := c.consume(orders, 2, func(i *wire.ConsumerInfo) { i.Priority = 5 })
	c.fill(orders, 3)
	high.expect("1", "2")
	low.expect("3")

	exclusive := func(i *wire.ConsumerInfo) { i.Exclusive = true }
	first, second := c.consume(orders, 1, exclusive), c.consume(orders, 9, exclusive)
	c.fill(orders, 3)
	c.do(first.ack(wire.AckStandard, first.expect("1")...))
	first.expect("2")
	second.expect()
	first.close(wire.NoneDelivered)
	second.expect("2", "3")
	low.expect()
}

func group(id string, sequence int32) edit {
	return func(m *wire.Message) { m.GroupID, m.GroupSequence = id, sequence }
}

func TestMessageGroups(t *testing.T) {
	_, c := start(t)
	slow, fast := c.consume(orders, 1), c.consume(orders, 9)
	for _, text := range []string{"a1", "b1", "a2", "a3", "b2"} {
		c.send(orders, text, group(text[:1], 0))
	}
	b := fast.expect("b1", "b2") // a's wait for their owner, and hold up nothing
	assert.True(t, b[0].GroupFirstForConsumer)
	assert.False(t, b[1].GroupFirstForConsumer)
	c.do(slow.ack(wire.AckStandard, slow.expect("a1")...))
	slow.expect("a2")

	slow.close(wire.NoneDelivered)
	assert.True(t, fast.expect("a2", "a3")[0].GroupFirstForConsumer)

	idle := c.consume(orders, 9)
	c.send(orders, "last", group("a", -1))
	c.send(orders, "afresh", group("a", 0))
	fast.expect("last")
	assert.True(t, idle.expect("afresh")[0].GroupFirstForConsumer)
}

func TestBrowsing(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 3)
	c.consume(orders, 1).expect("1")
	browser := c.consume(orders, 3, func(i *wire.ConsumerInfo) { i.Browser = true })
	seen := browser.expect("1", "2", "3") // even the end needs room
	c.do(browser.ack(wire.AckStandard, seen...))
	browser.expect("(nothing)")
	holds(t, b, orders, "1", "2", "3")

	c.consume(queue("absent"), 1, func(i *wire.ConsumerInfo) { i.Browser = true }).expect("(nothing)")
}

func TestWildcardAndCompositeQueues(t *testing.T) {
	b, c := start(t)
	c.send(queue("eu.fr"), "before")
	one, rest := c.consume(queue("eu.*"), 9), c.consume(queue("us.>"), 9)
	for _, name := range []string{"eu.de", "eu.de.berlin", "us", "us.ny.nyc"} {
		c.send(queue(name), name)
	}
	one.expect("before", "eu.de")
	rest.expect("us", "us.ny.nyc")

	subscriber := c.consume(topic("news"), 9)
	c.send(queue("a, b,topic://news"), "copy")
	assert.Equal(t, queue("a, b,topic://news"), subscriber.expect("copy")[0].OriginalDestination)
	both := c.consume(queue("a,b"), 9)
	c.do(both.ack(wire.AckStandard, both.expect("copy", "copy")...)) // the two share an id
	assert.Zero(t, b.Depth(jms.Queue("a,b")))
}

func TestTemporaryQueue(t *testing.T) {
	b, owner := start(t)
	existing := owner.tempQueue()
	other := connect(t, b)
	advisories := other.consume(topic("ActiveMQ.Advisory.TempQueue,ActiveMQ.Advisory.TempTopic"), 9,
		func(i *wire.ConsumerInfo) { i.ConsumerID.SessionID, i.NoLocal = -1, true })
	advised := func(d wire.Destination, op wire.DestinationOp) {
		info, ok := advisories.receive().DataStructure.(*wire.DestinationInfo)
		require.True(t, ok)
		assert.Equal(t, d, info.Destination)
		assert.Equal(t, op, info.Operation)
	}
	advised(existing, wire.DestinationAdd)

	temp := owner.tempQueue()
	advised(temp, wire.DestinationAdd)
	other.send(temp, "reply")
	con := owner.consume(temp, 1)
	con.expect("reply")
	remove := &wire.DestinationInfo{ConnectionID: owner.id, Destination: temp, Operation: wire.DestinationRemove}
	owner.refused(remove, "JMSException", "still has an active subscription")
	con.close(wire.NoneDelivered)
	owner.do(remove)
	advised(temp, wire.DestinationRemove)

	require.NoError(t, owner.conn.Close())
	advised(existing, wire.DestinationRemove)
	other.refused(other.message(existing, "late"), "DestinationDoesNotExistException", existing.Name)
}
