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

var deadLetters = queue("ActiveMQ.DLQ")

func TestRollbackResendsNothing(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 2)
	con := c.consume(orders, 9)
	m := con.expect("1", "2")

	tx := c.beginTx()
	con.ackIn(tx, wire.AckStandard, m...)
	c.send(queue("out"), "undone", in(tx))
	c.rollback(tx)
	con.expect()
	holds(t, b, queue("orders,out"), "1", "2")
	c.refused(c.step(tx, wire.TxCommitOnePhase), "JMSException", "has not been started")

	tx = c.beginTx()
	con.ackIn(tx, wire.AckIndividual, m[0])
	c.send(queue("out"), "done", in(tx))
	con.close(wire.NoneDelivered)
	c.consume(orders, 9).expect("2") // the other waits for its transaction
	c.commit(tx)
	holds(t, b, queue("orders,out"), "2", "done")
}

func TestWindowInATransaction(t *testing.T) {
	_, c := start(t)
	c.fill(orders, 5)
	con := c.consume(orders, 2)
	m := con.expect("1", "2")
	tx := c.beginTx()
	con.ackIn(tx, wire.AckStandard, m[0])
	con.expect()
	con.ackIn(tx, wire.AckIndividual, m[1])
	con.expect("3")
	c.commit(tx)
	con.expect("4")
}

func TestAFailureThatNobodyAwaitsFailsTheCommit(t *testing.T) {
	b, c := start(t)
	b.RefuseNextSend(queue("bad").JMS(), "not there")
	tx := c.beginTx()
	c.post(c.message(orders, "good", in(tx)))
	c.post(c.message(queue("bad"), "bad", in(tx)))
	c.refused(c.step(tx, wire.TxCommitOnePhase), "XAException", "not there")
	holds(t, b, orders)
}

func TestAnAckForAClosedConsumerIsIgnoredAndTheSendsCommit(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 1)
	con := c.consume(orders, 1)
	m := con.expect("1")
	con.close(wire.NoneDelivered)
	tx := c.beginTx()
	con.ackIn(tx, wire.AckIndividual, m...)
	c.send(queue("out"), "sent", in(tx))
	c.commit(tx)
	holds(t, b, queue("orders,out"), "1", "sent")
}

func TestPoisonWithoutAStartTakesAllEarlierMessages(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 3)
	con := c.consume(orders, 9)
	poison := con.ack(wire.AckPoison, con.expect("1", "2", "3")[1])
	poison.FirstMessageID, poison.PoisonCause = wire.MessageID{}, &wire.Throwable{Class: "Bad", Message: "order"}
	poison.TransactionID = c.beginTx()
	c.refused(poison, "JMSException", "cannot be transacted")
	poison.TransactionID = wire.TransactionID{}
	c.do(poison)

	letters := c.consume(deadLetters, 9).expect("1", "2")
	assert.Equal(t, orders, letters[0].OriginalDestination)
	assert.Equal(t, map[string]any{"dlqDeliveryFailureCause": "Bad: order", "originalExpiration": int64(0)}, propertiesOf(letters[0]))
	holds(t, b, orders, "3")
}

func TestDeadLetterPolicies(t *testing.T) {
	for name, test := range map[string]struct {
		policy mqtest.Policy
		queue  string
		want   []string
	}{
		"default":         {mqtest.Policy{}, "ActiveMQ.DLQ", []string{"poison", "expired"}},
		"named":           {mqtest.Policy{DeadLetterQueue: "dead"}, "dead", []string{"poison", "expired"}},
		"prefix":          {mqtest.Policy{DeadLetterPrefix: "DLQ."}, "DLQ.orders", []string{"poison", "expired"}},
		"non-persistent":  {mqtest.Policy{DeadLetterNonPersistent: true}, "ActiveMQ.DLQ", []string{"poison", "transient", "expired"}},
		"discard expired": {mqtest.Policy{DiscardExpired: true}, "ActiveMQ.DLQ", []string{"poison"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, c := start(t, mqtest.WithPolicy(jms.Queue(">"), test.policy))
				c.send(orders, "poison")
				c.send(orders, "transient", transient)
				con := c.consume(orders, 2)
				c.do(con.ack(wire.AckPoison, con.expect("poison", "transient")...))
				con.close(wire.NoneDelivered)
				c.send(orders, "expired", ttl(time.Hour))
				time.Sleep(time.Hour + time.Second)

				holds(t, b, queue(test.queue), test.want...)
				assert.Equal(t, test.want, texts(t, b.DeadLetters()))
				assert.Equal(t, mqtest.Stats{Destination: orders.JMS(), Enqueued: 3, Dequeued: 3, Expired: 1}, b.Stats(orders.JMS()))
			})
		})
	}
}

func TestARetriedDeadLetterCanDieAgain(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 2)
	con := c.consume(orders, 9)
	first := con.expect("1", "2")
	c.do(con.ack(wire.AckPoison, first...))
	require.NoError(t, b.Publish(deadLetters.JMS(), jms.NewTextMessage("from nowhere"),
		jms.NewMessage(jms.Envelope{OriginalDestination: jms.Topic("unheard"), Body: jms.Body{Kind: jms.TextBody, Text: "for nobody"}})))

	n, err := b.Retry(deadLetters.JMS(), first[1].MessageID.String())
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	again := con.expect("2")
	stamp := again[0].MessageID.String() + "," + first[1].MessageID.String()
	assert.Equal(t, map[string]any{"gojmsId": stamp}, propertiesOf(again[0]))
	c.do(con.ack(wire.AckPoison, again...))

	n, err = b.Retry(deadLetters.JMS())
	require.NoError(t, err)
	assert.Equal(t, 2, n)
	con.expect("1", "2")
	holds(t, b, deadLetters, "from nowhere", "for nobody")
}
