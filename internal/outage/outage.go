// Package outage holds the tests of what a program sees when its link or its broker fails. They are
// written once, and run on mqtest and on real brokers, over every protocol.
package outage

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
)

// Broker is what a scenario runs on.
type Broker struct {
	// URLs are those of a broker or of a pair, with no login or options.
	URLs []string
	// Current returns the one of URLs that serves.
	Current        func() string
	User, Password string
	// TLSAddr is the host and port at which a broker expects TLS.
	TLSAddr string
	// Dialer is nil for the network.
	Dialer gojms.Dialer
	// Restart kills the broker, and returns once it or its standby serves.
	Restart func() error
	// FakeClock says that waiting costs nothing, so that timeouts keep their defaults.
	FakeClock bool
}

// Scenario is one test.
type Scenario struct {
	Name string
	// Alone means that it kills the broker or measures time, so no other may run beside it.
	Alone bool
	test  func(*scene)
}

// Run runs the scenario on b.
func (s Scenario) Run(t *testing.T, b Broker) {
	limit := 3 * time.Minute
	if b.FakeClock {
		limit = 2 * time.Hour
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	s.test(&scene{Broker: b, t: t, ctx: ctx, proxy: proxy.New(t, b.Dialer, 0), queue: jms.Queue(uniqueName())})
}

func uniqueName() string { return "outage." + rand.Text() }

type scene struct {
	Broker
	t     *testing.T
	ctx   context.Context // its deadline matters only on failure
	proxy *proxy.Proxy
	queue jms.Destination
}

func (s *scene) list() string { return "failover:(" + strings.Join(s.URLs, ",") + ")" }

func (s *scene) scheme() string {
	scheme, _, _ := strings.Cut(s.URLs[0], "://")
	return scheme
}

// client is a connection, with its events.
type client struct {
	*jms.Connection
	*scene
	events chan jms.Event
}

// open returns a client behind the proxy that has not dialled yet.
func (s *scene) open(url string, opts ...gojms.Option) client {
	s.t.Helper()
	c := client{scene: s, events: make(chan jms.Event, 1000)}
	var err error
	c.Connection, err = gojms.Open(url, append([]gojms.Option{
		gojms.WithDialer(s.proxy), gojms.WithCredentials(s.User, s.Password),
		gojms.WithLogger(slog.New(slog.DiscardHandler)), gojms.WithWatcher(func(e jms.Event) { c.events <- e }),
	}, opts...)...)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, c.Close(context.Background())) })
	return c
}

func (s *scene) connect(url string, opts ...gojms.Option) client {
	s.t.Helper()
	c := s.open(url, opts...)
	require.NoError(s.t, c.Connect(s.ctx))
	return c
}

// bystander returns a client that the proxy cannot harm.
func (s *scene) bystander() client { return s.connect(s.list(), gojms.WithDialer(s.Dialer)) }

func (s *scene) eventually(what string, done func() bool) {
	s.t.Helper()
	for wait := time.Millisecond; !done(); wait += wait / 8 {
		require.NoError(s.t, s.ctx.Err(), what)
		time.Sleep(wait)
	}
}

// await skips events up to the next of the given kind.
func (c client) await(kind jms.EventKind) jms.Event {
	c.t.Helper()
	for {
		select {
		case e := <-c.events:
			if e.Kind == kind {
				return e
			}
		case <-c.ctx.Done():
			require.FailNow(c.t, "no event: "+kind.String())
		}
	}
}

func (c client) send(dest jms.Destination, texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		require.NoError(c.t, c.Send(c.ctx, dest, jms.NewTextMessage(text)))
	}
}

func (c client) consume(mode jms.AckMode, dest jms.Destination, cfg jms.ConsumerConfig) *jms.Consumer {
	c.t.Helper()
	session, err := c.NewSession(mode)
	require.NoError(c.t, err)
	consumer, err := session.NewConsumer(c.ctx, dest, cfg)
	require.NoError(c.t, err)
	return consumer
}

func (s *scene) receive(consumer *jms.Consumer) (*jms.Message, string) {
	s.t.Helper()
	msg, err := consumer.Receive(s.ctx)
	require.NoError(s.t, err)
	text, err := msg.Text()
	require.NoError(s.t, err)
	return msg, text
}

// receiveUntil returns what comes before the marker.
func (s *scene) receiveUntil(consumer *jms.Consumer, marker string) (before []string) {
	s.t.Helper()
	for {
		_, text := s.receive(consumer)
		if text == marker {
			return before
		}
		before = append(before, text)
	}
}

// queued takes all that is on the scene's queue.
func (s *scene) queued() []string {
	s.t.Helper()
	c := s.bystander()
	c.send(s.queue, "end")
	return s.receiveUntil(c.consume(jms.AutoAck, s.queue, jms.ConsumerConfig{}), "end")
}
