package jmsfx_test

import (
	"context"
	"database/sql"
	"log/slog"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/health"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/jmsfx/jmsfxtest"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

func named(name string, value any) any { return fx.Annotated{Name: name, Target: value} }

func newBroker(t *testing.T) *mqtest.Broker { return mqtest.Start(t, mqtest.WithPipes()) }

func TestAConfigIsEnough(t *testing.T) {
	b := mqtest.Start(t)
	var tpl *template.Template
	var manager *txmanager.Manager
	app := fxtest.New(t, jmsfx.Module, fx.Supply(config.Config{BrokerURL: b.URL()}), fx.Populate(&tpl, &manager))
	defer app.RequireStart().RequireStop()
	require.NoError(t, manager.Do(t.Context(), func(ctx context.Context) error { return tpl.Send(ctx, orders, "tea") }))
	assert.Equal(t, 1, b.Depth(orders))
	assert.Nil(t, manager.DB())
}

func TestOptionalInputs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		var tpl *template.Template
		var manager *txmanager.Manager
		db := new(sql.DB)
		r := newRig(t, config.Config{
			ClientID: "configured",
			Template: config.Template{Priority: new(7), TTL: time.Hour},
			Listener: config.Listener{MinConcurrency: 3},
			Ignored:  []string{"spring.activemq.pool.enabled"},
		}, jmsfx.Module, fx.Populate(&tpl, &manager),
			fx.Supply(db, slog.New(slog.NewTextHandler(&logged, nil)),
				[]gojms.Option{gojms.WithClientID("given")},
				[]template.Option{template.Priority(2)},
				[]txmanager.Option{txmanager.NotSupported()}),
			fx.Provide(func(*txmanager.Manager) []listener.Option { return []listener.Option{listener.Durable("all")} }),
			handle(jms.Topic("prices"), accept))
		require.NoError(t, r.Start(t.Context()))

		require.NoError(t, manager.Do(t.Context(), func(ctx context.Context) error {
			assert.Nil(t, manager.SQL(ctx))
			return tpl.Send(ctx, orders, "tea")
		}))
		sent := r.broker.Peek(orders, 1)[0]
		assert.Equal(t, 2, sent.Priority())
		assert.WithinDuration(t, time.Now().Add(time.Hour), sent.Expiration(), 0)
		assert.Same(t, db, manager.DB())
		assert.Equal(t, 3, r.container.Listeners()[0].Stats().Workers)
		subscriber := r.broker.Snapshot().Subscribers[0]
		assert.Equal(t, "given/all", subscriber.ClientID+"/"+subscriber.Durable)
		assert.Contains(t, logged.String(), "spring.activemq.pool.enabled")
	})
}

func TestRepliesTakeTheTemplateOptionsButNotTheConfiguredDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Config{Template: config.Template{Delay: time.Hour}}, jmsfx.Module,
			fx.Supply([]template.Option{template.Type("invoice")}),
			handle(orders, listener.Replying(func(_ context.Context, s string) (string, error) { return s, nil }), listener.ReplyTo(invoices)))
		bubble.Publish(t, r.broker, orders, "tea")
		require.NoError(t, r.Start(t.Context()))
		require.Equal(t, []string{"tea"}, bubble.Texts(t, r.broker, invoices))
		assert.Equal(t, "invoice", r.broker.Peek(invoices, 1)[0].Type())
	})
}

func TestNamedBrokersStayApartAndDrainTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var brokers *jmsfxtest.Brokers
		var h *health.Handler
		app := fxtest.New(t, jmsfx.Named("east"), jmsfx.Module, fx.Module("west", jmsfx.Named("west")),
			jmsfxtest.Module(t, mqtest.WithPipes()), fx.Populate(&brokers, &h),
			fx.Supply(named("east", config.Config{}), named("west", config.Config{})),
			fx.Supply([]template.Option{template.Priority(1)}, named("west", []template.Option{template.Type("west")})),
			fx.Invoke(fx.Annotate(func(c *listener.Container, tpl *template.Template) {
				listener.Handle(c, orders, forward(new(journal), tpl))
			}, fx.ParamTags(`name:"east"`, `name:"west"`))))
		east, west := brokers.Named("east"), brokers.Named("west")
		bubble.Publish(t, east, orders, "tea")
		app.RequireStart()
		synctest.Wait()
		report := h.Check(t.Context())
		app.RequireStop()

		require.Equal(t, []string{"tea"}, bubble.Texts(t, west, invoices))
		invoice := west.Peek(invoices, 1)[0]
		assert.Equal(t, "west", invoice.Type())
		assert.Equal(t, jms.DefaultPriority, invoice.Priority())
		assert.Zero(t, east.Depth(orders)+east.Depth(invoices))

		assert.Equal(t, health.Up, report.Status)
		listeners := map[string]int{}
		for _, b := range report.Brokers {
			listeners[b.Name] = len(b.Listeners)
		}
		assert.Equal(t, map[string]int{"east": 1, "west": 0}, listeners)
	})
}

func TestMistakesAreNamedBeforeTheStart(t *testing.T) {
	use := fx.Invoke(func(*template.Template) {})
	useAudit := fx.Invoke(fx.Annotate(func(*template.Template) {}, fx.ParamTags(`name:"audit"`)))
	for want, opts := range map[string][]fx.Option{
		"missing type: config.Config":               {jmsfx.Module, use},
		`missing type: config.Config[name="audit"]`: {jmsfx.Module, jmsfx.Named("audit"), fx.Supply(config.Config{}), useAudit},
		"needs jmsfx.Module":                        {jmsfx.Named("audit")},
		"choose another name":                       {jmsfx.Module, jmsfx.Named("")},
		"priority":                                  {jmsfx.Module, fx.Supply(config.Config{Template: config.Template{Priority: new(10)}}), use},
		"scheme":                                    {jmsfx.Module, fx.Supply(config.Config{BrokerURL: "tpc://ann:s3cret@mq"}), use},
	} {
		err := fx.New(fx.NopLogger, fx.Options(opts...)).Err()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestServicesLinkNoBrokerOrOpenTelemetry(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.NotRegexp(t, `(?m)/mqtest$|/internal/broker$|opentelemetry`, string(deps))
}
