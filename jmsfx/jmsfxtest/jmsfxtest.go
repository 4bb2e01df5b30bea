// Package jmsfxtest runs an application that uses package jmsfx on test brokers.
//
//	var broker *mqtest.Broker
//	app := fxtest.New(t, service, jmsfxtest.Module(t), fx.Populate(&broker)).RequireStart()
//	defer app.RequireStop()
package jmsfxtest

import (
	"cmp"
	"slices"
	"sync"

	"go.uber.org/fx"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/mqtest"
)

// Module gives each of the application's brokers, named or not, an mqtest broker of its own, started
// with opts and stopped by the test's cleanup. It provides the [*Brokers], and the *mqtest.Broker that
// stands in for the one without a name.
//
// Whatever address a URL names, its connection runs through memory to the test broker, so with
// mqtest.WithPipes the application works under testing/synctest. The URL's options still apply. One
// that asks for TLS or AMQP becomes plain OpenWire, and keeps its login, client id and redelivery policy.
func Module(tb mqtest.TB, opts ...mqtest.Option) fx.Option {
	b := &Brokers{tb: tb, opts: slices.Clone(opts), started: map[string]*mqtest.Broker{}}
	return fx.Module("jmsfxtest",
		fx.Supply(b, jmsfx.Opener(b.open)),
		fx.Provide(func() *mqtest.Broker { return b.Named("") }),
	)
}

// Brokers holds an application's test brokers. It is safe for concurrent use.
type Brokers struct {
	tb   mqtest.TB
	opts []mqtest.Option

	mu      sync.Mutex
	started map[string]*mqtest.Broker
}

// Named returns the broker that stands in for the one that jmsfx.Named gave that name.
func (b *Brokers) Named(name string) *mqtest.Broker {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.started[name] == nil {
		b.started[name] = mqtest.Start(b.tb, b.opts...)
	}
	return b.started[name]
}

func (b *Brokers) open(name string, cfg config.Config, opts ...gojms.Option) (*jms.Connection, error) {
	u, err := brokerurl.Parse(cmp.Or(cfg.BrokerURL, config.DefaultBrokerURL))
	if err != nil {
		return nil, err
	}
	broker := b.Named(name)
	var kept []gojms.Option
	if slices.ContainsFunc(u.Members, func(m brokerurl.Member) bool { return m.Secure || m.Protocol == socket.AMQP }) {
		user, password := u.Login()
		cfg.BrokerURL, cfg.User, cfg.Password = broker.URL(), cmp.Or(cfg.User, user), cmp.Or(cfg.Password, password)
		cfg.ClientID = cmp.Or(cfg.ClientID, u.Client.ClientID)
		policy := u.Client.Redelivery
		policy.NonBlocking = policy.NonBlocking || cfg.NonBlockingRedelivery
		kept = append(kept, gojms.WithRedelivery(policy))
	}
	return cfg.Open(slices.Concat(kept, opts, []gojms.Option{gojms.WithDialer(broker), gojms.WithTLS(nil)})...)
}
