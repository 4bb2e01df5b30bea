package rabbitmq_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/rabbitmq"
	"github.com/gojms/gojms/template"
)

// client is a connection, as a program uses it.
type client struct {
	t    *testing.T
	ctx  context.Context
	conn *jms.Connection
	*template.Template
}

func newClient(t *testing.T, conn *jms.Connection) client {
	return client{t, testkit.Context(t), conn, template.New(conn)}
}

func sharedClient(t *testing.T) client {
	return newClient(t, testkit.Connect(t, shared(t).URL("amqp")))
}

func (c client) exec(cmds ...jms.Command) {
	c.t.Helper()
	for _, cmd := range cmds {
		require.NoError(c.t, c.conn.Exec(c.ctx, cmd))
	}
}

func (c client) send(to jms.Destination, text string, options ...template.SendOption) {
	c.t.Helper()
	require.NoError(c.t, c.Send(c.ctx, to, text, options...))
}

func (c client) receive(from jms.Destination) string {
	c.t.Helper()
	text, err := template.Receive[string](c.ctx, c.Template, from)
	require.NoError(c.t, err)
	return text
}

func TestTheExampleShowsThreeKindsOfExchange(t *testing.T) {
	out, err := exec.Command("go", "run", "-C", "../..", "./examples/rabbitmq", "-url", shared(t).URL("amqp")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, `fanout exchange, binding "":
  card declined
  invoice sent
  parcel lost
direct exchange, binding "billing.error":
  card declined
topic exchange, binding "*.error":
  card declined
  parcel lost
`, string(out))
}

func TestAMandatorySendNeedsABinding(t *testing.T) {
	c, name := sharedClient(t), servers.Unique(t)
	bind := rabbitmq.Bind{Queue: name, Exchange: name, Key: "resize"}
	jobs := rabbitmq.Route{Exchange: name, Key: "resize", Mandatory: true}.Destination()
	assertRefused(t, c.Send(c.ctx, jobs, "no exchange"), "NOT_FOUND")
	c.exec(&rabbitmq.DeclareExchange{Name: name, Kind: rabbitmq.Direct}, &rabbitmq.DeclareQueue{Name: name}, &bind)
	c.send(jobs, "bound")

	c.exec(new(rabbitmq.Unbind(bind)))
	err := c.Send(c.ctx, jobs, "unbound")
	assert.ErrorIs(t, err, jms.ErrRefused)
	assertRefused(t, err, "NO_ROUTE")
	assert.ErrorIs(t, template.SendBatch(c.ctx, c.Template, jobs, []string{"a", "b"}), jms.ErrRefused)
	c.send(rabbitmq.Exchange(name, "resize"), "dropped, as on a topic")

	counts := &rabbitmq.InspectQueue{Name: name}
	c.exec(counts)
	assert.Equal(t, 1, counts.Ready)
	m, err := template.Receive[*jms.Message](c.ctx, c.Template, jms.Queue(name))
	require.NoError(t, err)
	assert.Equal(t, rabbitmq.Exchange(name, "resize"), m.OriginalDestination())
}

func TestAListenerOnAnExchangeSeesEachKey(t *testing.T) {
	c, name := sharedClient(t), servers.Unique(t)
	c.exec(&rabbitmq.DeclareExchange{Name: name, Kind: rabbitmq.Topic})
	container, keys := listener.New(c.conn), make(chan string, 3)
	listener.Handle(container, rabbitmq.Exchange(name, "#.error"), func(_ context.Context, m *jms.Message) error {
		route, _ := rabbitmq.RouteOf(m.Destination())
		keys <- route.Key
		return nil
	})
	testkit.Listen(t, container)
	for _, key := range []string{"eu.billing.error", "eu.billing.info", "error"} {
		c.send(rabbitmq.Exchange(name, key), "x")
	}
	assert.Equal(t, "eu.billing.error", testkit.Await(t, keys))
	assert.Equal(t, "error", testkit.Await(t, keys))
}

