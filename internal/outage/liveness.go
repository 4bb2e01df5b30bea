package outage

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
)

// promptly is far below every timeout that a call which fails at once might have waited for instead.
const promptly = 5 * time.Second

func (s *scene) failsPromptly(call func() error) error {
	s.t.Helper()
	start := time.Now()
	err := call()
	require.Error(s.t, err)
	assert.Less(s.t, time.Since(start), promptly, "%v", err)
	return err
}

// shorten returns url as it is under a fake clock, and otherwise with an option that saves time.
func (s *scene) shorten(url, option string) string {
	if s.FakeClock {
		return url
	}
	return url + "?" + option
}

func noBroker(s *scene) {
	s.proxy.SetDoor(proxy.Refusing)
	c, hasty := s.open(s.list()), s.open(s.list()+"?timeout=200")
	for range 2 { // before the first link, and after one is lost
		err := s.failsPromptly(func() error { return c.Ping(s.ctx) })
		assert.ErrorIs(s.t, err, jms.ErrDisconnected)
		s.eventually("a dial fails", func() bool { return strings.Contains(c.Ping(s.ctx).Error(), "refused") })

		ctx, cancel := context.WithTimeout(s.ctx, 200*time.Millisecond)
		err = s.failsPromptly(func() error { return c.Send(ctx, s.queue, jms.NewTextMessage("never")) })
		cancel()
		for _, want := range []error{jms.ErrNotSent, context.DeadlineExceeded, syscall.ECONNREFUSED} {
			assert.ErrorIs(s.t, err, want)
		}
		assert.ErrorContains(s.t, err, s.URLs[0])
		err = s.failsPromptly(func() error { return hasty.Send(s.ctx, s.queue, jms.NewTextMessage("never")) })
		assert.ErrorIs(s.t, err, jms.ErrNotSent)

		s.proxy.SetDoor(proxy.Open)
		s.eventually("health is up", func() bool { return c.Ping(s.ctx) == nil && hasty.Ping(s.ctx) == nil })
		s.proxy.SetDoor(proxy.Refusing)
		s.proxy.Cut()
		c.await(jms.EventInterrupted)
		hasty.await(jms.EventInterrupted)
	}
	assert.Empty(s.t, s.queued())
}

type dialerFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (f dialerFunc) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return f(ctx, network, address)
}

func silentPeer(s *scene) {
	const host = "silent.invalid"
	mute := proxy.New(s.t, nil, 0)
	mute.SetDoor(proxy.Silent)
	silent := s.scheme() + "://" + host
	dialer := gojms.WithDialer(dialerFunc(func(ctx context.Context, network, address string) (net.Conn, error) {
		if strings.HasPrefix(address, host) {
			return mute.DialContext(ctx, network, address)
		}
		return s.proxy.DialContext(ctx, network, address)
	}))

	ctx, cancel := context.WithCancel(s.ctx)
	time.AfterFunc(100*time.Millisecond, cancel)
	err := s.failsPromptly(func() error { _, err := gojms.Connect(ctx, silent, dialer); return err })
	assert.ErrorIs(s.t, err, context.Canceled)

	start := time.Now()
	_, err = gojms.Connect(s.ctx, s.shorten(silent, "wireFormat.maxInactivityDurationInitalDelay=200"), dialer)
	assert.ErrorContains(s.t, err, host)
	assert.LessOrEqual(s.t, time.Since(start), 10*time.Second, "the handshake has a timeout")
	s.eventually("the sockets are closed", func() bool { return len(mute.Links()) == 0 })

	c := s.connect("failover:("+silent+","+s.Current()+")?randomize=false", dialer)
	assert.Equal(s.t, s.Current(), c.Status().Address)
}

func deadLink(s *scene) {
	c := s.connect(s.shorten(s.list(), "wireFormat.maxInactivityDuration=2000"), gojms.WithClientID(uniqueName()))
	consumer := c.consume(jms.AutoAck, s.queue, jms.ConsumerConfig{})
	c.send(s.queue, "before")
	for _, l := range s.proxy.Links() {
		l.Stall(proxy.ToBroker, proxy.ToClient)
	}
	start := time.Now()
	c.send(s.queue, "after")
	assert.Less(s.t, time.Since(start), 2*time.Minute)
	assert.Error(s.t, c.await(jms.EventInterrupted).Err)
	s.receiveUntil(consumer, "after")
}

func heartbeats(s *scene) {
	url, work := s.list()+"?wireFormat.maxInactivityDuration=3000", 10*time.Second
	slow, sender := s.connect(url), s.connect(url)
	sender.send(s.queue, "slow")
	for range 50 {
		sender.send(s.queue, strings.Repeat("backlog", 2000))
	}
	consumer := slow.consume(jms.IndividualAck, s.queue, jms.ConsumerConfig{Prefetch: new(50)})
	require.NoError(s.t, consumer.Process(s.ctx, func(msgs []*jms.Message, _ *jms.Tx) error {
		for start := time.Now(); time.Since(start) < work; time.Sleep(work / 50) {
			assert.NoError(s.t, sender.SendUnconfirmed(s.ctx, jms.Topic(s.queue.Name()), jms.NewTextMessage("tick")))
		}
		assert.NoError(s.t, msgs[0].Ack(s.ctx))
		return nil
	}))
	for _, c := range []client{slow, sender} {
		require.NoError(s.t, c.Close(s.ctx))
		for range len(c.events) {
			e := <-c.events
			assert.NotEqual(s.t, jms.EventInterrupted, e.Kind, "%v", e.Err)
		}
	}
	assert.NotContains(s.t, s.queued(), "slow")
}

func refusals(s *scene) {
	const wrong = "hunter2"
	type refusal struct {
		url, password string
		is            error
		says          string
	}
	cases := []refusal{
		{s.Current(), wrong, jms.ErrAuthentication, "login"},
		{s.list(), wrong, jms.ErrAuthentication, "login"},
		{"failover:(" + s.scheme() + "://" + s.TLSAddr + ")", s.Password, jms.ErrIncompatible, "TLS"},
	}
	if s.scheme() == "amqp" {
		cases = append(cases, refusal{"failover:(" + s.Current() + "/nowhere)", s.Password, jms.ErrAuthentication, "nowhere"})
	}
	for _, r := range cases {
		var log strings.Builder
		c := s.open(r.url, gojms.WithCredentials(s.User, r.password),
			gojms.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		err := s.failsPromptly(func() error { return c.Connect(s.ctx) })
		assert.ErrorIs(s.t, err, r.is, r.url)
		assert.ErrorContains(s.t, err, r.says)
		assert.NotContains(s.t, err.Error()+log.String(), r.password)
	}
}
