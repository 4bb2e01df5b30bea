package jms_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// assertOutcome checks that err matches one outcome and no other.
func assertOutcome(t assert.TestingT, want, err error) {
	for _, outcome := range []error{jms.ErrNotSent, jms.ErrRefused, jms.ErrOutcomeUnknown, jms.ErrRolledBack} {
		assert.Equal(t, errors.Is(outcome, want), errors.Is(err, outcome), "%v against %v", err, outcome)
	}
}

func TestOneRefusalInAGroupFailsOnlyItsCaller(t *testing.T) {
	withRig(t, func(r *rig) {
		small := jms.Queue("small")
		require.NoError(r, r.broker.Publish(small, jms.NewBytesMessage(make([]byte, 8192))))
		var wg sync.WaitGroup
		for i, msg := range numbered(64) {
			wg.Go(func() {
				if i == 40 {
					assertOutcome(r, jms.ErrRefused, r.conn.Send(r.ctx, small, msg))
				} else {
					assert.NoError(r, r.conn.Send(r.ctx, orders, msg))
				}
			})
		}
		wg.Wait()
		assert.Equal(r, 63, r.broker.Depth(orders))
	}, mqtest.WithPolicy(jms.Queue("small"), mqtest.Policy{MemoryLimit: 4096, FailWhenFull: true}))
}

func TestAFullQueueHoldsUpOnlyItsOwnSenders(t *testing.T) {
	withRig(t, func(r *rig) {
		var confirmed journal[string]
		for _, msg := range numbered(200) {
			require.NoError(r, r.conn.SendAsync(r.ctx, orders, msg, func(err error) {
				assert.NoError(r, err)
				confirmed.add(r.texts(msg)...)
			}))
		}
		elapse(5 * time.Second)
		assert.True(r, r.conn.Status().Blocked)

		began := time.Now()
		require.NoError(r, r.conn.Send(r.ctx, other, jms.NewEmptyMessage()))
		assert.Less(r, time.Since(began), time.Second)

		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
		for _, want := range r.texts(numbered(200)...) {
			require.Equal(r, want, r.texts(r.receive(k))[0])
		}
		require.NoError(r, r.conn.Flush(r.ctx))
		assert.Equal(r, r.texts(numbered(200)...), confirmed.all())
		elapse(time.Second)
		assert.False(r, r.conn.Status().Blocked)
	}, mqtest.WithPolicy(orders, mqtest.Policy{MemoryLimit: 32 << 10}))
}

func TestASendWithNoDeadlineWaitsThirtySeconds(t *testing.T) {
	withRig(t, func(r *rig) {
		require.NoError(r, r.broker.Stop())
		elapse(time.Second)
		began := time.Now()
		err := r.conn.Send(r.ctx, orders, jms.NewEmptyMessage())
		assertOutcome(r, jms.ErrNotSent, err)
		assert.ErrorIs(r, err, context.DeadlineExceeded)
		assert.ErrorIs(r, err, jms.ErrDisconnected)
		assert.InDelta(r, 30*time.Second, time.Since(began), float64(200*time.Millisecond))

		require.NoError(r, r.broker.Restart(r.ctx))
		elapse(time.Minute)
		assert.Zero(r, r.broker.Depth(orders))
	})
}

func TestAnUnansweredSendHasAnUnknownOutcome(t *testing.T) {
	withRig(t, func(r *rig) {
		require.NoError(r, r.conn.Send(r.ctx, orders, jms.NewEmptyMessage()))
		defer r.broker.StallLinks()()
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		assertOutcome(r, jms.ErrOutcomeUnknown, r.conn.Send(ctx, orders, jms.NewEmptyMessage()))
	})
}

