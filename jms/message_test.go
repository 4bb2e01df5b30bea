package jms_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

func TestParseDestination(t *testing.T) {
	for text, want := range map[string]jms.Destination{
		"orders":                      orders,
		"Queue:// orders":             orders,
		"topic://prices":              prices,
		"orders,topic://prices":       jms.Composite(orders, prices),
		"temp-queue://ID:host-1:1:23": jms.NewDestination(jms.KindTempQueue, "ID:host-1:1:23"),
	} {
		got, err := jms.ParseDestination(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		again, err := jms.ParseDestination(got.String())
		require.NoError(t, err)
		assert.Equal(t, want, again)
	}
	for _, text := range []string{"", "topic://", "tpoic://prices", "queue://queue://a"} {
		_, err := jms.ParseDestination(text)
		assert.Error(t, err, text)
	}
	assert.Equal(t, []jms.Destination{orders, prices}, jms.Queue("orders, topic://prices,").Members())
	assert.True(t, jms.Topic("a.*.c").IsWildcard())
	assert.False(t, jms.Topic("a*c").IsWildcard())
}

func TestPropertiesTakeJavaTypes(t *testing.T) {
	type colour string
	msg := jms.NewEmptyMessage()
	for _, c := range []struct{ in, want any }{
		{7, int64(7)},
		{uint8(7), int32(7)},
		{time.Second, int64(1e9)},
		{colour("red"), "red"},
		{[]int32{1}, []any{int32(1)}},
		{map[colour]bool{"red": true}, map[string]any{"red": true}},
	} {
		require.NoError(t, msg.SetProperty("p", c.in))
		got, _ := msg.Property("p")
		assert.Equal(t, c.want, got)
	}
	assert.ErrorContains(t, msg.SetProperty("p", uint64(math.MaxUint64)), "does not fit")
	assert.ErrorContains(t, msg.SetProperty("JMSPriority", 1), "it is a header")

	require.NoError(t, msg.SetProperty("JMSXGroupID", "g"))
	assert.Equal(t, "g", msg.GroupID())
}

func TestACloneHasItsOwnProperties(t *testing.T) {
	msg := jms.NewTextMessage("secret")
	require.NoError(t, msg.SetProperty("p", 1))
	msg.Clone().DeleteProperty("p")
	_, ok := msg.Property("p")
	assert.True(t, ok)
	assert.NotContains(t, msg.String(), "secret")
}

func TestAMessageCanBeResetBetweenSends(t *testing.T) {
	withRig(t, func(r *rig) {
		msg := jms.NewTextMessage("first")
		require.NoError(r, msg.SetProperty("n", 1))
		msg.SetID("chosen")
		require.NoError(r, r.conn.SendAsync(r.ctx, orders, msg, nil))
		msg.Reset(jms.Body{Kind: jms.TextBody, Text: "second"})
		require.NoError(r, r.conn.Send(r.ctx, orders, msg))
		assert.Empty(r, msg.BrokerID(), "it is the first message's")

		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
		first, second := r.receive(k), r.receive(k)
		assert.Equal(r, []string{"first", "second"}, r.texts(first, second))
		n, _ := first.Property("n")
		assert.Equal(r, int64(1), n)
		_, has := second.Property("n")
		assert.False(r, has)
		assert.Panics(r, func() { first.Reset(jms.Body{}) })
	})
}

func TestEachMapOfAReceivedMessageIsTheCallersOwn(t *testing.T) {
	withRig(t, func(r *rig) {
		sent := map[string]any{"data": []byte("abc"), "name": "x"}
		require.NoError(r, r.conn.Send(r.ctx, orders, jms.NewMapMessage(sent)))
		msg := r.receive(r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{}))
		for range 2 {
			entries, err := msg.Map()
			require.NoError(r, err)
			require.Equal(r, sent, entries)
			clear(entries["data"].([]byte))
			delete(entries, "name")
		}
	})
}

// ActiveMQ drops a link on which it cannot write a header, as happens to a long one in tight encoding.
func TestAHeaderTooLongForTightEncodingStillArrives(t *testing.T) {
	withRig(t, func(r *rig) {
		msg, id := jms.NewTextMessage("long"), strings.Repeat("x", 40_000)
		msg.SetCorrelationID(id)
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
		elapse(time.Minute)
		require.NoError(r, r.broker.Publish(orders, msg))
		assert.Equal(r, id, r.receive(k).CorrelationID())
	})
}
