package jmsfxtest_test

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"go.uber.org/goleak"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/jmsfx/jmsfxtest"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAnyURLReachesTheTestBrokerWithItsSettings(t *testing.T) {
	const settings = "?jms.clientID=shop&jms.redeliveryPolicy.maximumRedeliveries=2"
	for _, url := range []string{
		"tcp://ann:s3cret@mq.invalid:61616",
		"stomp://ann:s3cret@mq.invalid:61613",
		"failover:(ssl://ann:s3cret@a.invalid:61617,ssl://ann:s3cret@b.invalid:61617)",
		"amqp://ann:s3cret@mq.invalid/vhost",
	} {
		synctest.Test(t, func(t *testing.T) {
			var opts []gojms.Option
			if strings.Contains(url, "ssl:") {
				opts = append(opts, gojms.WithTLS(&tls.Config{}))
			}
			var broker *mqtest.Broker
			prices := jms.Topic("prices")
			app := fxtest.New(t, jmsfx.Module, fx.Supply(config.Config{BrokerURL: url + settings}, opts, slog.New(slog.DiscardHandler)),
				jmsfxtest.Module(t, mqtest.WithPipes(), mqtest.WithLogin("ann", "s3cret")), fx.Populate(&broker),
				fx.Invoke(func(c *listener.Container) {
					listener.Handle(c, prices, func(context.Context, string) error { return errors.New("no") }, listener.Durable("all"))
				}))
			defer app.RequireStart().RequireStop()

			bubble.Publish(t, broker, prices, "1.20")
			dead, err := broker.Take(t.Context(), jms.DefaultDeadLetterQueue(), 1)
			require.NoError(t, err)
			letter, _ := dead[0].DeadLetter()
			assert.Equal(t, 3, letter.Attempts, url)
		})
	}
}

func TestABadURLFailsAsItWouldInProduction(t *testing.T) {
	app := fx.New(fx.NopLogger, jmsfx.Module, jmsfxtest.Module(t), fx.Supply(config.Config{BrokerURL: "ssl://mq?jms.clientId2=a"}),
		fx.Invoke(func(*jms.Connection) {}))
	assert.ErrorContains(t, app.Err(), "jms.clientID")
}
