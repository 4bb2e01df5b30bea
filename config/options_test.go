package config_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

// connect loads settings for a broker that wants a login, and connects to it.
func connect(t *testing.T, yaml string) (context.Context, config.Config, *jms.Connection, *mqtest.Broker) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	broker := mqtest.Start(t, mqtest.WithLogin("orders", "p@ss/w&rd"))
	cfg, err := load("a.yml", yaml, "SPRING_ACTIVEMQ_BROKER_URL=tcp://orders:old@"+broker.Addr(), "SPRING_ACTIVEMQ_PASSWORD=p@ss/w&rd")
	require.NoError(t, err)
	conn, err := cfg.Connect(ctx, gojms.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return ctx, cfg, conn, broker
}

func TestTemplateSettingsTakeEffect(t *testing.T) {
	ctx, cfg, conn, broker := connect(t, `
spring.jms.template: {default-destination: orders, priority: 0, delivery-mode: non-persistent, time-to-live: 1h, receive-timeout: 20}`)
	tpl := template.New(conn, cfg.TemplateOptions()...)
	require.NoError(t, tpl.Send(ctx, cfg.DefaultDestination(), "a"))
	msgs, err := broker.Take(ctx, jms.Queue("orders"), 1)
	require.NoError(t, err)
	assert.Zero(t, msgs[0].Priority())
	assert.False(t, msgs[0].Persistent())
	assert.Equal(t, time.Hour, msgs[0].Expiration().Sub(msgs[0].Timestamp()))

	_, err = template.Receive[string](context.Background(), tpl, cfg.DefaultDestination())
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	cfg.Template = config.Template{Delay: time.Hour}
	require.NoError(t, template.New(conn, cfg.TemplateOptions()...).Send(ctx, jms.Queue("orders"), "a"))
	assert.Len(t, broker.Snapshot().Jobs, 1)
}

func TestListenerSettingsTakeEffect(t *testing.T) {
	ctx, cfg, conn, _ := connect(t, `
spring.jms: {client-id: a, pub-sub-domain: true, listener: {min-concurrency: 3, session.transacted: true}}`)
	c := listener.New(conn, cfg.ListenerOptions()...)
	l := listener.Handle(c, cfg.Destination("news"), func(context.Context, string) error { return nil }, listener.Durable("needs a client id"))
	require.NoError(t, c.Start(ctx))
	assert.Equal(t, jms.Topic("news"), l.Destination())
	assert.Equal(t, jms.Queue("a"), cfg.Destination("queue://a"))
	assert.Equal(t, jms.Transacted, l.AckMode())
	assert.Equal(t, 3, l.Stats().Workers)
	require.NoError(t, c.Stop(ctx))
}

func TestConnectionSettingsTakeEffect(t *testing.T) {
	ctx, cfg, conn, broker := connect(t, "spring.activemq: {send-timeout: 20ms, non-blocking-redelivery: true}")
	queue := jms.Queue("orders")
	require.NoError(t, broker.Publish(queue, jms.NewTextMessage("fails"), jms.NewTextMessage("passes")))
	c := listener.New(conn, cfg.ListenerOptions()...)
	listener.Handle(c, queue, func(_ context.Context, text string) error {
		return map[string]error{"fails": assert.AnError}[text]
	}, listener.Redelivery(jms.RedeliveryPolicy{Delay: time.Hour}))
	require.NoError(t, c.Start(ctx))
	require.NoError(t, broker.WaitDepth(ctx, queue, 1))
	require.NoError(t, c.Stop(ctx))

	require.NoError(t, broker.Stop())
	assert.ErrorContains(t, conn.Send(context.Background(), queue, jms.NewTextMessage("a")), "20ms")
}

func TestPasswordWithoutUserIsRefused(t *testing.T) {
	_, err := config.Config{Password: "hunter2"}.Open()
	assert.EqualError(t, err, "config: a password is set, but no user")
}
