package jms_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestDelayAfter(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		policy jms.RedeliveryPolicy
		want   []time.Duration
	}{
		{jms.RedeliveryPolicy{}, []time.Duration{s, s, s}},
		{jms.RedeliveryPolicy{Delay: jms.NoDelay}, []time.Duration{0, 0}},
		{jms.RedeliveryPolicy{FirstDelay: 4 * s}, []time.Duration{4 * s, s, s}},
		{jms.RedeliveryPolicy{Multiplier: 2, MaxDelay: 5 * s}, []time.Duration{s, 2 * s, 4 * s, 5 * s}},
		{jms.RedeliveryPolicy{FirstDelay: jms.NoDelay, Multiplier: 3}, []time.Duration{0, s, 3 * s}},
	} {
		for i, want := range c.want {
			assert.Equal(t, want, c.policy.DelayAfter(i+1), "%+v, attempt %d", c.policy, i+1)
		}
	}
	assert.Positive(t, jms.RedeliveryPolicy{Multiplier: 10, Jitter: 0.5}.DelayAfter(10_000))
	assert.InEpsilon(t, s, jms.RedeliveryPolicy{Jitter: 0.2}.DelayAfter(1), 0.2001)
}

func TestAReconnectKeepsAttemptsAndWaits(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		began := time.Now()
		var times journal[time.Duration]
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{Redelivery: jms.RedeliveryPolicy{MaxDeliveries: 3, Delay: time.Minute}})
		r.pool(k, 1, func(msgs []*jms.Message, _ *jms.Tx) error {
			times.add(time.Since(began))
			assert.Equal(r, len(times.all()), msgs[0].Attempt())
			assert.Equal(r, len(times.all()) == 3, msgs[0].FinalAttempt())
			return errFailed
		})
		for range 20 {
			elapse(7 * time.Second)
			r.broker.CutLinks()
		}
		assert.Equal(r, []time.Duration{0, time.Minute, 2 * time.Minute}, times.all())
		require.Len(r, r.broker.DeadLetters(), 1)
		letter, _ := r.broker.DeadLetters()[0].DeadLetter()
		assert.Equal(r, jms.DeadLetter{Source: orders, Cause: "it failed", Attempts: 3}, letter)
	})
}

func TestATopicSubscriberKeepsItsBufferOverAReconnect(t *testing.T) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} {
		withRig(t, func(r *rig) {
			k := r.consumer(mode, prices, jms.ConsumerConfig{})
			r.seed(prices, 3)
			r.pool(k, 1, func(msgs []*jms.Message, tx *jms.Tx) error {
				ctx := r.ctx
				if tx != nil {
					ctx = tx.Bind(ctx)
				}
				err := r.conn.Send(ctx, other, msgs[0])
				<-time.After(10 * time.Second)
				return err
			})
			elapse(time.Second)
			r.broker.CutLinks()
			elapse(time.Minute)
			assert.Equal(r, []string{"0", "1", "2"}, r.texts(r.broker.Peek(other, -1)...), mode)
			assert.Equal(r, uint64(3), k.Stats().Consumed)
			assert.Zero(r, k.Stats().Failed)
		})
	}
}

func failAll([]*jms.Message, *jms.Tx) error { return jms.Permanent(errFailed) }

func TestARefusedDeadLetterLeavesTheOriginal(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		var reports journal[error]
		r.broker.RefuseNextSend(other, "no room")
		r.pool(r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{DeadLetter: other, OnError: func(err error) { reports.add(err) }}), 1, failAll)
		elapse(500 * time.Millisecond)
		require.Len(r, reports.all(), 1)
		assert.ErrorContains(r, reports.all()[0], "no room")
		assert.Equal(r, 1, r.broker.Depth(orders))

		r.waitForOrders()
		assert.Equal(r, 1, r.broker.Depth(other))
	})
}

func TestALinkLostUnderADeadLetterLeavesExactlyOne(t *testing.T) {
	for _, effect := range []mqtest.Effect{true, false} {
		withRig(t, func(r *rig) {
			r.seed(orders, 1)
			struck := r.broker.DropNextSend(other, effect)
			k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{DeadLetter: other})
			r.pool(k, 1, failAll)
			<-struck
			elapse(time.Minute)
			assert.Zero(r, r.broker.Depth(orders))
			assert.Equal(r, 1, r.broker.Depth(other))
			assert.Equal(r, uint64(1), k.Stats().Failed)
		})
	}
}

func TestADeadLetterThatIsRetriedCanFailAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
		r.pool(k, 1, failAll)
		for round := range uint64(3) {
			elapse(time.Second)
			assert.Equal(r, round+1, k.Stats().Failed)
			moved, err := r.broker.Retry(dlq)
			require.NoError(r, err)
			require.Equal(r, 1, moved)
		}
	})
}

func TestAFailingListenerOfDeadLettersLosesNoneAndDoesNotSpin(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		r.pool(r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{}), 1, failAll)
		k := r.consumer(jms.AutoAck, dlq, jms.ConsumerConfig{})
		r.pool(k, 1, failAll)
		elapse(9500 * time.Millisecond)
		require.NoError(r, k.Close(r.ctx))
		assert.Equal(r, uint64(10), k.Stats().Failed)
		require.Len(r, r.broker.DeadLetters(), 1)
		assert.Equal(r, orders, r.broker.DeadLetters()[0].OriginalDestination())
	})
}

func TestReceiveOneInRolledBackTransactionsEndsInADeadLetter(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		began := time.Now()
		for attempt := 1; attempt <= 7; attempt++ {
			tx := r.conn.Begin()
			msg, err := r.conn.ReceiveOne(tx.Bind(r.ctx), orders, jms.ConsumerConfig{}, nil)
			require.NoError(r, err)
			assert.Equal(r, attempt, msg.Attempt())
			tx.Rollback(r.ctx, errFailed)
		}
		assert.Equal(r, 6*time.Second, time.Since(began))
		assert.Len(r, r.broker.DeadLetters(), 1)

		ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
		defer cancel()
		_, err := r.conn.ReceiveOne(ctx, orders, jms.ConsumerConfig{}, nil)
		assert.ErrorIs(r, err, context.DeadlineExceeded)
	})
}

func TestAMessageThatExpiresInTheBufferIsNotHandedOver(t *testing.T) {
	withRig(t, func(r *rig) {
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{Prefetch: new(10)})
		msgs := numbered(2)
		require.NoError(r, msgs[0].SetTTL(time.Second))
		require.NoError(r, r.conn.SendBatch(r.ctx, orders, msgs))
		elapse(2 * time.Second)
		assert.Equal(r, []string{"1"}, r.texts(r.receive(k)))
		assert.Equal(r, uint64(1), k.Stats().Expired)
		r.waitForOrders()
	})
}
