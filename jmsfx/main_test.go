package jmsfx_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx/jmsfxtest"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

var orders, invoices = jms.Queue("orders"), jms.Queue("invoices")

// rig is an application on test brokers, for use under synctest.
type rig struct {
	*fx.App
	broker    *mqtest.Broker
	conn      *jms.Connection
	container *listener.Container
}

func newRig(t *testing.T, cfg config.Config, opts ...fx.Option) *rig {
	r := new(rig)
	r.App = fx.New(fx.NopLogger, fx.Supply(cfg), jmsfxtest.Module(t, mqtest.WithPipes()),
		fx.Options(opts...), fx.Populate(&r.broker, &r.conn, &r.container))
	t.Cleanup(func() { _ = r.Stop(context.Background()) }) // tests that care stop it themselves
	return r
}

func handle(dest jms.Destination, fn func(context.Context, string) error, opts ...listener.Option) fx.Option {
	return fx.Invoke(func(c *listener.Container) { listener.Handle(c, dest, fn, opts...) })
}

func accept(context.Context, string) error { return nil }

func hook(h fx.Hook) fx.Option { return fx.Invoke(func(lc fx.Lifecycle) { lc.Append(h) }) }

// journal is a list that hooks and handlers can add to.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) add(entry string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// storeHook notes its own start and stop.
func (j *journal) storeHook() fx.Hook {
	return fx.StartStopHook(func() { j.add("start store") }, func() { j.add("stop store") })
}
