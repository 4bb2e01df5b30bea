package jmsfx_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// forward takes a second over each order, and then sends an invoice.
func forward(j *journal, tpl *template.Template) func(context.Context, string) error {
	return func(ctx context.Context, order string) error {
		j.add("handling")
		time.Sleep(time.Second)
		defer j.add("handled")
		return tpl.Send(ctx, invoices, order)
	}
}

func forwarder(j *journal) fx.Option {
	return fx.Invoke(func(c *listener.Container, tpl *template.Template) { listener.Handle(c, orders, forward(j, tpl)) })
}

// requireDrained checks that the order was invoiced and acknowledged before the connection closed.
func (r *rig) requireDrained(t *testing.T) {
	t.Helper()
	assert.Equal(t, []string{"tea"}, bubble.Texts(t, r.broker, invoices))
	assert.Zero(t, r.broker.Depth(orders))
	assert.Equal(t, jms.Closed, r.conn.Status().State)
}

func TestListenersStartLastAndDrainFirstInAnyOrder(t *testing.T) {
	for _, order := range []string{"mlh", "mhl", "lmh", "lhm", "hml", "hlm", "mLH", "LHm", "Lhm", "mlH"} {
		t.Run(order, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				j := new(journal)
				other := hook(fx.StartStopHook(func() {
					synctest.Wait() // a listener that is running takes its message now
					j.add("start")
				}, func() { j.add("stop") }))
				parts := map[rune]fx.Option{
					'm': jmsfx.Module,
					'l': forwarder(j), 'L': fx.Module("listeners", forwarder(j)),
					'h': other, 'H': fx.Module("outer", fx.Module("inner", other)),
				}
				var opts []fx.Option
				for _, part := range order {
					opts = append(opts, parts[part])
				}
				r := newRig(t, config.Config{}, opts...)
				bubble.Publish(t, r.broker, orders, "tea")

				require.NoError(t, r.Start(t.Context()))
				synctest.Wait()
				require.NoError(t, r.Stop(t.Context()))
				assert.Equal(t, []string{"start", "handling", "handled", "stop"}, j.all())
				r.requireDrained(t)
			})
		})
	}
}

func TestInsideAModuleListenersFollowTheirDependencies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type store struct{}
		j := new(journal)
		r := newRig(t, config.Config{}, fx.Module("infrastructure", jmsfx.Module),
			fx.Provide(func(lc fx.Lifecycle) store {
				lc.Append(fx.StartHook(synctest.Wait))
				lc.Append(j.storeHook())
				return store{}
			}),
			fx.Invoke(func(c *listener.Container, tpl *template.Template, _ store) {
				listener.Handle(c, orders, forward(j, tpl))
			}))
		bubble.Publish(t, r.broker, orders, "tea")
		require.NoError(t, r.Start(t.Context()))
		synctest.Wait()
		require.NoError(t, r.Stop(t.Context()))
		assert.Equal(t, []string{"start store", "handling", "handled", "stop store"}, j.all())
		r.requireDrained(t)
	})
}

func TestListenersOutliveTheStartContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Config{}, jmsfx.Module, forwarder(new(journal)))
		require.NoError(t, r.Start(within(t, time.Second)))
		time.Sleep(time.Minute)
		bubble.Publish(t, r.broker, orders, "tea")
		synctest.Wait()
		require.NoError(t, r.Stop(t.Context()))
		r.requireDrained(t)
	})
}

func TestHooksMayAddListenersAndHooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Config{}, jmsfx.Module, fx.Invoke(func(lc fx.Lifecycle, c *listener.Container) {
			lc.Append(fx.StartHook(func() {
				lc.Append(fx.Hook{})
				listener.Handle(c, orders, accept)
			}))
		}))
		require.NoError(t, r.Start(t.Context()))
		assert.Equal(t, 1, r.broker.Stats(orders).Consumers)
	})
}

func TestAFailedHookLeavesMessagesUntouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, failure := new(journal), errors.New("no database")
		r := newRig(t, config.Config{}, jmsfx.Module, forwarder(j), hook(fx.StartHook(func() error {
			synctest.Wait()
			return failure
		})))
		bubble.Publish(t, r.broker, orders, "tea")
		require.ErrorIs(t, r.Start(t.Context()), failure)
		assert.Empty(t, j.all())
		assert.Equal(t, 1, r.broker.Depth(orders))
		assert.Equal(t, jms.Closed, r.conn.Status().State)
	})
}

func TestAFailedStartDrainsTheListenersThatBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := new(journal)
		// The other broker is far away, so its refusal comes while the first is handling an order.
		far := fx.Decorate(func(open jmsfx.Opener) jmsfx.Opener {
			return func(name string, cfg config.Config, opts ...gojms.Option) (*jms.Connection, error) {
				if name == "" {
					return open(name, cfg, opts...)
				}
				return cfg.Open(gojms.WithDialer(proxy.New(t, newBroker(t), 10*time.Millisecond)))
			}
		})
		r := newRig(t, config.Config{}, jmsfx.Module, far, forwarder(j), hook(j.storeHook()),
			jmsfx.Named("far"), fx.Supply(named("far", config.Config{})),
			fx.Invoke(fx.Annotate(func(c *listener.Container) {
				listener.Handle(c, orders, accept, listener.Selector("n >"))
			}, fx.ParamTags(`name:"far"`))))
		bubble.Publish(t, r.broker, orders, "tea")

		require.ErrorContains(t, r.Start(t.Context()), `broker "far": listener "queue://orders"`)
		assert.Equal(t, []string{"start store", "handling", "handled", "stop store"}, j.all())
		r.requireDrained(t)
	})
}

func TestAHookThatUsesUpTheTimeLeavesNothingOpen(t *testing.T) {
	hang := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for name, h := range map[string]fx.Hook{"start": {OnStart: hang}, "stop": {OnStop: hang}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, config.Config{}, jmsfx.Module, handle(orders, accept), hook(h))
				err := errors.Join(r.Start(within(t, time.Second)), r.Stop(within(t, time.Second)))
				require.ErrorIs(t, err, context.DeadlineExceeded)
				synctest.Wait()
				assert.Zero(t, r.broker.Snapshot().Connections)
			})
		})
	}
}

func TestAStuckHandlerLeavesTimeForTheOtherHooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := new(journal)
		r := newRig(t, config.Config{}, jmsfx.Module, hook(j.storeHook()), handle(orders, func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		}))
		bubble.Publish(t, r.broker, orders, "tea")
		require.NoError(t, r.Start(t.Context()))
		synctest.Wait()

		require.ErrorContains(t, r.Stop(within(t, 10*time.Second)), "unfinished messages will come again")
		assert.Equal(t, []string{"start store", "stop store"}, j.all())
		assert.Equal(t, []string{"tea"}, bubble.Texts(t, r.broker, orders))
		assert.Equal(t, jms.Closed, r.conn.Status().State)
	})
}

func TestAnUnreachableBrokerFailsTheStartWithItsCause(t *testing.T) {
	for _, url := range []string{"tcp://mq:61616", "failover:(tcp://mq:61616)"} {
		synctest.Test(t, func(t *testing.T) {
			j := new(journal)
			r := newRig(t, config.Config{BrokerURL: url}, hook(j.storeHook()), jmsfx.Module)
			require.NoError(t, r.broker.Stop())
			err := r.Start(within(t, 15*time.Second))
			require.ErrorIs(t, err, jms.ErrDisconnected)
			assert.ErrorContains(t, err, "mq:61616")
			assert.Equal(t, []string{"start store", "stop store"}, j.all())
			assert.Equal(t, jms.Closed, r.conn.Status().State)
		})
	}
}

// Waiting for an fx application involves the process's signals, which rules out a fake clock.
func TestGivingUpShutsTheApplicationDown(t *testing.T) {
	r := newRig(t, config.Config{BrokerURL: "failover:(tcp://mq:61616)?maxReconnectAttempts=1"}, jmsfx.Module, handle(orders, accept))
	require.NoError(t, r.Start(t.Context()))
	require.NoError(t, r.broker.Stop())
	assert.Equal(t, 1, (<-r.Wait()).ExitCode)
}

func TestManualStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Config{Listener: config.Listener{ManualStart: true}}, jmsfx.Module, forwarder(new(journal)))
		bubble.Publish(t, r.broker, orders, "tea")
		require.NoError(t, r.Start(t.Context()))
		synctest.Wait()
		assert.Zero(t, r.broker.Stats(orders).Consumers)

		require.NoError(t, r.container.Start(t.Context()))
		synctest.Wait()
		require.NoError(t, r.Stop(t.Context()))
		r.requireDrained(t)
	})
}
