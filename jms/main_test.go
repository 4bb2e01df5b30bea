package jms_test

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	orders = jms.Queue("orders")
	other  = jms.Queue("other")
	prices = jms.Topic("prices")
	dlq    = jms.DefaultDeadLetterQueue()
)

// rig is a broker and a connection on a fake clock.
type rig struct {
	*testing.T
	ctx    context.Context
	broker *mqtest.Broker
	conn   *jms.Connection
}

func withRig(t *testing.T, test func(r *rig), opts ...mqtest.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, ctx: t.Context(), broker: mqtest.Start(t, append(opts, mqtest.WithPipes())...)}
		r.conn = r.connect()
		test(r)
	})
}

func (r *rig) connect(opts ...gojms.Option) *jms.Connection {
	return r.connectTo(r.broker.URL(), opts...)
}

func (r *rig) connectTo(url string, opts ...gojms.Option) *jms.Connection {
	opts = append([]gojms.Option{gojms.WithDialer(r.broker), gojms.WithLogger(slog.New(slog.DiscardHandler))}, opts...)
	conn, err := gojms.Connect(r.ctx, url, opts...)
	require.NoError(r, err)
	r.Cleanup(func() { _ = conn.Close(context.WithoutCancel(r.ctx)) })
	return conn
}

func (r *rig) session(mode jms.AckMode) *jms.Session {
	s, err := r.conn.NewSession(mode)
	require.NoError(r, err)
	return s
}

func (r *rig) consumer(mode jms.AckMode, dest jms.Destination, cfg jms.ConsumerConfig) *jms.Consumer {
	k, err := r.session(mode).NewConsumer(r.ctx, dest, cfg)
	require.NoError(r, err)
	return k
}

// seed puts the texts "0" to "n-1" on dest.
func (r *rig) seed(dest jms.Destination, n int) {
	require.NoError(r, r.broker.Publish(dest, numbered(n)...))
}

func numbered(n int) []*jms.Message {
	msgs := make([]*jms.Message, n)
	for i := range msgs {
		msgs[i] = jms.NewTextMessage(strconv.Itoa(i))
	}
	return msgs
}

// pool runs workers until the test ends.
func (r *rig) pool(k *jms.Consumer, workers int, fn func([]*jms.Message, *jms.Tx) error) {
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for err := error(nil); err == nil; {
				err = k.Process(r.ctx, fn)
			}
		})
	}
	r.Cleanup(wg.Wait)
}

func (r *rig) receive(k *jms.Consumer) *jms.Message {
	msg, err := k.Receive(r.ctx)
	require.NoError(r, err)
	return msg
}

// waitForOrders waits until that queue is empty.
func (r *rig) waitForOrders() {
	require.NoError(r, r.broker.WaitDepth(r.ctx, orders, 0))
}

func (r *rig) texts(msgs ...*jms.Message) []string {
	texts := make([]string, len(msgs))
	for i, msg := range msgs {
		var err error
		texts[i], err = msg.Text()
		assert.NoError(r, err)
	}
	return texts
}

// journal is a list that handlers on several goroutines can add to.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entries ...T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entries...)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]T(nil), j.entries...)
}

// elapse moves the fake clock on, and lets all that became due finish.
func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}
