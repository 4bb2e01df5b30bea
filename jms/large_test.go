package jms_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func randomBodies(sizes ...int) (bodies [][]byte, msgs []*jms.Message) {
	random := rand.NewChaCha8([32]byte{})
	for _, size := range sizes {
		body := make([]byte, size)
		_, _ = random.Read(body)
		bodies, msgs = append(bodies, body), append(msgs, jms.NewBytesMessage(body))
	}
	return bodies, msgs
}

func (r *rig) assertBodies(want [][]byte) {
	assert.True(r, slices.EqualFunc(want, r.broker.Peek(orders, len(want)+1), func(body []byte, msg *jms.Message) bool {
		got, err := msg.Bytes()
		return err == nil && bytes.Equal(body, got)
	}))
}

func TestLargeAndSmallBodiesArriveWholeAndInOrder(t *testing.T) {
	bodies, msgs := randomBodies(1, 256<<10, 256<<10-1, 1<<20, 300<<10, 10, 70<<10, 400<<10)
	require.NoError(t, msgs[3].SetProperty("after", "the content"))
	for _, options := range []string{"", "?wireFormat.tightEncodingEnabled=false&wireFormat.cacheEnabled=false"} {
		withRig(t, func(r *rig) {
			conn := r.connectTo("failover:("+r.broker.URL()+options+")",
				gojms.WithDialer(laggingDialer{r.broker, millisecond}))
			require.NoError(r, conn.SendBatch(r.ctx, orders, msgs))
			for range 2 {
				for _, msg := range msgs {
					require.NoError(r, conn.SendAsync(r.ctx, orders, msg, nil))
				}
				require.NoError(r, conn.Flush(r.ctx))
				r.broker.DropNextCommit(mqtest.Applied)
			}
			r.assertBodies(slices.Repeat(bodies, 3))
		})
	}
}

func TestABodyThatOnlyItsHeadersTakePastTheFrameLimitSendsNothing(t *testing.T) {
	const limit = 512 << 10
	withRig(t, func(r *rig) {
		bodies, msgs := randomBodies(300<<10, limit-10)
		assertOutcome(r, jms.ErrNotSent, r.conn.Send(r.ctx, orders, msgs[1]))
		assertOutcome(r, jms.ErrNotSent, r.conn.SendBatch(r.ctx, orders, msgs))
		require.NoError(r, r.conn.Send(r.ctx, orders, msgs[0]))
		r.assertBodies(bodies[:1])
	}, mqtest.WithMaxFrameSize(limit))
}