func TestSendAsyncCopiesAndCloseFlushes(t *testing.T) {
	withRig(t, func(r *rig) {
		body := []byte{0}
		for i := range byte(100) {
			body[0] = i
			require.NoError(r, r.conn.SendAsync(r.ctx, orders, jms.NewBytesMessage(body), nil))
		}
		require.NoError(r, r.conn.Close(r.ctx))
		stored := r.broker.Peek(orders, -1)
		require.Len(r, stored, 100)
		for i, msg := range stored {
			got, err := msg.Bytes()
			require.NoError(r, err)
			require.Equal(r, []byte{byte(i)}, got)
		}
		err := r.conn.Send(r.ctx, orders, jms.NewEmptyMessage())
		assertOutcome(r, jms.ErrNotSent, err)
		assert.ErrorIs(r, err, jms.ErrClosed)
	})
}

func TestFlushReturnsAFailureThatHadNoCallback(t *testing.T) {
	withRig(t, func(r *rig) {
		r.broker.RefuseNextSend(orders, "no room")
		require.NoError(r, r.conn.SendAsync(r.ctx, orders, jms.NewEmptyMessage(), nil))
		assert.ErrorContains(r, r.conn.Flush(r.ctx), "no room")
		assert.NoError(r, r.conn.Flush(r.ctx))
	})
}

func TestABadMessageIsNotSent(t *testing.T) {
	withRig(t, func(r *rig) {
		long := jms.NewEmptyMessage()
		long.SetCorrelationID(strings.Repeat("😀", 6000))
		cycle := map[string]any{}
		cycle["self"] = cycle
		for want, c := range map[string]struct {
			dest jms.Destination
			msg  *jms.Message
		}{
			"the message is nil":                 {orders, nil},
			"no destination":                     {jms.Destination{}, jms.NewEmptyMessage()},
			"the queue has no name":              {jms.Queue(" "), jms.NewEmptyMessage()},
			"has a prefix":                       {jms.Queue("topic://x"), jms.NewEmptyMessage()},
			"did you mean consumer.prefetchSize": {jms.Queue("a?consumer.prefetchsze=1"), jms.NewEmptyMessage()},
			"not valid UTF-8":                    {orders, jms.NewTextMessage("\xff")},
			"the limit is 32766":                 {orders, long},
			"nested more than 100 deep":          {orders, jms.NewMapMessage(cycle)},
			"no type for a struct":               {orders, jms.NewMapMessage(map[string]any{"k": struct{}{}})},
			"a stream holds no lists":            {orders, jms.NewStreamMessage([]int{1})},
		} {
			err := r.conn.SendBatch(r.ctx, c.dest, []*jms.Message{jms.NewEmptyMessage(), c.msg})
			assertOutcome(r, jms.ErrNotSent, err)
			assert.ErrorContains(r, err, want)
		}
		assert.Zero(r, r.broker.Depth(orders))
	})
}

func TestBadConsumerSettingsAreNamed(t *testing.T) {
	withRig(t, func(r *rig) {
		for want, c := range map[string]struct {
			dest jms.Destination
			cfg  jms.ConsumerConfig
		}{
			"needs a client id":               {prices, jms.ConsumerConfig{Durable: "d"}},
			"needs a topic":                   {orders, jms.ConsumerConfig{Durable: "d"}},
			"apply only to topics":            {jms.Queue("a?consumer.noLocal=true"), jms.ConsumerConfig{}},
			"apply only to queues":            {prices, jms.ConsumerConfig{Exclusive: true}},
			"prefetch is negative":            {jms.Queue("a?consumer.priority=1&amp;consumer.prefetchSize=-1&"), jms.ConsumerConfig{}},
			"option consumer.prefetchSize":    {jms.Queue("a?consumer.prefetchSize=ten"), jms.ConsumerConfig{}},
			"is a wildcard":                   {orders, jms.ConsumerConfig{DeadLetter: jms.Queue("dead.>")}},
			"Multiplier must be at least 1":   {orders, jms.ConsumerConfig{Redelivery: jms.RedeliveryPolicy{Multiplier: 0.5}}},
			"both queues and topics":          {jms.Composite(orders, prices), jms.ConsumerConfig{}},
			"not a temporary destination of ": {jms.NewDestination(jms.KindTempQueue, "ID:x:1"), jms.ConsumerConfig{}},
		} {
			_, err := r.session(jms.AutoAck).NewConsumer(r.ctx, c.dest, c.cfg)
			assert.ErrorContains(r, err, want)
		}
	})
}

