package failover_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/jms"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const clientName = "ID:client"

// behaviour is how a broker answers a dial.
type behaviour func(ctx context.Context, hello jms.Hello) error

var errDown = errors.New("connection refused")

func up(context.Context, jms.Hello) error { return nil }

func failing(err error) behaviour { return func(context.Context, jms.Hello) error { return err } }

func after(d time.Duration, then behaviour) behaviour {
	return func(ctx context.Context, hello jms.Hello) error {
		select {
		case <-time.After(d):
			return then(ctx, hello)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var (
	down          = failing(errDown)
	silent        = after(30*time.Second, failing(errors.New("timed out")))
	wrongPassword = failing(fmt.Errorf("%w: bad password", jms.ErrAuthentication))
	wrongProtocol = failing(fmt.Errorf("%w: a web server", jms.ErrIncompatible))
)

func idInUse(_ context.Context, hello jms.Hello) error {
	if hello.ClientID == "" {
		return nil
	}
	return &jms.BrokerError{Class: "javax.jms.InvalidClientIDException", Text: "already connected"}
}

// world is some brokers, named a, b and so on, and one client of theirs.
type world struct {
	t         *testing.T
	transport *failover.Transport
	lost      chan error

	mu         sync.Mutex
	behaviours map[string]behaviour
	links      map[*fakeLink]bool
	dials      []dial // under the client's name
	dialling   int
	reported   []error
	reconnect  bool
}

type dial struct {
	broker string
	at     time.Time
}

func newWorld(t *testing.T, cfg failover.Config, brokers ...behaviour) *world {
	return newWorldWith(t, cfg, func([]failover.Member) {}, brokers...)
}

func newWorldWith(t *testing.T, cfg failover.Config, adjust func([]failover.Member), brokers ...behaviour) *world {
	w := &world{t: t, behaviours: map[string]behaviour{}, links: map[*fakeLink]bool{}, lost: make(chan error, 1)}
	var members []failover.Member
	for i, b := range brokers {
		name := string(rune('a' + i))
		w.behaviours[name] = b
		m, _ := w.member(name)
		members = append(members, m)
	}
	adjust(members)
	var err error
	w.transport, err = failover.New(members, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.Empty(t, w.links, "links left open") })
	return w
}

func (w *world) member(name string) (failover.Member, bool) {
	return failover.Member{Address: name, Transport: fakeBroker{w, name}, Peer: w.member}, name != "unusable"
}

func (w *world) set(name string, b behaviour) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.behaviours[name] = b
}

// dial does what a connection does: it dials under one name, and as a reconnect once it has been up.
func (w *world) dial(ctx context.Context) (jms.Link, error) {
	l, err := w.transport.Dial(ctx, jms.Hello{Name: clientName, ClientID: "id", Reconnect: w.reconnect, Events: jms.Events{
		Cluster:    func(jms.ClusterUpdate) {},
		DialFailed: func(err error) { w.reported = append(w.reported, err) },
		Lost:       func(err error) { w.lost <- err },
	}})
	if err == nil {
		w.reconnect = true
		w.t.Cleanup(func() { assert.NoError(w.t, l.Close(context.WithoutCancel(ctx))) })
	}
	return l, err
}

// connect returns the broker that was reached, and how long that took.
func (w *world) connect() (string, time.Duration) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 24*time.Hour)
	defer cancel()
	start := time.Now()
	l, err := w.dial(ctx)
	require.NoError(w.t, err)
	return l.Info().Address, time.Since(start)
}

func (w *world) requireConnectsTo(broker string) time.Duration {
	w.t.Helper()
	got, took := w.connect()
	require.Equal(w.t, broker, got)
	return took
}

func (w *world) linksTo(broker string) (links []*fakeLink) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for l := range w.links {
		if l.broker == broker {
			links = append(links, l)
		}
	}
	return links
}

// crash ends the links to a broker, which from then on behaves as b.
func (w *world) crash(broker string, b behaviour) {
	w.set(broker, b)
	for _, l := range w.linksTo(broker) {
		l.end(errors.New("connection reset"))
		if l.hello.Name == clientName {
			assert.Error(w.t, <-w.lost)
		}
	}
}

func (w *world) announce(broker string, update jms.ClusterUpdate) {
	for _, l := range w.linksTo(broker) {
		l.hello.Events.Cluster(update)
	}
}

// takeDials returns the brokers dialled since the last call, and the gaps between the dials.
func (w *world) takeDials() (order string, gaps []time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var names strings.Builder
	for i, d := range w.dials {
		names.WriteString(d.broker)
		if i > 0 {
			gaps = append(gaps, d.at.Sub(w.dials[i-1].at))
		}
	}
	w.dials = nil
	return names.String(), gaps
}

type fakeBroker struct {
	*world
	name string
}

func (b fakeBroker) Dial(ctx context.Context, hello jms.Hello) (jms.Link, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if hello.Name == clientName {
		b.dials = append(b.dials, dial{b.name, time.Now()})
		b.dialling++
		defer func() { b.dialling-- }()
		assert.Equal(b.t, 1, b.dialling, "two logins under one name would evict each other")
	} else {
		assert.Empty(b.t, hello.ClientID, "a probe must not take the client id")
	}
	answer := b.behaviours[b.name]
	b.mu.Unlock()
	err := answer(ctx, hello)
	b.mu.Lock()
	if err != nil {
		return nil, err
	}
	l := &fakeLink{world: b.world, broker: b.name, hello: hello}
	b.links[l] = true
	return l, nil
}

type fakeLink struct {
	*world
	broker string
	hello  jms.Hello
	once   sync.Once
}

func (l *fakeLink) Info() jms.LinkInfo              { return jms.LinkInfo{Address: l.broker} }
func (l *fakeLink) Submit(jms.Command, func(error)) {}

func (l *fakeLink) Close(context.Context) error {
	l.end(jms.ErrClosed)
	return nil
}

func (l *fakeLink) end(cause error) {
	l.once.Do(func() {
		l.mu.Lock()
		delete(l.links, l)
		l.mu.Unlock()
		l.hello.Events.Lost(cause)
	})
}
