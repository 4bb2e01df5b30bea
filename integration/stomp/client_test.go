package stomp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/stomp/stomptest"
	"github.com/gojms/gojms/jms"
)

func TestTraps(t *testing.T) {
	s := servers.Shared(t, servers.ActiveMQ{})
	stomptest.Traps(t, s.URL("stomp"), s.URL("tcp"))
}

func TestAnyClientCanAnswerARequest(t *testing.T) {
	s := servers.Shared(t, servers.ActiveMQ{})
	stomptest.ForeignResponder(t, s.Addr("stomp"), s.URL("tcp"))
}

func TestAJavaObjectIsNotTakenForItsXML(t *testing.T) {
	s := servers.Shared(t, servers.ActiveMQ{})
	stomptest.KnownObject(stomptest.NewRig(t, s.URL("stomp"), s.URL("tcp")))
}

func TestRabbitMQIsRecognised(t *testing.T) {
	url := servers.Shared(t, servers.RabbitMQ{}).URL("stomp")
	for _, url := range []string{url, url + "?wireFormat.host=/", strings.Replace(url, ":guest@", ":wrong@", 1)} {
		_, err := gojms.Connect(testkit.Context(t), url)
		assert.ErrorIs(t, err, jms.ErrIncompatible)
		assert.ErrorContains(t, err, "this is RabbitMQ")
		assert.ErrorContains(t, err, "amqp://")
	}
}

func TestStrictBroker(t *testing.T) {
	const frameLimit = 500_000
	s := servers.Start(t, servers.ActiveMQ{Logins: true, NoScheduler: true, STOMPFrameLimit: frameLimit})
	as := func(user, password, scheme string) string {
		return scheme + "://" + user + ":" + password + "@" + s.Addr(scheme)
	}
	admin := as(servers.User, servers.Password, "tcp")

	t.Run("the traps on the nio connector", func(t *testing.T) {
		stomptest.Traps(t, as(servers.User, servers.Password, "stomp+nio"), admin)
	})
	for _, scheme := range []string{"stomp", "stomp+nio"} {
		t.Run("an oversized message on "+scheme, func(t *testing.T) {
			stomptest.Oversized(stomptest.NewRig(t, as(servers.User, servers.Password, scheme), admin), frameLimit)
		})
	}
	t.Run("a wrong password", func(t *testing.T) {
		_, err := gojms.Connect(testkit.Context(t), as(servers.User, "wrong", "stomp"))
		assert.ErrorIs(t, err, jms.ErrAuthentication)
	})
	t.Run("a delay without the scheduler", func(t *testing.T) {
		r := stomptest.NewRig(t, as(servers.User, servers.Password, "stomp"), admin)
		msg := jms.NewTextMessage("later")
		require.NoError(t, msg.SetSchedule(jms.Schedule{Delay: time.Hour}))
		assert.ErrorIs(t, r.Stomp.Send(r.Ctx, r.Queue, msg), jms.ErrUnsupported)
	})
	t.Run("a forbidden queue", func(t *testing.T) {
		r := stomptest.NewRig(t, as(servers.Guest, servers.GuestPassword, "stomp"), admin, gojms.WithClientID(servers.Unique(t)))
		allowed, msg := jms.Queue("guest."+r.Name), jms.NewTextMessage("x")
		_, k := r.Consumer(jms.AutoAck, allowed, jms.ConsumerConfig{})
		_, subscribeErr := r.Stomp.ReceiveOne(r.Ctx, r.Queue, jms.ConsumerConfig{}, nil)
		for _, err := range []error{subscribeErr, r.Stomp.Send(r.Ctx, r.Queue, msg), r.Stomp.SendBatch(r.Ctx, r.Queue, []*jms.Message{msg, msg})} {
			assert.ErrorIs(t, err, jms.ErrRefused)
			assert.ErrorContains(t, err, "SecurityException: User guest is not authorized")
		}
		require.NoError(t, r.Stomp.Send(r.Ctx, allowed, msg))
		assert.Equal(t, "x", r.Text(r.Next(k)))
	})
}
