package activemq

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

func TestAFullQueueHoldsUpOnlyItsSenders(t *testing.T) {
	s := servers.Shared(t, servers.ActiveMQ{})
	onBothProtocols(t, func(t *testing.T, scheme string) {
		for _, senders := range []int{1, 16} {
			t.Run(strconv.Itoa(senders)+" senders", func(t *testing.T) {
				conn := testkit.Connect(t, s.URL(scheme))
				f := newFlood(conn, jms.Queue(servers.SmallQueues+servers.Unique(t)), senders, 200)
				f.untilHeldUp(t)
				assert.True(t, conn.Status().Blocked)
				assert.NoError(t, f.tpl.Send(testkit.Context(t), jms.Queue(servers.Unique(t)), "another queue"))
				f.finishWhileDraining(t)
			})
		}
	})
}

func TestAFullStoreHoldsUpSendersButNotConsumers(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, scheme string) {
		s := servers.Start(t, servers.ActiveMQ{StoreLimit: 8 << 20, NoScheduler: true})
		f := newFlood(testkit.Connect(t, s.URL(scheme)), jms.Queue(servers.Unique(t)), 16, 1000)
		f.untilHeldUp(t)
		f.finishWhileDraining(t)
	})
}

func TestCloseObeysItsContextAtAFullQueue(t *testing.T) {
	s := servers.Shared(t, servers.ActiveMQ{})
	onBothProtocols(t, func(t *testing.T, scheme string) {
		conn, err := gojms.Connect(testkit.Context(t), s.URL(scheme))
		require.NoError(t, err)
		f := newFlood(conn, jms.Queue(servers.SmallQueues+servers.Unique(t)), 1, 200)
		f.untilHeldUp(t)
		outcome := make(chan error, 1)
		require.NoError(t, f.tpl.SendAsync(testkit.Context(t), f.queue, padding, func(err error) { outcome <- err }))

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		start := time.Now()
		assert.ErrorIs(t, conn.Close(ctx), context.DeadlineExceeded)
		assert.Less(t, time.Since(start), 10*time.Second)
		assert.Error(t, testkit.Await(t, outcome))
	})
}

// A flood is more numbered messages than the broker has room for.
type flood struct {
	conn    *jms.Connection
	tpl     *template.Template
	queue   jms.Destination
	senders int
	unsent  chan int

	mu       sync.Mutex
	outcomes map[int]error
}

var padding = strings.Repeat(" ", 16<<10)

func newFlood(conn *jms.Connection, queue jms.Destination, senders, count int) *flood {
	f := &flood{
		conn: conn, tpl: template.New(conn), queue: queue, senders: senders,
		unsent: make(chan int, count), outcomes: map[int]error{},
	}
	for n := range count {
		f.unsent <- n
	}
	close(f.unsent)
	return f
}

// send has each sender go on until a send fails or takes longer than patience, and returns their errors.
func (f *flood) send(ctx context.Context, patience time.Duration) []error {
	errs := make([]error, f.senders)
	var senders sync.WaitGroup
	for i := range errs {
		senders.Go(func() {
			for n := range f.unsent {
				ctx, cancel := context.WithTimeout(ctx, patience)
				errs[i] = f.tpl.Send(ctx, f.queue, strconv.Itoa(n)+padding)
				cancel()
				f.mu.Lock()
				f.outcomes[n] = errs[i]
				f.mu.Unlock()
				if errs[i] != nil {
					return
				}
			}
		})
	}
	senders.Wait()
	return errs
}

func (f *flood) untilHeldUp(t *testing.T) {
	t.Helper()
	for _, err := range f.send(testkit.Context(t), 2*time.Second) {
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, jms.ErrBlocked)
	}
}

// finishWhileDraining sends the rest, which fit only if a listener on the same connection can
// acknowledge, and checks what arrives against what each sender was told.
func (f *flood) finishWhileDraining(t *testing.T) {
	t.Helper()
	const marker = -1
	ctx := testkit.Context(t)
	copies, ended := map[int]int{}, make(chan struct{})
	c := listener.New(f.conn)
	listener.Handle(c, f.queue, func(_ context.Context, text string) error {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if copies[n]++; n == marker {
			close(ended)
		}
		return err
	})
	testkit.Listen(t, c)

	require.NoError(t, errors.Join(f.send(ctx, time.Minute)...))
	require.NoError(t, f.tpl.Send(ctx, f.queue, strconv.Itoa(marker)))
	testkit.Await(t, ended)
	require.NoError(t, c.Stop(ctx))

	assertOutcomes(t, f.outcomes, copies)
}
