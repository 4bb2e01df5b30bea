package rabbitmq_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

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

// TestOnAServerOfItsOwn holds the tests that configure or kill RabbitMQ, which is slow to start.
func TestOnAServerOfItsOwn(t *testing.T) {
	s := servers.Start(t, servers.RabbitMQ{TLS: true})
	t.Run("TLS", func(t *testing.T) { testTLS(t, s) })
	t.Run("logins and virtual hosts", func(t *testing.T) { testLogins(t, s) })
	t.Run("a memory alarm", func(t *testing.T) { testAlarm(t, s) })
	t.Run("a message that is due too early in a start", func(t *testing.T) { testGate(t, s) })
	t.Run("kill", func(t *testing.T) { testKill(t, s) })
	t.Run("kill just after a declaration", func(t *testing.T) { testKillAtOnce(t, s) })
}

func control(t *testing.T, s *servers.Server, args ...string) {
	t.Helper()
	_, err := s.Control(args...)
	require.NoError(t, err)
}

// dialError returns why url cannot be used. In a failover list, only a fault that waiting cannot cure ends the dialling.
func dialError(t *testing.T, url string, options ...gojms.Option) error {
	t.Helper()
	_, err := gojms.Connect(testkit.Context(t), "failover:("+url+")", options...)
	require.Error(t, err)
	require.NotErrorIs(t, err, context.DeadlineExceeded)
	return err
}

func testTLS(t *testing.T, s *servers.Server) {
	trust := gojms.WithTLS(s.Certificates().ClientConfig())
	c, queue := newClient(t, testkit.Connect(t, s.URL("amqps"), trust)), jms.Queue(servers.Unique(t))
	c.send(queue, "secret")
	assert.Equal(t, "secret", c.receive(queue))

	for want, err := range map[string]error{
		"certificate is not accepted": dialError(t, s.URL("amqps")),
		"use amqps://":                dialError(t, "amqp://"+s.Addr("amqps")),
		"use amqp://":                 dialError(t, "amqps://"+s.Addr("amqp"), trust),
	} {
		assert.ErrorIs(t, err, jms.ErrIncompatible)
		assert.ErrorContains(t, err, want)
	}
}

