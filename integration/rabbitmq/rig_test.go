// Package rabbitmq_test checks on a real RabbitMQ what is particular to it. Tests that need to see
// single commands and deliveries drive a link; the others use a connection, as programs do.
package rabbitmq_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/transport/amqp"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

func TestMain(m *testing.M) { servers.Main(m) }

// patience matters only when a test fails.
const patience = 60 * time.Second

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func shared(t *testing.T) *servers.Server { return servers.Shared(t, servers.RabbitMQ{}) }

// plainClient returns a channel of another AMQP client.
func plainClient(t *testing.T) *amqp091.Channel { return plainClientOf(t, shared(t)) }

func plainClientOf(t *testing.T, s *servers.Server) *amqp091.Channel {
	t.Helper()
	conn, err := amqp091.Dial(s.URL("amqp"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	ch, err := conn.Channel()
	require.NoError(t, err)
	return ch
}

// rig is a link with its events in channels.
type rig struct {
	t *testing.T
	jms.Link
	name      string
	lastID    atomic.Int64
	delivered chan *jms.Delivery
	drained   chan uint64
	cancelled chan error
}

func transportTo(s *servers.Server) jms.Transport {
	return amqp.New(amqp.Options{HostPort: s.Addr("amqp")})
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r, err := dialRig(t, transportTo(shared(t)), "")
	require.NoError(t, err)
	return r
}

func dialRig(t *testing.T, transport jms.Transport, clientID string) (r *rig, err error) {
	r = &rig{
		t: t, name: "ID:" + servers.Unique(t),
		delivered: make(chan *jms.Delivery, 10000), drained: make(chan uint64, 100), cancelled: make(chan error, 100),
	}
	r.Link, err = transport.Dial(bounded(t), jms.Hello{Name: r.name, ClientID: clientID, Events: jms.Events{
		Deliver:   func(_ uint64, d *jms.Delivery) { r.delivered <- new(*d) },
		Drained:   func(id uint64) { r.drained <- id },
		Cancelled: func(_ uint64, cause error) { r.cancelled <- cause },
		Blocked:   func(bool) {},
		Fault:     func(err error) { t.Errorf("fault: %v", err) },
		Lost:      func(cause error) { assert.ErrorIs(t, cause, jms.ErrClosed) },
	}})
	if err == nil {
		t.Cleanup(r.close)
	}
	return r, err
}

func (r *rig) close() { assert.NoError(r.t, r.Close(bounded(r.t))) }

func (r *rig) start(cmd jms.Command) <-chan error {
	result := make(chan error, 1)
	r.Submit(cmd, func(err error) { result <- err })
	return result
}

func (r *rig) try(cmd jms.Command) error {
	r.t.Helper()
	return testkit.Await(r.t, r.start(cmd))
}

func (r *rig) must(cmds ...jms.Command) {
	r.t.Helper()
	for _, cmd := range cmds {
		require.NoError(r.t, r.try(cmd), cmd.Op())
	}
}

func (r *rig) text(to jms.Destination, text string) *jms.Send {
	return &jms.Send{
		Sequence: r.lastID.Add(1), Destination: to, Persistent: true, Priority: jms.DefaultPriority,
		Body: jms.Body{Kind: jms.TextBody, Text: text},
	}
}

// fill sends the texts "0", "1" and so on.
func (r *rig) fill(to jms.Destination, n int) {
	r.t.Helper()
	for i := range n {
		r.Submit(r.text(to, fmt.Sprint(i)), nil)
	}
	r.must(&jms.Ping{})
}

func (r *rig) subscribe(from jms.Destination, window int) uint64 {
	r.t.Helper()
	id := uint64(r.lastID.Add(1))
	r.must(&jms.Subscribe{ID: id, Destination: from, Window: window})
	return id
}

func (r *rig) next() *jms.Delivery {
	r.t.Helper()
	return testkit.Await(r.t, r.delivered)
}

func (r *rig) expect(texts ...string) (tags []jms.Tag) {
	r.t.Helper()
	for _, text := range texts {
		d := r.next()
		require.Equal(r.t, text, d.Body.Text)
		tags = append(tags, d.Tag)
	}
	return tags
}

// takeAll consumes what a queue holds.
func (r *rig) takeAll(queue jms.Destination) (texts []string) {
	r.t.Helper()
	id := r.subscribe(queue, 0)
	for {
		r.must(&jms.Pull{Subscription: id})
		select {
		case <-r.drained:
			r.must(&jms.Unsubscribe{ID: id})
			return texts
		case d := <-r.delivered:
			texts = append(texts, d.Body.Text)
			r.Submit(&jms.Ack{Subscription: id, Tags: []jms.Tag{d.Tag}}, nil)
		}
	}
}

func (r *rig) declare(q rabbitmq.DeclareQueue) jms.Destination {
	r.t.Helper()
	q.Name = servers.Unique(r.t)
	r.must(&q)
	return jms.Queue(q.Name)
}

// onEachKindOfQueue runs test with a new classic queue and a new quorum queue.
func onEachKindOfQueue(t *testing.T, test func(t *testing.T, r *rig, queue jms.Destination)) {
	t.Run("classic", func(t *testing.T) { test(t, newRig(t), jms.Queue(servers.Unique(t))) })
	t.Run("quorum", func(t *testing.T) {
		r := newRig(t)
		test(t, r, r.declare(rabbitmq.DeclareQueue{Quorum: true}))
	})
}

func assertRefused(t *testing.T, err error, class string) {
	t.Helper()
	var refusal *jms.BrokerError
	if assert.ErrorAs(t, err, &refusal) {
		assert.Equal(t, class, refusal.Class, refusal.Text)
	}
}
