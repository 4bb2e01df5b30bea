package jms_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

var (
	full = jms.Queue("full.0")
	// limited lets each queue named "full.…" hold about ten messages.
	limited = mqtest.WithPolicy(jms.Queue("full.>"), mqtest.Policy{MemoryLimit: 10 << 10})
)

func TestManyTransactedConsumersCanDrainWhatOneFills(t *testing.T) {
	for idle := range 20 {
		withRig(t, func(r *rig) {
			filler := r.consumer(jms.Transacted, orders, jms.ConsumerConfig{})
			for range idle {
				r.consumer(jms.Transacted, other, jms.ConsumerConfig{})
			}
			r.pool(filler, 1, func(msgs []*jms.Message, tx *jms.Tx) error {
				<-time.After(10 * time.Millisecond)
				return r.conn.Send(tx.Bind(r.ctx), full, msgs[0])
			})
			r.pool(r.consumer(jms.Transacted, full, jms.ConsumerConfig{}), 1, func([]*jms.Message, *jms.Tx) error {
				<-time.After(100 * time.Millisecond)
				return nil
			})
			r.seed(orders, 30)
			elapse(time.Minute)
			assert.Zero(r, r.broker.Depth(orders)+r.broker.Depth(full), "with %d idle", idle)
		}, limited)
	}
}

func TestWhatWaitsAtAFullQueueLetsOtherSendsPass(t *testing.T) {
	msg := jms.NewEmptyMessage()
	for name, block := range map[string]func(r *rig){
		"a transaction": func(r *rig) {
			tx := r.conn.Begin()
			assert.NoError(r, errors.Join(r.conn.Send(tx.Bind(r.ctx), orders, msg), r.conn.Send(tx.Bind(r.ctx), full, msg)))
			assertOutcome(r, jms.ErrRolledBack, tx.Commit(r.ctx))
		},
		"an unconfirmed send": func(r *rig) { assert.NoError(r, r.conn.SendUnconfirmed(r.ctx, full, msg)) },
		"sends to more full queues than there are sockets": func(r *rig) {
			for i := range 70 {
				queue := jms.Queue(fmt.Sprint("full.", i))
				r.seed(queue, 20)
				ctx, cancel := context.WithTimeout(r.ctx, 200*time.Millisecond)
				assert.ErrorIs(r, r.conn.Send(ctx, queue, msg), context.DeadlineExceeded)
				cancel()
			}
		},
	} {
		withRig(t, func(r *rig) {
			r.seed(full, 20)
			var blocked sync.WaitGroup
			defer blocked.Wait()
			blocked.Go(func() { block(r) })
			elapse(15 * time.Second)
			ctx, cancel := context.WithTimeout(r.ctx, 2*time.Second)
			defer cancel()
			fleeting := jms.NewEmptyMessage()
			fleeting.SetPersistent(false)
			assert.NoError(r, r.conn.Send(ctx, orders, msg), name)
			assert.NoError(r, r.conn.Send(ctx, orders, fleeting), name)
		}, limited)
	}
}

func TestAFullQueueCostsAListenerNoAttempt(t *testing.T) {
	withRig(t, func(r *rig) {
		r.conn = r.connect(gojms.WithClientID("shop"))
		r.seed(full, 20)
		k := r.consumer(jms.Transacted, prices, jms.ConsumerConfig{Durable: "all"})
		r.pool(k, 1, func(msgs []*jms.Message, tx *jms.Tx) error {
			tx.OnEnd(func(err error) { assert.NoError(r, err) })
			return r.conn.Send(tx.Bind(r.ctx), full, msgs[0])
		})
		r.seed(prices, 1)
		elapse(5 * time.Minute)
		_, err := r.broker.Purge(full)
		require.NoError(r, err)
		elapse(time.Second)
		assert.Equal(r, 1, r.broker.Depth(full))
		assert.Zero(r, k.Stats().Failed)
	}, limited)
}

// gate is a network that can be unreachable.
type gate struct {
	gojms.Dialer
	shut atomic.Bool
}

func (g *gate) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if g.shut.Load() {
		return nil, errors.New("network is unreachable")
	}
	return g.Dialer.DialContext(ctx, network, address)
}

func TestOutagesUseUpNoSockets(t *testing.T) {
	withRig(t, func(r *rig) {
		network := &gate{Dialer: r.broker}
		conn := r.connect(gojms.WithDialer(network))
		for outage := range 70 {
			require.NoError(r, conn.Send(r.ctx, orders, jms.NewEmptyMessage()), "after %d outages", outage)
			network.shut.Store(true)
			resume := r.broker.StallLinks()
			assertOutcome(r, jms.ErrNotSent, conn.SendBatch(r.ctx, orders, numbered(2)))
			elapse(time.Minute)
			resume()
			network.shut.Store(false)
			elapse(2 * time.Second)
		}
	})
}

func TestSlowCallbacksHoldSendersBack(t *testing.T) {
	withRig(t, func(r *rig) {
		var returned atomic.Int64
		for sent := range int64(14_000) {
			require.NoError(r, r.conn.SendAsync(r.ctx, prices, jms.NewEmptyMessage(), func(error) {
				<-time.After(time.Millisecond)
				returned.Add(1)
			}))
			require.Less(r, sent-returned.Load(), int64(11_000))
		}
		require.NoError(r, r.conn.Flush(r.ctx))
	})
}

func TestCallbacksThatSendGetPastTheirOwnBacklog(t *testing.T) {
	withRig(t, func(r *rig) {
		const n = 11_000
		var echoes sync.WaitGroup
		echoes.Add(n)
		for range n {
			require.NoError(r, r.conn.SendAsync(r.ctx, prices, jms.NewEmptyMessage(), func(error) {
				<-time.After(time.Millisecond)
				assert.NoError(r, r.conn.SendAsync(r.ctx, prices, jms.NewEmptyMessage(), func(error) { echoes.Done() }))
			}))
		}
		echoes.Wait()
	})
}

func TestHundredsOfConsumersStartResumeAndCloseTogether(t *testing.T) {
	withRig(t, func(r *rig) {
		consumers := make([]*jms.Consumer, 200)
		var all sync.WaitGroup
		for i := range consumers {
			all.Go(func() { consumers[i] = r.consumer(jms.AutoAck, orders, jms.ConsumerConfig{}) })
		}
		all.Wait()
		r.broker.CutLinks()
		elapse(time.Second)
		assert.Equal(r, len(consumers), r.broker.Stats(orders).Consumers)
		for _, k := range consumers {
			all.Go(func() { assert.NoError(r, k.Close(r.ctx)) })
		}
		all.Wait()
		assert.Zero(r, r.broker.Stats(orders).Consumers)
	})
}

func TestAConnectionWhoseLastSenderHasGivenUpIsNotBlocked(t *testing.T) {
	withRig(t, func(r *rig) {
		r.seed(full, 20)
		ctx, cancel := context.WithTimeout(r.ctx, 1450*time.Millisecond)
		defer cancel()
		assertOutcome(r, jms.ErrNotSent, r.conn.SendBatch(ctx, full, numbered(2)))
		elapse(time.Second)
		assert.False(r, r.conn.Status().Blocked)
	}, limited)
}
