package listener_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func watch[E any](t *testing.T, conn *jms.Connection, advisory listener.Advisory[E]) *record[E] {
	t.Helper()
	c, events := listener.New(conn), new(record[E])
	listener.HandleAdvisory(c, advisory, events.handle)
	start(t, c)
	return events
}

func TestAdvisoriesFollowAClient(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		connections := watch(t, conn, listener.Connections())
		consumers := watch(t, conn, listener.Consumers(jms.Queue(">")))
		destinations := watch(t, conn, listener.Destinations())

		visitor := bubble.Connect(t, b, gojms.WithClientID("visitor"))
		temp, err := visitor.TempQueue(t.Context())
		require.NoError(t, err)
		c := listener.New(visitor)
		listener.Handle(c, in, ignore, listener.Selector("n = 1"))
		start(t, c)
		require.NoError(t, c.Stop(t.Context()))
		require.NoError(t, visitor.Close(t.Context()))

		i := slices.IndexFunc(connections.all(), func(e listener.ConnectionEvent) bool { return e.ClientID == "visitor" })
		require.GreaterOrEqual(t, i, 0)
		id := connections.all()[i].ID
		assert.Contains(t, connections.all(), listener.ConnectionEvent{Removed: true, ID: id})

		require.Len(t, consumers.all(), 2)
		came, went := consumers.all()[0], consumers.all()[1]
		assert.Equal(t, []any{false, in, 1, "n = 1"}, []any{came.Removed, came.Destination, came.Count, came.Selector})
		assert.Contains(t, connections.all(), listener.ConnectionEvent{Removed: true, ID: came.ConnectionID})
		assert.Equal(t, listener.ConsumerEvent{Removed: true, ID: came.ID, Destination: in}, went)

		assert.Subset(t, destinations.all(), []listener.DestinationEvent{{Destination: in}, {Destination: temp}, {Removed: true, Destination: temp}})
	})
}

func TestExpiryIsAdvised(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		expired := watch(t, conn, listener.Expired(jms.Composite(in, out)))
		msg := jms.NewTextMessage("brief")
		msg.SetID("ID:brief")
		require.NoError(t, template.New(conn).Send(t.Context(), out, msg, template.TTL(time.Second), template.CorrelationID("c")))
		time.Sleep(time.Minute)
		assert.Equal(t, []listener.MessageEvent{{Destination: out, MessageID: "ID:brief", CorrelationID: "c"}}, expired.all())
	})
}

// The messages here are made by hand, in the forms that ActiveMQ gives them.
func TestProducerAndNoConsumerAdvisoriesAreRead(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		producers, unheard := watch(t, conn, listener.Producers(in)), watch(t, conn, listener.NoConsumers(news))
		ctx, tpl := t.Context(), template.New(conn, template.NonPersistent())
		require.NoError(t, tpl.Send(ctx, jms.Topic("ActiveMQ.Advisory.Producer.Queue.in"),
			map[string]any{"kind": "producer", "producerId": "p", "connectionId": "c", "destination": "queue://in"},
			template.Property("producerCount", int32(3))))
		original := jms.NewMapMessage(map[string]any{"destination": "Lisbon"})
		original.SetID("ID:unheard")
		require.NoError(t, tpl.Send(ctx, jms.Topic("ActiveMQ.Advisory.NoConsumer.Topic.news"), original))

		assert.Equal(t, []listener.ProducerEvent{{ID: "p", ConnectionID: "c", Destination: in, Count: 3}}, producers.all())
		assert.Equal(t, []listener.MessageEvent{{Destination: news, MessageID: "ID:unheard"}}, unheard.all())
	})
}