func TestARefusedUnconfirmedSendIsReportedByFlush(t *testing.T) {
	withRig(t, func(r *rig) {
		r.broker.RefuseNextSend(orders, "no room")
		require.NoError(r, r.conn.SendUnconfirmed(r.ctx, orders, jms.NewEmptyMessage()))
		elapse(time.Second)
		assert.ErrorContains(r, r.conn.Flush(r.ctx), "no room")
	})
}

func TestAnotherCallsFailureAsTheCauseOfAContextIsNoOutcome(t *testing.T) {
	withRig(t, func(r *rig) {
		r.broker.RefuseNextSend(other, "no room")
		ctx, cancel := context.WithCancelCause(r.ctx)
		cancel(r.conn.Send(ctx, other, jms.NewEmptyMessage()))
		err := r.conn.Send(ctx, orders, jms.NewEmptyMessage())
		assertOutcome(r, jms.ErrNotSent, err)
		assert.ErrorContains(r, err, "no room")
	})
}

func TestASecondAckIsAsDoubtfulAsTheFirst(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		msg := r.receive(r.consumer(jms.IndividualAck, orders, jms.ConsumerConfig{}))
		r.broker.StallLinks()
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		require.ErrorIs(r, msg.Ack(ctx), jms.ErrOutcomeUnknown)
		r.broker.CutLinks()
		elapse(5 * time.Second)
		assert.ErrorIs(r, msg.Ack(r.ctx), jms.ErrOutcomeUnknown)
	})
}

func TestASchedulePropertyIsCheckedAndTyped(t *testing.T) {
	withRig(t, func(r *rig) {
		msg := jms.NewEmptyMessage()
		assert.ErrorContains(r, msg.SetSchedule(jms.Schedule{Cron: "0 9 * * MON"}), `numbers from 0 to 6 in place of "MON"`)
		for name, value := range map[string]any{"AMQ_SCHEDULED_CRON": "61 * * * *", "AMQ_SCHEDULED_DELAY": 1.5, "AMQ_SCHEDULED_REPEAT": "often"} {
			bad := msg.Clone()
			require.NoError(r, bad.SetProperty(name, value))
			assertOutcome(r, jms.ErrNotSent, r.conn.SendBatch(r.ctx, orders, []*jms.Message{msg, bad}))
		}

		require.NoError(r, errors.Join(msg.SetProperty("AMQ_SCHEDULED_PERIOD", 1000), msg.SetProperty("AMQ_SCHEDULED_REPEAT", 2)))
		require.NoError(r, r.conn.Send(r.ctx, orders, msg))
		elapse(time.Minute)
		assert.Equal(r, 3, r.broker.Depth(orders))
	})
}

func TestABatchWithAScheduleIsNotRepeatedInDoubt(t *testing.T) {
	withRig(t, func(r *rig) {
		msgs := numbered(2)
		require.NoError(r, msgs[1].SetSchedule(jms.Schedule{Delay: time.Hour}))
		r.broker.DropNextCommit(false)
		assertOutcome(r, jms.ErrOutcomeUnknown, r.conn.SendBatch(r.ctx, orders, msgs))
	})
}

func TestManySendersCanShareAConnection(t *testing.T) {
	withRig(t, func(r *rig) {
		var senders sync.WaitGroup
		for range 8 {
			senders.Go(func() {
				for _, msg := range numbered(200) {
					assert.NoError(r, r.conn.Send(r.ctx, orders, msg))
				}
			})
		}
		senders.Wait()
		assert.Equal(r, 1600, r.broker.Depth(orders))
	})
}