func testLogins(t *testing.T, s *servers.Server) {
	control(t, s, "add_vhost", "eu/shop")
	control(t, s, "add_user", "app", "hunter2")
	control(t, s, "set_permissions", "-p", "eu/shop", "app", "^own", "^own|amq.default", "^own")
	app, queue := "amqp://app:hunter2@"+s.Addr("amqp"), jms.Queue("own."+servers.Unique(t))
	shop := newClient(t, testkit.Connect(t, app+"/eu%2Fshop"))
	shop.send(queue, "in the shop")
	assertRefused(t, shop.Send(shop.ctx, jms.Queue("foreign"), "x"), "ACCESS_REFUSED")
	for _, path := range []string{"", "/", "/%2F"} {
		root := newClient(t, testkit.Connect(t, s.URL("amqp")+path))
		root.send(queue, "in the root")
		assert.Equal(t, "in the root", root.receive(queue))
	}
	assert.Equal(t, "in the shop", shop.receive(queue))

	for want, url := range map[string]string{
		"Login was refused":       strings.Replace(app, "hunter2", "hunter22", 1) + "/eu%2Fshop",
		"vhost nowhere not found": app + "/nowhere",
		"access to vhost '/'":     app,
	} {
		err := dialError(t, url)
		assert.ErrorIs(t, err, jms.ErrAuthentication)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func testAlarm(t *testing.T, s *servers.Server) {
	events := make(chan jms.EventKind, 100)
	c := newClient(t, testkit.Connect(t, s.URL("amqp"), gojms.WithWatcher(func(e jms.Event) { events <- e.Kind })))
	leaving, err := gojms.Connect(c.ctx, s.URL("amqp"))
	require.NoError(t, err)
	queue := jms.Queue(servers.Unique(t))
	const backlog = 100 // more than a prefetch
	for range backlog {
		require.NoError(t, c.SendAsync(c.ctx, queue, "before", nil))
	}
	require.NoError(t, c.Flush(c.ctx))
	briefly := func() context.Context {
		ctx, cancel := context.WithTimeout(c.ctx, 200*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}

	control(t, s, "set_vm_memory_high_watermark", "0.0001")
	// The broker stops reading after a connection's first message, which it may still confirm.
	held := make(chan error, 1)
	for c.Send(briefly(), jms.Topic("unheard"), "x") == nil { //nolint:revive // the work is in the condition
	}
	require.NoError(t, c.SendAsync(c.ctx, queue, "during", func(err error) { held <- err }))
	for !c.conn.Status().Blocked {
		testkit.Await(t, events)
	}
	err = c.Send(briefly(), queue, "doubtful")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorIs(t, err, jms.ErrBlocked)
	assert.ErrorIs(t, err, jms.ErrOutcomeUnknown)

	container, handled := listener.New(c.conn), make(chan string, 2*backlog)
	listener.Handle(container, queue, func(_ context.Context, text string) error { handled <- text; return nil })
	testkit.Listen(t, container)
	for range backlog {
		assert.Equal(t, "before", testkit.Await(t, handled))
	}
	assert.NoError(t, c.conn.Ping(c.ctx))

	for range 3 {
		require.NoError(t, leaving.SendAsync(c.ctx, jms.Topic("unheard"), jms.NewEmptyMessage(), func(error) {}))
	}
	assert.ErrorIs(t, leaving.Close(briefly()), context.DeadlineExceeded)

	control(t, s, "set_vm_memory_high_watermark", "0.4")
	assert.NoError(t, testkit.Await(t, held))
	assert.Equal(t, "during", testkit.Await(t, handled))
	for c.conn.Status().Blocked {
		testkit.Await(t, events)
	}
}

// testGate stands for a broker that is starting, and has yet to restore its last binding.
func testGate(t *testing.T, s *servers.Server) {
	const gate, behind = "~gojms.delay.gate", "gojms.delay.sort"
	control(t, s, "eval", "application:set_env(rabbit, dead_letter_worker_publisher_confirm_timeout, 100).") // the pause between tries
	c, queue := newClient(t, testkit.Connect(t, s.URL("amqp"))), jms.Queue(servers.Unique(t))
	c.send(queue, "first", template.Delay(time.Millisecond))
	require.Equal(t, "first", c.receive(queue))
	sources, err := s.Control("list_bindings", "--silent", "source_name")
	require.NoError(t, err)
	require.Equal(t, gate, slices.Max(strings.Fields(sources)))

	plain := plainClientOf(t, s)
	require.NoError(t, plain.ExchangeUnbind(behind, "", gate, false, nil))
	c.send(queue, "held", template.Delay(time.Millisecond))
	require.Eventually(t, func() bool { return strings.Contains(s.Log(), "Cannot forward any dead-letter messages") }, patience, 10*time.Millisecond)
	require.NoError(t, plain.ExchangeBind(behind, "", gate, false, nil))
	assert.Equal(t, "held", c.receive(queue))
}

func testKill(t *testing.T, s *servers.Server) {
	c := newClient(t, testkit.Connect(t, s.URL("amqp"), gojms.WithClientID("survivor")))
	classic, quorum, later := jms.Queue(servers.Unique(t)), jms.Queue(servers.Unique(t)), jms.Queue(servers.Unique(t))
	topic := jms.Topic(servers.Unique(t))
	c.exec(&rabbitmq.DeclareQueue{Name: quorum.Name(), Quorum: true})
	session, err := c.conn.NewSession(jms.AutoAck)
	require.NoError(t, err)
	subscribe := func() *jms.Consumer {
		k, err := session.NewConsumer(c.ctx, topic, jms.ConsumerConfig{Durable: "audit"})
		require.NoError(t, err)
		return k
	}
	require.NoError(t, subscribe().Close(c.ctx))

	const n = 50
	for i := range n {
		c.send(topic, fmt.Sprint(i))
		c.send(quorum, fmt.Sprint(i))
		c.send(classic, fmt.Sprint(i))
	}
	c.send(later, "delayed", template.Delay(time.Second))
	require.NoError(t, s.Restart())

	c.ctx = testkit.Context(t)
	subscriber := subscribe()
	for i := range n {
		require.Equal(t, fmt.Sprint(i), c.receive(classic))
		require.Equal(t, fmt.Sprint(i), c.receive(quorum))
		m, err := subscriber.Receive(c.ctx)
		require.NoError(t, err)
		text, err := m.Text()
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(i), text)
	}
	assert.Equal(t, "delayed", c.receive(later))
}

// testKillAtOnce kills the broker within the second that it takes to save a new quorum queue by itself.
// Only the latest queue is at risk, so each has a kill of its own. In testKill it is a delay's.
func testKillAtOnce(t *testing.T, s *servers.Server) {
	control(t, s, "add_user", "narrow", "hunter2")
	control(t, s, "set_permissions", "narrow", "^exact$", ".*", ".*")
	for name, url := range map[string]string{
		"free":  s.URL("amqp"),
		"exact": "amqp://narrow:hunter2@" + s.Addr("amqp"), // who may declare no other queue
	} {
		c, queue := newClient(t, testkit.Connect(t, url)), jms.Queue(name)
		c.exec(&rabbitmq.DeclareQueue{Name: name, Quorum: true}, &rabbitmq.Bind{Queue: name, Exchange: "amq.direct", Key: name})
		c.send(queue, "before")
		require.NoError(t, s.Restart())

		c.send(rabbitmq.Exchange("amq.direct", name), "after")
		assert.Equal(t, "before", c.receive(queue))
		assert.Equal(t, "after", c.receive(queue))
	}
	queues, err := s.Control("list_queues", "name")
	require.NoError(t, err)
	assert.NotContains(t, queues, ".gojms-", "a scratch queue is left")
}

func TestAnAMQP10PortIsNamed(t *testing.T) {
	// ActiveMQ's AMQP 1.0 answers every other version with its own header.
	port, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer port.Close()
	go func() {
		if conn, err := port.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.CopyN(io.Discard, conn, 8)
			_, _ = io.WriteString(conn, "AMQP\x03\x01\x00\x00")
		}
	}()
	err = dialError(t, "amqp://"+port.Addr().String())
	assert.ErrorIs(t, err, jms.ErrIncompatible)
	assert.ErrorContains(t, err, "speaks AMQP 1.0")
}
