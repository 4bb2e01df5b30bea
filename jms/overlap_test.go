package jms_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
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

// laggingDialer makes each write take as long as lag says for its size.
type laggingDialer struct {
	broker *mqtest.Broker
	lag    func(size int) time.Duration
}

func (d laggingDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.broker.DialContext(ctx, network, address)
	return laggingConn{conn, d.lag}, err
}

type laggingConn struct {
	net.Conn
	lag func(size int) time.Duration
}

func (c laggingConn) Write(p []byte) (int, error) {
	<-time.After(c.lag(len(p)))
	return c.Conn.Write(p)
}

func millisecond(int) time.Duration { return time.Millisecond }

func (r *rig) connectLagging(scheme string, lag func(size int) time.Duration) *jms.Connection {
	url := "failover:(" + strings.Replace(r.broker.URL(), "tcp", scheme, 1) + ")"
	return r.connectTo(url, gojms.WithDialer(laggingDialer{r.broker, lag}))
}

func TestAGroupIsStagedWhileTheOneBeforeCommits(t *testing.T) {
	const lag, perGroup, groups = 10 * time.Millisecond, 287, 7
	for _, scheme := range []string{"tcp", "stomp"} {
		withRig(t, func(r *rig) {
			conn := r.connectLagging(scheme, func(int) time.Duration { return lag })
			var took time.Duration
			for range 2 { // the first round opens the sockets
				began := time.Now()
				for _, msg := range numbered(perGroup * groups) {
					require.NoError(r, conn.SendAsync(r.ctx, orders, msg, nil))
				}
				require.NoError(r, conn.Flush(r.ctx))
				took = time.Since(began)
			}
			assert.Less(r, took, 2*groups*lag, "one after the other, each group takes two writes over %s", scheme)
			assert.Equal(r, 2*perGroup*groups, r.broker.Depth(orders))
		})
	}
}

func TestTwoCrowdsOfCallersEndUpInOneGroup(t *testing.T) {
	const lag, crowd, rounds = 10 * time.Millisecond, 32, 20
	withRig(t, func(r *rig) {
		var groups atomic.Int32
		conn := r.connectLagging("tcp", func(size int) time.Duration {
			if size > 8<<10 {
				groups.Add(1)
			}
			return lag
		})
		msg := jms.NewBytesMessage(make([]byte, 1024))
		for range 1000 { // opens the second socket
			require.NoError(r, conn.SendAsync(r.ctx, other, msg, nil))
		}
		require.NoError(r, conn.Flush(r.ctx))
		groups.Store(0)

		var senders sync.WaitGroup
		for i := range 2 * crowd {
			if i == crowd {
				<-time.After(4*lag + lag/2)
			}
			senders.Go(func() {
				for range rounds {
					assert.NoError(r, conn.Send(r.ctx, orders, msg))
				}
			})
		}
		senders.Wait()
		assert.Less(r, groups.Load(), int32(rounds*3/2))
		assert.Equal(r, 2*crowd*rounds, r.broker.Depth(orders))
	})
}

func TestOverlappingGroupsKeepTheOrderThroughFaults(t *testing.T) {
	const perQueue = 1500
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withRig(t, func(r *rig) {
				var mu sync.Mutex
				random := rand.New(rand.NewPCG(seed, 0))
				pick := func(n int) int {
					mu.Lock()
					defer mu.Unlock()
					return random.IntN(n)
				}
				conn := r.connectLagging("tcp", func(int) time.Duration {
					if pick(40) == 0 {
						return 300 * time.Millisecond // counts as a stall
					}
					return time.Duration(pick(5000)) * time.Microsecond
				})
				faults := []func(){
					func() { r.broker.DropNextCommit(mqtest.Applied) },
					func() { r.broker.DropNextCommit(!mqtest.Applied) },
					func() { r.broker.DropNextSend(orders, !mqtest.Applied) },
					r.broker.CutLinks,
				}
				queues := []jms.Destination{orders, other}[:1+seed%2]
				for i, msg := range numbered(perQueue) {
					for _, queue := range queues {
						require.NoError(r, conn.SendAsync(r.ctx, queue, msg, nil))
					}
					if i%100 == 99 {
						<-time.After(time.Duration(pick(4000)) * time.Microsecond)
					}
					if pick(400) == 0 {
						faults[pick(len(faults))]()
					}
				}
				require.NoError(r, conn.Flush(r.ctx))
				for _, queue := range queues {
					assert.Equal(r, r.texts(numbered(perQueue)...), r.texts(r.broker.Peek(queue, 2*perQueue)...))
				}
			})
		})
	}
}

func TestARefusalAmongOverlappingGroupsFailsOnlyItsMessage(t *testing.T) {
	const total = 1200
	small := jms.Queue("small")
	for _, scheme := range []string{"tcp", "stomp"} {
		for at := 100; at < total; at += 250 {
			withRig(t, func(r *rig) {
				require.NoError(r, r.broker.Publish(small, jms.NewBytesMessage(make([]byte, 8192))))
				conn := r.connectLagging(scheme, millisecond)
				for i, msg := range numbered(total) {
					if i == at {
						<-time.After(3 * time.Millisecond)
						require.NoError(r, conn.SendAsync(r.ctx, small, msg, func(err error) { assertOutcome(r, jms.ErrRefused, err) }))
					}
					require.NoError(r, conn.SendAsync(r.ctx, orders, msg, nil))
				}
				require.NoError(r, conn.Flush(r.ctx))
				assert.Equal(r, r.texts(numbered(total)...), r.texts(r.broker.Peek(orders, 2*total)...))
			}, mqtest.WithPolicy(small, mqtest.Policy{MemoryLimit: 4096, FailWhenFull: true}))
		}
	}
}

