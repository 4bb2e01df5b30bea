package stomptest

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

func refusedTransaction(r *Rig) {
	gone := jms.NewDestination(jms.KindTempQueue, "ID:gone:1")
	for range 10 {
		tx := r.Stomp.Begin()
		for _, dest := range []jms.Destination{r.Queue, gone, gone, gone} {
			require.NoError(r, r.Stomp.Send(tx.Bind(r.Ctx), dest, jms.NewTextMessage("refused")))
		}
		err := tx.Commit(r.Ctx)
		require.ErrorIs(r, err, jms.ErrRolledBack)
		require.ErrorContains(r, err, "DestinationDoesNotExistException")
		r.fill(r.Queue, 1) // gets none of the blame
	}
	assert.Equal(r, strings.Split("0000000000", ""), r.Drain(r.Queue))
}

// refusalsLeaveNoMemory would fill a small queue with the messages of transactions that stayed open.
func refusalsLeaveNoMemory(r *Rig) {
	small, gone := jms.Queue("small."+r.Name), jms.NewDestination(jms.KindTempQueue, "ID:gone:1")
	for _, conn := range []*jms.Connection{r.Stomp, r.OpenWire} {
		for range 20 {
			tx := conn.Begin()
			require.NoError(r, conn.Send(tx.Bind(r.Ctx), small, jms.NewBytesMessage(make([]byte, 190<<10))))
			require.NoError(r, conn.Send(tx.Bind(r.Ctx), gone, jms.NewTextMessage("refused")))
			require.ErrorIs(r, tx.Commit(r.Ctx), jms.ErrRefused)
		}
	}
	assert.Empty(r, r.Drain(small))
}

// refusedForward needs the refusal to be noticed before the COMMIT, after which the input would be stuck.
func refusedForward(r *Rig) {
	gone, out := jms.NewDestination(jms.KindTempQueue, "ID:gone:1"), jms.Queue(r.Name+".out")
	texts := r.fill(r.Queue, 10)
	s, k := r.Consumer(jms.Transacted, r.Queue, jms.ConsumerConfig{
		Redelivery: jms.RedeliveryPolicy{MaxDeliveries: jms.Unlimited, Delay: jms.NoDelay},
	})
	for range texts {
		require.NoError(r, s.Send(r.Ctx, gone, r.Next(k)))
		require.ErrorContains(r, s.Commit(r.Ctx), "DestinationDoesNotExistException")
		require.NoError(r, s.Send(r.Ctx, out, r.Next(k)))
		require.NoError(r, s.Commit(r.Ctx))
	}
	require.NoError(r, s.Close(r.Ctx))
	assert.Empty(r, r.Drain(r.Queue))
	assert.Equal(r, texts, r.Drain(out))
}

// refusedAck shows the consumer an id that looks like the broker's own, so that only the broker can
// turn it down.
func refusedAck(r *Rig) {
	in, out := jms.NewTextMessage("in"), jms.Queue(r.Name+".out")
	require.NoError(r, in.SetProperty("message-id", "ID:chosen:1:1:1"))
	require.NoError(r, r.OpenWire.Send(r.Ctx, r.Queue, in))
	s, k := r.Consumer(jms.Transacted, r.Queue, jms.ConsumerConfig{})
	require.NoError(r, s.Send(r.Ctx, out, r.Next(k)))
	require.ErrorIs(r, s.Commit(r.Ctx), jms.ErrRolledBack)
	require.NoError(r, s.Close(r.Ctx))
	assert.Empty(r, r.Drain(out))
	assert.Equal(r, []string{"in"}, r.Drain(r.Queue))
}
