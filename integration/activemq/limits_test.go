package activemq

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
)

// The broker adds to a frame as it delivers it, and drops a consumer whose limit that passes.
func TestTheLargestMessageThatCanBeSentReachesATopicSubscriber(t *testing.T) {
	const limit = 1 << 16
	conn := testkit.Connect(t, servers.Shared(t, servers.ActiveMQ{}).URL("tcp")+"?wireFormat.maxFrameSize=65536")
	ctx, topic := t.Context(), jms.Topic("largest."+rand.Text())
	session, err := conn.NewSession(jms.AutoAck)
	require.NoError(t, err)
	consumer, err := session.NewConsumer(ctx, topic, jms.ConsumerConfig{})
	require.NoError(t, err)
	defer conn.Watch(func(e jms.Event) { assert.Fail(t, "the link was disturbed", e) })()

	var sent []int
	for size := limit; size > limit-300; size -= 5 {
		if err := conn.Send(ctx, topic, jms.NewBytesMessage(make([]byte, size))); err == nil {
			sent = append(sent, size)
		} else {
			require.ErrorIs(t, err, jms.ErrNotSent)
		}
	}
	require.NotEmpty(t, sent)
	patient, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, size := range sent {
		msg, err := consumer.Receive(patient)
		require.NoError(t, err)
		body, err := msg.Bytes()
		require.NoError(t, err)
		assert.Len(t, body, size)
	}
}
