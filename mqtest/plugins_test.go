package mqtest_test

import (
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

func scheduled(t *testing.T, text string, s jms.Schedule) *jms.Message {
	t.Helper()
	m := jms.NewTextMessage(text)
	require.NoError(t, m.SetSchedule(s))
	return m
}

func TestSchedules(t *testing.T) {
	const minute, hour = time.Minute, time.Hour
	for name, test := range map[string]struct {
		schedule jms.Schedule
		want     []time.Duration // in the first day and a half, which starts at a whole hour
	}{
		"delay":  {jms.Schedule{Delay: hour}, []time.Duration{hour}},
		"repeat": {jms.Schedule{Delay: hour, Period: minute, Repeat: 2}, []time.Duration{hour, hour + minute, hour + 2*minute}},
		"cron":   {jms.Schedule{Cron: "0 * * * *"}, hours(36)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Hour - time.Duration(time.Now().Minute())*time.Minute) // some zones are half an hour off
				b, began := mqtest.Start(t, mqtest.WithPipes()), time.Now()
				require.NoError(t, b.Publish(orders.JMS(), scheduled(t, "tick", test.schedule)))
				for _, want := range test.want {
					got, err := b.Take(t.Context(), orders.JMS(), 1)
					require.NoError(t, err)
					require.Equal(t, want, time.Since(began))
					properties, _ := got[0].Properties()
					assert.Len(t, properties, 1)
					assert.Contains(t, properties, "scheduledJobId")
				}
				time.Sleep(36*hour + minute - time.Since(began))
				holds(t, b, orders)
			})
		})
	}
}

func hours(n int) (all []time.Duration) {
	for i := range n {
		all = append(all, time.Duration(i+1)*time.Hour)
	}
	return all
}

func TestSchedulerProperties(t *testing.T) {
	b, c := start(t)
	refused := func(name string, value any, class string) {
		c.refused(c.message(orders, "x", with(map[string]any{"AMQ_SCHEDULED_PERIOD": int64(1), name: value})), class, "")
	}
	refused("AMQ_SCHEDULED_DELAY", "x", "NumberFormatException")
	refused("AMQ_SCHEDULED_DELAY", 1.0, "MessageFormatException")
	refused("AMQ_SCHEDULED_REPEAT", int64(1), "MessageFormatException")
	refused("AMQ_SCHEDULED_REPEAT", int32(1001), "MessageFormatException")
	refused("AMQ_SCHEDULED_CRON", "0 0 * * MON", "MessageFormatException")
	refused("AMQ_SCHEDULED_CRON", "0 0 31 2 *", "MessageFormatException")
	for _, spec := range []string{"60 * * * *", "0 24 * * *", "0 0 32 * *"} {
		refused("AMQ_SCHEDULED_CRON", spec, "MessageFormatException")
	}

	c.send(orders, "once is enough", with(map[string]any{"AMQ_SCHEDULED_DELAY": int64(1e9), "scheduledJobId": "old"}))
	holds(t, b, orders, "once is enough")

	b, c = start(t, mqtest.WithoutScheduler())
	c.send(orders, "at once", with(map[string]any{"AMQ_SCHEDULED_DELAY": int64(1e9)}))
	holds(t, b, orders, "at once")
}

func TestSchedulerManagement(t *testing.T) {
	b, c := start(t)
	for _, text := range []string{"a", "b", "c"} {
		c.send(orders, text, with(map[string]any{"AMQ_SCHEDULED_DELAY": "3600000"}))
	}
	replies := c.consume(c.tempQueue(), 9)
	manage := func(action string, job any) {
		c.send(topic("ActiveMQ.Scheduler.Management"), "", with(map[string]any{"AMQ_SCHEDULER_ACTION": action, "scheduledJobId": job}),
			func(m *wire.Message) { m.ReplyTo = replies.info.Destination })
	}
	manage("BROWSE", nil)
	manage("REMOVE", propertiesOf(replies.expect("a", "b", "c")[1])["scheduledJobId"])
	manage("BROWSE", nil)
	replies.expect("a", "c")
	manage("REMOVEALL", nil)
	assert.Empty(t, b.Snapshot().Jobs)
}