func TestQueuesOfOtherProgramsAreUsedAsTheyAre(t *testing.T) {
	for kind, arguments := range map[string]amqp091.Table{
		"plain":   nil,
		"bounded": {"x-max-length": int32(1000), "x-message-ttl": int32(600_000), "x-single-active-consumer": true},
		"quorum":  {"x-queue-type": "quorum", "x-delivery-limit": int32(2)},
	} {
		t.Run(kind, func(t *testing.T) {
			c, queue, dead := sharedClient(t), jms.Queue(servers.Unique(t)), jms.Queue(servers.Unique(t))
			declare := func() {
				_, err := plainClient(t).QueueDeclare(queue.Name(), true, false, false, false, arguments)
				require.NoError(t, err)
			}
			declare()
			c.send(queue, "first")
			assert.Equal(t, "first", c.receive(queue))

			container, handled := listener.New(c.conn), make(chan string, 100)
			listener.Handle(container, queue, func(_ context.Context, text string) error {
				handled <- text
				if text == "bad" {
					return assert.AnError
				}
				return nil
			}, listener.DeadLetter(dead), listener.Redelivery(jms.RedeliveryPolicy{MaxDeliveries: 4, Delay: jms.NoDelay}))
			testkit.Listen(t, container)
			require.NoError(t, template.SendBatch(c.ctx, c.Template, queue, []string{"bad", "good"}))
			for _, want := range []string{"bad", "bad", "bad", "bad", "good"} { // retries do not count against a delivery limit
				assert.Equal(t, want, testkit.Await(t, handled))
			}
			assert.Equal(t, "bad", c.receive(dead))
			declare()
		})
	}
}

func TestAnExpiredMessageCanBeReadFromItsDeadLetterQueue(t *testing.T) {
	c, graveyard, mortal := sharedClient(t), jms.Queue(servers.Unique(t)), jms.Queue(servers.Unique(t))
	c.exec(&rabbitmq.DeclareQueue{Name: graveyard.Name()}, &rabbitmq.DeclareQueue{Name: mortal.Name(), Arguments: rabbitmq.Arguments{
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": graveyard.Name(), "x-message-ttl": 50 * time.Millisecond,
	}})
	for _, delay := range []time.Duration{0, 11 * time.Millisecond} {
		c.send(mortal, "brief", template.TTL(time.Millisecond), template.Delay(delay))
		m, err := template.Receive[*jms.Message](c.ctx, c.Template, graveyard)
		require.NoError(t, err)
		assert.Equal(t, mortal, m.OriginalDestination())
		reason, _ := m.Property("x-first-death-reason")
		assert.Equal(t, "expired", reason)
	}
}

func TestAMessagePastTheLimitStaysOnTheBroker(t *testing.T) {
	c, queue, large := sharedClient(t), jms.Queue(servers.Unique(t)), strings.Repeat("x", 300_000)
	c.send(queue, large)
	losses := make(chan error, 1)
	strict := testkit.Connect(t, shared(t).URL("amqp"), gojms.WithLimits(gojms.Limits{FrameSize: 200_000}), gojms.WithWatcher(func(e jms.Event) {
		if e.Kind == jms.EventInterrupted && len(losses) == 0 {
			losses <- e.Err
		}
	}))
	session, err := strict.NewSession(jms.AutoAck)
	require.NoError(t, err)
	go session.NewConsumer(c.ctx, queue, jms.ConsumerConfig{}) //nolint:errcheck // the link may end before the answer comes
	assert.ErrorContains(t, testkit.Await(t, losses), "300000 bytes, and the frame size limit is 200000")
	require.NoError(t, strict.Close(c.ctx))
	assert.Equal(t, large, c.receive(queue))
}

func TestWorkIsSharedFairly(t *testing.T) {
	c, queue := sharedClient(t), jms.Queue(servers.Unique(t))
	stuck, release, handled := make(chan string, 1), make(chan struct{}), make(chan string, 100)
	slow, quick := listener.New(sharedClient(t).conn), listener.New(c.conn)
	listener.Handle(slow, queue, func(_ context.Context, text string) error {
		stuck <- text
		<-release
		return nil
	}, listener.Prefetch(1))
	listener.Handle(quick, queue, func(_ context.Context, text string) error { handled <- text; return nil })
	testkit.Listen(t, slow)
	defer close(release)
	for i := range 100 {
		require.NoError(t, c.SendAsync(c.ctx, queue, fmt.Sprint(i), nil))
	}
	assert.Equal(t, "0", testkit.Await(t, stuck))
	testkit.Listen(t, quick)
	for i := 1; i < 100; i++ {
		assert.Equal(t, fmt.Sprint(i), testkit.Await(t, handled))
	}
}
