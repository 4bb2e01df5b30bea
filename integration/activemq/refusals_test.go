package activemq

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

var guarded = servers.ActiveMQ{Logins: true, ClientCertificates: true, NoScheduler: true}

func TestAWrongConnectionFailsPromptlyWithItsCause(t *testing.T) {
	s := servers.Shared(t, guarded)
	strangers, err := servers.NewCertificates(t.TempDir())
	require.NoError(t, err)

	const wrongPassword = "hunter2"
	var (
		login     = gojms.WithCredentials(servers.User, servers.Password)
		badLogin  = gojms.WithCredentials(servers.User, wrongPassword)
		goodTLS   = gojms.WithTLS(s.Certificates().ClientConfig())
		anonymous = gojms.WithTLS(&tls.Config{RootCAs: s.Certificates().Roots})
		distrust  = gojms.WithTLS(strangers.ClientConfig())
	)
	type options = []gojms.Option
	for name, c := range map[string]struct {
		url     string
		options options
		is      error
		says    string
	}{
		"wrong password":              {s.URL("tcp"), options{badLogin}, jms.ErrAuthentication, "password"},
		"wrong password over STOMP":   {s.URL("stomp"), options{badLogin}, jms.ErrAuthentication, "password"},
		"wrong password in failover":  {"failover:(" + s.URL("tcp") + ")", options{badLogin}, jms.ErrAuthentication, "password"},
		"no login":                    {s.URL("tcp"), nil, jms.ErrAuthentication, "password"},
		"STOMP port behind tcp":       {"tcp://" + s.Addr("stomp"), options{login}, jms.ErrIncompatible, "stomp://"},
		"STOMP NIO port behind tcp":   {"tcp://" + s.Addr("stomp+nio"), options{login}, jms.ErrIncompatible, "stomp://"},
		"TLS port behind tcp":         {"tcp://" + s.Addr("ssl"), options{login}, jms.ErrIncompatible, "ssl://"},
		"OpenWire port behind stomp":  {"stomp://" + s.Addr("tcp"), options{login}, jms.ErrIncompatible, "tcp://"},
		"TLS port behind stomp":       {"stomp://" + s.Addr("stomp+ssl"), options{login}, jms.ErrIncompatible, "ssl://"},
		"plain port behind ssl":       {"ssl://" + s.Addr("tcp"), options{login, goodTLS}, jms.ErrIncompatible, "TLS"},
		"plain STOMP port behind ssl": {"stomp+ssl://" + s.Addr("stomp"), options{login, goodTLS}, jms.ErrIncompatible, "stomp://"},
		"server certificate not ours": {s.URL("ssl"), options{login, distrust}, jms.ErrIncompatible, "certificate"},
		"no client certificate":       {s.URL("ssl"), options{login, anonymous}, jms.ErrIncompatible, "certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Now()
			_, err := gojms.Connect(testkit.Context(t), c.url, c.options...)
			require.Error(t, err)
			assert.Less(t, time.Since(start), 9*time.Second, "it took as long as a handshake's timeout")
			assert.ErrorIs(t, err, c.is)
			assert.ErrorContains(t, err, c.says)
			assert.NotContains(t, err.Error(), wrongPassword)
			assert.NotContains(t, err.Error(), servers.Password)
		})
	}
}

func TestLoginOverTLS(t *testing.T) {
	s := servers.Shared(t, guarded)
	for _, scheme := range []string{"ssl", "nio+ssl", "stomp+ssl"} {
		t.Run(scheme, func(t *testing.T) {
			ctx, queue := testkit.Context(t), jms.Queue(servers.Unique(t))
			tpl := template.New(testkit.Connect(t, s.URL(scheme),
				gojms.WithCredentials(servers.User, servers.Password), gojms.WithTLS(s.Certificates().ClientConfig())))
			require.NoError(t, tpl.Send(ctx, queue, "hello"))
			got, err := template.Receive[string](ctx, tpl, queue)
			require.NoError(t, err)
			assert.Equal(t, "hello", got)
		})
	}
}

func TestAForbiddenQueueFailsOnlyItsOwnCalls(t *testing.T) {
	s := servers.Shared(t, guarded)
	onBothProtocols(t, func(t *testing.T, scheme string) {
		ctx, name := testkit.Context(t), servers.Unique(t)
		forbidden, allowed := jms.Queue(name), jms.Queue("guest."+name)
		tpl := template.New(testkit.Connect(t, s.URL(scheme), gojms.WithCredentials(servers.Guest, servers.GuestPassword)))

		err := tpl.Send(ctx, forbidden, "no")
		assert.ErrorIs(t, err, jms.ErrRefused)
		assert.ErrorContains(t, err, "not authorized")
		_, err = template.Receive[string](ctx, tpl, forbidden)
		assert.ErrorIs(t, err, jms.ErrRefused)

		require.NoError(t, tpl.Send(ctx, allowed, "yes"))
		got, err := template.Receive[string](ctx, tpl, allowed)
		require.NoError(t, err)
		assert.Equal(t, "yes", got)
	})
}

func TestADelayIsRefusedWhileTheSchedulerIsOff(t *testing.T) {
	s := servers.Shared(t, guarded)
	onBothProtocols(t, func(t *testing.T, scheme string) {
		tpl := template.New(testkit.Connect(t, s.URL(scheme), gojms.WithCredentials(servers.User, servers.Password)))
		err := tpl.Send(testkit.Context(t), jms.Queue(servers.Unique(t)), "later", template.Delay(time.Hour))
		assert.ErrorIs(t, err, jms.ErrUnsupported)
		assert.ErrorContains(t, err, "scheduler")
	})
}
