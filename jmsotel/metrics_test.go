package jmsotel_test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/jmsfx/jmsfxtest"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func echo(_ context.Context, s string) (string, error) { return s, nil }

func TestHandlersAreTimedAndTheirFailuresCounted(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		defer r.Observe("main", r.conn, r.container)()
		listener.Handle(r.container, orders, func(_ context.Context, order string) error {
			time.Sleep(2 * time.Second)
			if order == "tea" {
				return nil
			}
			return fmt.Errorf("order %s: %w", order, &fs.PathError{Err: fs.ErrNotExist})
		}, listener.Redelivery(jms.RedeliveryPolicy{MaxDeliveries: 2}))
		bubble.Publish(t, r.broker, orders, "tea", "jam")
		require.NoError(t, r.broker.WaitDepth(t.Context(), orders, 0))

		assert.Equal(t, map[string]float64{"": 1, "*fs.PathError": 2}, r.by("messaging.client.consumed.messages", "error.type"))
		assert.Equal(t, map[string]float64{"": 2, "*fs.PathError": 4}, r.by("messaging.process.duration", "error.type"))
		for metric, want := range map[string]float64{"dead_letters": 1, "workers": 1, "buffered": 0} {
			assert.Equal(t, map[string]float64{"queue://orders": want}, r.by("gojms.listener."+metric, "gojms.listener.name"), metric)
		}
	})
}

func TestNoMetricNamesAMessageOrATemporaryQueue(t *testing.T) {
	for _, scheme := range []string{"tcp", "stomp"} {
		synctest.Test(t, func(t *testing.T) {
			r, b := newRecorder(t), mqtest.Start(t, mqtest.WithPipes())
			conn, err := gojms.Open(scheme+"://mq:61616", gojms.WithDialer(b))
			require.NoError(t, err)
			defer conn.Close(t.Context())
			tpl := template.New(conn, r.Template(conn))
			require.NoError(t, tpl.Send(t.Context(), jms.Queue("amq.gen-JzTY20BRgKO"), "this one dials"))

			c := listener.New(conn, r.Listener(), listener.Template(tpl))
			defer r.Observe("main", conn, c)()
			temp, err := conn.TempQueue(t.Context())
			require.NoError(t, err)
			listener.HandleRequest(c, orders, echo)
			listener.Handle(c, temp, accept)
			require.NoError(t, c.Start(t.Context()))
			defer func() { require.NoError(t, c.Stop(t.Context())) }()
			require.NoError(t, tpl.Send(t.Context(), temp, "tea"))
			_, err = template.Request[string](t.Context(), tpl, orders, "tea")
			require.NoError(t, err)

			request := r.only("request orders")
			assert.Equal(t, request.SpanContext().TraceID(), request.Links()[0].SpanContext.TraceID(), "the reply")
			assert.Len(t, r.ended("send"), 3)
			assert.Len(t, r.ended("process"), 1)
			allowed := []string{
				"activemq", "mq", "61616", "send", "request", "process", "true", "orders", "queue://orders", "main",
			}
			for name, points := range r.metrics() {
				for _, p := range points {
					for key, value := range p.labels {
						assert.Contains(t, allowed, value, "%s: %s of %s", scheme, key, name)
					}
				}
			}
		})
	}
}

func TestUnderFxEveryBrokerIsWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecorder(t)
		var broker *mqtest.Broker
		var tpl *template.Template
		app := fxtest.New(t, jmsfx.Module, jmsfx.Named("audit"), jmsfx.WithTelemetry(r.Telemetry),
			jmsfxtest.Module(t, mqtest.WithPipes()), fx.Populate(&broker, &tpl),
			fx.Supply(config.Config{}, fx.Annotated{Name: "audit", Target: config.Config{}}, slog.New(slog.DiscardHandler)),
			fx.Invoke(fx.Annotate(func(*jms.Connection) {}, fx.ParamTags(`name:"audit"`))),
			fx.Invoke(func(c *listener.Container) { listener.HandleRequest(c, orders, echo) }),
		).RequireStart()
		_, err := template.Request[string](t.Context(), tpl, orders, "tea")
		require.NoError(t, err)
		assert.Equal(t, r.only("request orders").SpanContext().TraceID(), r.only("send").SpanContext().TraceID())

		up := func() map[string]float64 { return r.by("gojms.connection.up", "gojms.connection.name") }
		require.NoError(t, broker.Stop())
		assert.Equal(t, map[string]float64{"default": 0, "audit": 1}, up())
		require.NoError(t, broker.Restart(t.Context()))
		time.Sleep(2 * time.Second)
		assert.Equal(t, map[string]float64{"default": 1, "audit": 1}, up())
		assert.Equal(t, map[string]float64{"connected": 2, "interrupted": 1, "resumed": 1}, r.by("gojms.connection.events", "gojms.event"))
		app.RequireStop()
		assert.Empty(t, up())
	})
}
