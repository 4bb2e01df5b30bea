package jms_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

func TestPrefetchFollowsTheHandlers(t *testing.T) {
	for _, c := range []struct {
		work          time.Duration
		workers, want int
	}{
		{5 * time.Second, 2, 2},
		{100 * time.Millisecond, 1, 10},
		{100 * time.Millisecond, 8, 80},
		{100 * time.Microsecond, 1, 1000},
	} {
		withRig(t, func(r *rig) {
			r.seed(orders, 3000)
			k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{Workers: c.workers})
			r.pool(k, c.workers, func([]*jms.Message, *jms.Tx) error { <-time.After(c.work); return nil })
			elapse(1500 * c.work / time.Duration(c.workers))
			assert.Equal(r, c.want, k.Stats().Prefetch, "%+v", c)
			assert.LessOrEqual(r, r.broker.Stats(orders).InFlight, c.want+c.want/4, "%+v", c)
		})
	}
}

func TestPrefetchShrinksWhenHandlersSlowDown(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 3000)
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
		for range 1000 {
			r.receive(k)
		}
		require.Equal(r, 1000, k.Stats().Prefetch)
		for range 1100 {
			r.receive(k)
			elapse(500 * time.Millisecond)
		}
		assert.LessOrEqual(r, r.broker.Stats(orders).InFlight, 2)
	})
}

func TestPrefetchIsBoundedInBytes(t *testing.T) {
	withRig(t, func(r *rig) {
		large := jms.NewBytesMessage(make([]byte, 1<<20))
		for range 60 {
			require.NoError(r, r.broker.Publish(orders, large))
		}
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
		for range 30 {
			r.receive(k)
		}
		elapse(time.Second)
		assert.InDelta(r, 16, k.Stats().Buffered, 4)
	})
}

func TestSlowConsumersShareABacklogEvenly(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 400)
		var consumers []*jms.Consumer
		for range 4 {
			k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
			r.pool(k, 1, func([]*jms.Message, *jms.Tx) error { <-time.After(100 * time.Millisecond); return nil })
			consumers = append(consumers, k)
		}
		r.waitForOrders()
		for _, k := range consumers {
			assert.InDelta(r, 100, k.Stats().Consumed, 10)
		}
	})
}

func TestUnacknowledgedMessagesDoNotStallAConsumer(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1200)
		var reports journal[error]
		var held journal[*jms.Message]
		k := r.consumer(jms.IndividualAck, orders, jms.ConsumerConfig{Prefetch: new(2), OnError: func(err error) { reports.add(err) }})
		r.pool(k, 1, func(msgs []*jms.Message, _ *jms.Tx) error { held.add(msgs...); return nil })
		elapse(time.Second)
		require.Len(r, held.all(), 1200)
		require.Len(r, reports.all(), 1)
		assert.ErrorContains(r, reports.all()[0], "1000 messages that were never acknowledged")

		require.NoError(r, held.all()[600].Ack(r.ctx))
		assert.Equal(r, 1199, r.broker.Depth(orders))
	})
}

func TestAnAbandonedPullTakesNoMessage(t *testing.T) {
	withRig(t, func(r *rig) {
		k := r.consumer(jms.AutoAck, jms.Queue("orders?consumer.prefetchSize=0"), jms.ConsumerConfig{})
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		_, err := k.Receive(ctx)
		require.ErrorIs(r, err, context.DeadlineExceeded)
		elapse(time.Second)

		r.seed(orders, 1)
		elapse(time.Second)
		assert.Zero(r, r.broker.Stats(orders).InFlight)
		msg, err := k.ReceiveNoWait(r.ctx)
		require.NoError(r, err)
		assert.Equal(r, []string{"0"}, r.texts(msg))
		_, err = k.ReceiveNoWait(r.ctx)
		assert.ErrorIs(r, err, jms.ErrNoMessage)
	})
}

func TestNoLocalSkipsOwnMessagesWhateverTheirIDs(t *testing.T) {
	withRig(t, func(r *rig) {
		k := r.consumer(jms.AutoAck, prices, jms.ConsumerConfig{NoLocal: true})
		for i, id := range []string{"", r.conn.NewID(), "price-17"} {
			msg := numbered(3)[i]
			msg.SetID(id)
			require.NoError(r, r.conn.Send(r.ctx, prices, msg))
		}
		elapse(time.Second)
		foreign := jms.NewTextMessage("foreign")
		foreign.SetID("price-17")
		require.NoError(r, r.connect().Send(r.ctx, prices, foreign))
		assert.Equal(r, []string{"foreign"}, r.texts(r.receive(k)))
	})
}
