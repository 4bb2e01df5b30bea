package jms_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

var errFailed = errors.New("it failed")

func TestABatchWaitsToFill(t *testing.T) {
	withRig(t, func(r *rig) {
		var sizes journal[int]
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{Workers: 2, BatchSize: 10, BatchWait: time.Minute})
		r.pool(k, 2, func(msgs []*jms.Message, _ *jms.Tx) error { sizes.add(len(msgs)); return nil })
		r.seed(orders, 25)
		elapse(59 * time.Second)
		assert.Equal(r, []int{10, 10}, sizes.all())
		elapse(2 * time.Second)
		assert.Equal(r, []int{10, 10, 5}, sizes.all())
		assert.Zero(r, r.broker.Depth(orders))
	})
}

func TestOneBadMessageCostsItsBatchNoAttempt(t *testing.T) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} {
		withRig(t, func(r *rig) {
			var done journal[string]
			cfg := jms.ConsumerConfig{BatchSize: 5, BatchWait: time.Second, Redelivery: jms.RedeliveryPolicy{MaxDeliveries: 1}}
			r.seed(orders, 5)
			r.pool(r.consumer(mode, orders, cfg), 1, func(msgs []*jms.Message, _ *jms.Tx) error {
				if slices.Contains(r.texts(msgs...), "2") {
					return errFailed
				}
				done.add(r.texts(msgs...)...)
				return nil
			})
			r.waitForOrders()
			assert.Equal(r, []string{"0", "1", "3", "4"}, done.all())
			assert.Equal(r, []string{"2"}, r.texts(r.broker.DeadLetters()...))
		})
	}
}

// Handlers of random length fail at random, and each group must still be handled in order, by one
// worker at a time.
func TestAPoolKeepsEachGroupInOrder(t *testing.T) {
	for seed := range uint64(8) {
		withRig(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			want, msgs := map[string][]string{}, numbered(300)
			for i, msg := range msgs {
				msg.SetGroupID(strconv.Itoa(random.IntN(5)))
				want[msg.GroupID()] = append(want[msg.GroupID()], strconv.Itoa(i))
			}
			require.NoError(r, r.broker.Publish(orders, msgs...))

			var mu sync.Mutex
			got, busy := map[string][]string{}, map[string]*jms.Message{}
			mode := []jms.AckMode{jms.AutoAck, jms.Transacted}[seed%2]
			k := r.consumer(mode, orders, jms.ConsumerConfig{
				Workers: 4, BatchSize: int(seed/2) + 1, Redelivery: jms.RedeliveryPolicy{MaxDeliveries: jms.Unlimited},
			})
			r.pool(k, 4, func(msgs []*jms.Message, _ *jms.Tx) error {
				mu.Lock()
				for _, msg := range msgs {
					assert.Contains(r, []*jms.Message{nil, msgs[0]}, busy[msg.GroupID()], "seed %d", seed)
					busy[msg.GroupID()] = msgs[0]
				}
				work, fails := time.Duration(random.IntN(50))*time.Millisecond, random.IntN(8) == 0
				mu.Unlock()
				<-time.After(work)
				mu.Lock()
				defer mu.Unlock()
				for _, msg := range msgs {
					delete(busy, msg.GroupID())
					if !fails {
						got[msg.GroupID()] = append(got[msg.GroupID()], r.texts(msg)...)
					}
				}
				if fails {
					return errFailed
				}
				return nil
			})
			r.waitForOrders()
			assert.Equal(r, want, got, "seed %d", seed)
		})
	}
}

func TestAPanicInProcessCountsAsAFailure(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		k := r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{})
		assert.Panics(r, func() { _ = k.Process(r.ctx, func([]*jms.Message, *jms.Tx) error { panic("boom") }) })
		assert.Equal(r, 2, r.receive(k).Attempt())
	})
}

func TestAHandlerThatOutlivesCloseSettlesNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		k := r.consumer(jms.Transacted, orders, jms.ConsumerConfig{})
		r.pool(k, 1, func(msgs []*jms.Message, tx *jms.Tx) error {
			<-time.After(time.Minute)
			return r.conn.Send(tx.Bind(r.ctx), other, msgs[0])
		})
		elapse(time.Second)
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		require.ErrorIs(r, k.Close(ctx), context.DeadlineExceeded)
		elapse(time.Hour)
		assert.Equal(r, 1, r.broker.Depth(orders))
		assert.Zero(r, r.broker.Depth(other))
	})
}

func TestATransactionOutlivesItsClosedConsumer(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 2)
		s := r.session(jms.Transacted)
		k, err := s.NewConsumer(r.ctx, orders, jms.ConsumerConfig{})
		require.NoError(r, err)
		r.receive(k)
		require.NoError(r, k.Close(r.ctx))
		require.NoError(r, s.Commit(r.ctx))
		assert.Equal(r, []string{"1"}, r.texts(r.broker.Peek(orders, -1)...))
		assert.ErrorIs(r, k.Err(), jms.ErrClosed)
		assert.Zero(r, r.broker.Stats(orders).Consumers)
	})
}

func TestARefusedCommitCostsOnlyItsOwnMessageAnAttempt(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 50)
		var reports journal[error]
		k := r.consumer(jms.Transacted, orders, jms.ConsumerConfig{
			Workers: 4, Prefetch: new(50), Redelivery: jms.RedeliveryPolicy{MaxDeliveries: 1}, OnError: func(err error) { reports.add(err) },
		})
		r.pool(k, 4, func(msgs []*jms.Message, tx *jms.Tx) error {
			to := other
			if r.texts(msgs...)[0] == "20" {
				to = jms.NewDestination(jms.KindTempQueue, "ID:gone:1")
			}
			return r.conn.Send(tx.Bind(r.ctx), to, msgs[0])
		})
		r.waitForOrders()
		elapse(time.Second)
		assert.Equal(r, 49, r.broker.Depth(other))
		assert.Equal(r, []string{"20"}, r.texts(r.broker.DeadLetters()...))
		require.Len(r, reports.all(), 1)
		assert.ErrorIs(r, reports.all()[0], jms.ErrRolledBack)
	})
}

func TestACommitLostAfterTheDatabasesIsReportedAsPartial(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(orders, 1)
		var reports journal[error]
		r.broker.DropNextCommit(false)
		k := r.consumer(jms.Transacted, orders, jms.ConsumerConfig{OnError: func(err error) { reports.add(err) }})
		r.pool(k, 1, func(_ []*jms.Message, tx *jms.Tx) error { tx.SetPartial(); return nil })
		r.waitForOrders()
		elapse(time.Second)
		require.Len(r, reports.all(), 1)
		assert.ErrorIs(r, reports.all()[0], jms.ErrPartialCommit)
		assert.ErrorIs(r, reports.all()[0], jms.ErrOutcomeUnknown)
	})
}