func TestStatisticsQuery(t *testing.T) {
	_, c := start(t)
	c.fill(orders, 3)
	con := c.consume(orders, 1)
	c.do(con.ack(wire.AckStandard, con.expect("1")...))
	replies := c.consume(c.tempQueue(), 9)
	ask := func(name string) map[string]any {
		c.send(queue("ActiveMQ.Statistics."+name), "", func(m *wire.Message) { m.ReplyTo = replies.info.Destination })
		body, err := replies.receive().Body(wire.Limits{})
		require.NoError(t, err)
		return body.Map
	}
	assert.Subset(t, ask("Destination.orders"), map[string]any{
		"destinationName": "queue://orders", "size": int64(2), "enqueueCount": int64(3), "dequeueCount": int64(1),
		"inflightCount": int64(1), "consumerCount": int64(1),
	})
	assert.Subset(t, ask("Subscription"), map[string]any{"destinationName": "orders", "prefetchSize": int32(1)})
	assert.Subset(t, ask("Broker"), map[string]any{"brokerName": "mqtest", "consumerCount": int64(2)})
}

func TestAdvisories(t *testing.T) {
	_, c := start(t)
	con := c.consume(orders, 9)
	consumers := c.consume(topic("ActiveMQ.Advisory.Consumer.Queue.orders"), 9)
	deaths := c.consume(topic("ActiveMQ.Advisory.MessageDLQd.>"), 9)
	assert.Equal(t, int32(1), propertiesOf(consumers.receive())["consumerCount"])

	c.fill(orders, 1)
	m := con.expect("1")
	c.do(con.ack(wire.AckPoison, m...))
	death := deaths.receive()
	assert.Equal(t, topic("ActiveMQ.Advisory.MessageDLQd.Queue.orders"), death.Destination)
	require.IsType(t, &wire.Message{}, death.DataStructure)

	con.close(wire.NoneDelivered)
	assert.Equal(t, int32(0), propertiesOf(consumers.receive())["consumerCount"])
}

func TestNoConsumerAdvisories(t *testing.T) {
	_, c := start(t, mqtest.WithPolicy(jms.Queue("orders,topic://>"), mqtest.Policy{AdviseNoConsumers: true}))
	advisories := c.consume(topic("ActiveMQ.Advisory.NoConsumer.>"), 9)
	c.consume(topic("news"), 9, selector("wanted"))
	c.send(topic("news"), "wanted", transient, with(map[string]any{"wanted": true}))
	c.send(topic("news"), "unwanted", transient)
	c.send(queue("other"), "no policy", transient)
	c.send(orders, "persistent")
	c.send(orders, "alone", transient)
	assert.Equal(t, topic("ActiveMQ.Advisory.NoConsumer.Queue.orders"), advisories.expect("unwanted", "alone")[1].Destination)
}

func TestWhatIsMissingIsRefusedByName(t *testing.T) {
	_, c := start(t)
	xa := wire.TransactionID{XA: true}
	c.refused(c.step(xa, wire.TxBegin), "XAException", "mqtest does not support XA transactions")
	c.refused(c.message(orders, "", func(m *wire.Message) { m.Kind = wire.TypeBlobMessage }), "JMSException", "blob messages")
	c.refused(&wire.BrokerInfo{NetworkConnection: true}, "JMSException", "networks of brokers")
	c.refused(c.consumerInfo(orders, 1, selector("XPATH '/a'")), "InvalidSelectorException", "XPATH: unsupported")
	c.refused(c.message(queue(strings.Repeat("n", 9000)), ""), "InvalidDestinationException", "limit of 8192")
}

func TestClientIDs(t *testing.T) {
	b, c := start(t)
	owner := connect(t, b, clientID("mine"))
	assert.Contains(t, greet(t, b, b.Addr()).logIn(clientID("mine")).Class, "InvalidClientIDException")

	// The same connection may come back before its old link is known to be dead.
	connect(t, b, resuming(owner, false), clientID("mine")).flush()
	owner.awaitClose()
	c.flush()
}