func TestCallersWhoGiveUpAmongOverlappingGroupsAreToldTheTruth(t *testing.T) {
	withRig(t, func(r *rig) {
		conn := r.connectLagging("stomp", millisecond)
		var sent, notSent journal[string]
		var senders sync.WaitGroup
		for sender := range 64 {
			senders.Go(func() {
				for n := sender * 100; n < sender*100+40; n++ {
					patience := time.Minute
					if n%97 == 0 {
						patience = time.Duration(n%5) * 700 * time.Microsecond
					}
					ctx, cancel := context.WithTimeout(r.ctx, patience)
					switch err := conn.Send(ctx, orders, jms.NewTextMessage(strconv.Itoa(n))); {
					case err == nil:
						sent.add(strconv.Itoa(n))
					case errors.Is(err, jms.ErrNotSent):
						notSent.add(strconv.Itoa(n))
					default:
						assertOutcome(r, jms.ErrOutcomeUnknown, err)
					}
					cancel()
				}
			})
		}
		senders.Wait()
		elapse(time.Second)
		stored := r.texts(r.broker.Peek(orders, 6400)...)
		assert.Subset(r, stored, sent.all())
		require.NotEmpty(r, notSent.all())
		for _, text := range notSent.all() {
			assert.NotContains(r, stored, text)
		}
		slices.Sort(stored)
		assert.Len(r, slices.Compact(slices.Clone(stored)), len(stored), "none is stored twice")
	})
}

func TestOverlappingGroupsFillAQueueToItsLimitInOrder(t *testing.T) {
	withRig(t, func(r *rig) {
		conn := r.connectLagging("tcp", millisecond)
		var confirmed journal[string]
		for _, msg := range numbered(1200) {
			require.NoError(r, conn.SendAsync(r.ctx, orders, msg, func(err error) {
				if err == nil {
					confirmed.add(r.texts(msg)...)
				} else {
					assertOutcome(r, jms.ErrRefused, err)
				}
			}))
		}
		require.NoError(r, conn.Flush(r.ctx))
		stored := r.texts(r.broker.Peek(orders, 1200)...)
		assert.InDelta(r, 800, len(stored), 20)
		assert.Equal(r, r.texts(numbered(len(stored))...), stored)
		assert.Equal(r, stored, confirmed.all())
	}, mqtest.WithPolicy(orders, mqtest.Policy{MemoryLimit: 800 << 10, FailWhenFull: true}))
}

// burst sends enough for the connection to want a second commit socket, and lets it come to rest.
func (r *rig) burst(conn *jms.Connection) {
	for _, msg := range numbered(1200) {
		require.NoError(r, conn.SendAsync(r.ctx, other, msg, nil))
	}
	require.NoError(r, conn.Flush(r.ctx))
	elapse(time.Second)
}

func TestAFollowerThatIsRefusedOnceIsSentAgainByItself(t *testing.T) {
	withRig(t, func(r *rig) {
		conn := r.connectLagging("tcp", millisecond)
		r.burst(conn)
		r.broker.RefuseNextSend(orders, "the leader has taken the room")
		var sends sync.WaitGroup
		sends.Go(func() { assert.NoError(r, conn.SendBatch(r.ctx, other, numbered(20))) })
		elapse(time.Millisecond / 2)
		assert.NoError(r, conn.Send(r.ctx, orders, jms.NewBytesMessage(make([]byte, 100<<10))))
		sends.Wait()
		assert.Equal(r, 1, r.broker.Depth(orders))
	})
}

func TestAFollowerThatWasTakenBackDoesNotKeepAQueueFull(t *testing.T) {
	withRig(t, func(r *rig) {
		var slowCommit atomic.Bool
		conn := r.connectLagging("tcp", func(size int) time.Duration {
			if size < 200 && slowCommit.Swap(false) {
				return 250 * time.Millisecond
			}
			return time.Millisecond
		})
		r.burst(conn)
		slowCommit.Store(true)
		var leader sync.WaitGroup
		leader.Go(func() { assert.NoError(r, conn.SendBatch(r.ctx, orders, numbered(20))) })
		elapse(10 * time.Millisecond)
		ctx, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
		defer cancel()
		assertOutcome(r, jms.ErrNotSent, conn.SendBatch(ctx, full, numbered(70)))
		leader.Wait()

		elapse(time.Minute)
		assert.NoError(r, r.conn.Send(r.ctx, full, jms.NewEmptyMessage()))
		assert.False(r, conn.Status().Blocked)
	}, limited)
}

// cappedDialer opens no more than two sockets.
type cappedDialer struct {
	gojms.Dialer
	tries atomic.Int32
}

func (d *cappedDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.tries.Add(1) > 2 {
		return nil, errors.New("too many connections")
	}
	return d.Dialer.DialContext(ctx, network, address)
}

func TestAConnectionDoesWithoutASecondCommitSocket(t *testing.T) {
	withRig(t, func(r *rig) {
		dialer := &cappedDialer{Dialer: laggingDialer{r.broker, millisecond}}
		conn := r.connect(gojms.WithDialer(dialer))
		r.burst(conn)
		elapse(time.Hour)
		assert.EqualValues(r, 3, dialer.tries.Load())
		assert.NoError(r, conn.Status().Err)
	})
}
