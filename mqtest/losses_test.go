package mqtest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// destroy deletes a destination, even one that has consumers.
func (c *client) destroy(d wire.Destination) {
	c.tb.Helper()
	c.do(&wire.DestinationInfo{ConnectionID: c.id, Destination: d, Operation: wire.DestinationRemove, Timeout: 1})
}

func TestACommitOutlivesTheDeletionOfItsQueue(t *testing.T) {
	inBothStores(t, func(t *testing.T, store mqtest.Option) {
		b, c := start(t, store)
		c.send(orders, "deleted")
		tx := c.beginTx()
		c.send(orders, "committed", in(tx))
		c.destroy(orders)
		c.commit(tx)
		require.NoError(t, b.Restart(t.Context()))
		holds(t, b, orders, "committed")
	})
}

func TestSubscribersOutliveTheDeletionOfTheirDestination(t *testing.T) {
	_, c := start(t)
	news := topic("news")
	worker, wild, plain := c.consume(orders, 9), c.consume(topic("*"), 9), c.consume(news, 9)
	c.consume(news, 9, durable("d")).close(0)
	for range 2 {
		c.destroy(orders)
		c.destroy(news)
		c.send(news, "news")
	}
	c.send(orders, "order")
	worker.expect("order")
	for _, con := range []*consumer{wild, plain, c.consume(news, 9, durable("d"))} {
		con.expect("news", "news")
	}
}

func TestAScheduledMessageThatCouldNeverArriveIsRefused(t *testing.T) {
	b, c := start(t)
	for _, name := range []string{",", strings.Repeat("n", 9000)} {
		c.refused(c.message(queue(name), "", with(map[string]any{"AMQ_SCHEDULED_DELAY": int64(1e6)})), "InvalidDestinationException", "name")
	}
	assert.Empty(t, b.Snapshot().Jobs)
}

func TestADeadLetterWhoseOwnQueueCannotBeNamedGoesToTheSharedOne(t *testing.T) {
	b, c := start(t, mqtest.WithPolicy(jms.Queue(">"), mqtest.Policy{DeadLetterPrefix: "DLQ."}))
	longest := queue(strings.Repeat("n", 8<<10))
	c.send(longest, "poison")
	con := c.consume(longest, 1)
	c.do(con.ack(wire.AckPoison, con.expect("poison")...))
	holds(t, b, deadLetters, "poison")
}

func TestRetryLeavesADeadLetterThatNoSubscriberSelects(t *testing.T) {
	b, c := start(t)
	news := topic("news")
	failing, other := c.consume(news, 9, durable("d")), c.consume(news, 9, selector("region = 'us'"))
	for _, region := range []string{"eu", "us"} {
		c.send(news, region, with(map[string]any{"region": region}))
	}
	c.do(failing.ack(wire.AckPoison, failing.expect("eu", "us")...))
	failing.close(0)
	c.do(&wire.RemoveSubscriptionInfo{ClientID: string(c.id), SubscriptionName: "d"})

	n, err := b.Retry(deadLetters.JMS())
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	other.expect("us", "us")
	holds(t, b, deadLetters, "eu")
}
