package gojms_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestAJavaServicesURLWorksAsItStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, []string{"host"})
		conn := n.connect(t, "failover:(tcp://host:61616?connectionTimeout=3000)?timeout=5000&initialReconnectDelay=1000"+
			"&maxReconnectDelay=1000&nested.wireFormat.maxInactivityDuration=30000")
		require.NoError(t, conn.Send(t.Context(), orders, jms.NewTextMessage("first")))

		require.NoError(t, n.hosts["host"].Stop())
		synctest.Wait()
		n.dials.Store(0)
		start := time.Now()
		assert.ErrorIs(t, conn.Send(t.Context(), orders, jms.NewTextMessage("never")), jms.ErrNotSent)
		assert.InDelta(t, 5, time.Since(start).Seconds(), 0.2)
		assert.InDelta(t, 5, n.dials.Load(), 1)

		require.NoError(t, n.hosts["host"].Restart(t.Context()))
		require.NoError(t, conn.Send(t.Context(), orders, jms.NewTextMessage("second")))
		assert.Equal(t, 2, n.hosts["host"].Depth(orders))
	})
}

func TestAPlainURLIsDialledOnce(t *testing.T) {
	n := &network{}
	_, err := gojms.Connect(t.Context(), "tcp://a:1", gojms.WithDialer(n))
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.ErrorContains(t, err, "tcp://a:1")
	assert.EqualValues(t, 1, n.dials.Load())
}

func TestWhenTheAttemptsRunOutWaitingCallsFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, []string{"a"})
		var events []jms.EventKind
		conn := n.connect(t, "failover:(tcp://a,tcp://b)?maxReconnectAttempts=3",
			gojms.WithWatcher(func(e jms.Event) { events = append(events, e.Kind) }))
		consumer := consume(t, conn)
		n.hosts["a"].CutLinks()
		time.Sleep(time.Second)
		require.NoError(t, n.hosts["a"].Stop())

		_, err := consumer.Receive(t.Context())
		assert.ErrorContains(t, err, "gave up after 3 attempts")
		assert.ErrorIs(t, conn.Send(t.Context(), orders, jms.NewTextMessage("")), jms.ErrNotSent)
		synctest.Wait()
		assert.Equal(t, []jms.EventKind{jms.EventConnected, jms.EventInterrupted, jms.EventResumed, jms.EventInterrupted, jms.EventGivenUp}, events)
	})
}

func TestTheURLsPoliciesReachItsConsumers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, []string{"a"})
		conn := n.connect(t, "tcp://a?jms.prefetchPolicy.all=7&jms.nonBlockingRedelivery=true"+
			"&jms.redeliveryPolicy.maximumRedeliveries=3&amp;jms.redeliveryPolicy.initialRedeliveryDelay=4000")
		consumer := consume(t, conn)
		assert.Equal(t, 7, n.hosts["a"].Snapshot().Subscribers[0].Prefetch)

		require.NoError(t, conn.Send(t.Context(), orders, jms.NewTextMessage("")))
		start := time.Now()
		for _, at := range []time.Duration{0, 4 * time.Second, 5 * time.Second, 6 * time.Second} {
			require.NoError(t, consumer.Process(t.Context(), func([]*jms.Message, *jms.Tx) error { return errors.New("no") }))
			assert.Equal(t, at, time.Since(start))
		}
		synctest.Wait()
		assert.Len(t, n.hosts["a"].DeadLetters(), 1)
	})
}

func TestOptionsBeatTheURL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, []string{"a"}, mqtest.WithLogin("ann", "p@ss%"))
		conn := n.connect(t, "tcp://bob:wrong@a?jms.clientID=url&jms.sendTimeout=9000&wireFormat.maxFrameSize=999999",
			gojms.WithCredentials("ann", "p@ss%"), gojms.WithClientID("option"),
			gojms.WithSendTimeout(time.Second), gojms.WithLimits(gojms.Limits{FrameSize: 4096}))
		_, err := gojms.Connect(t.Context(), "failover:(tcp://ann:p%40ss%25@a)?jms.clientID=option", gojms.WithDialer(n))
		assert.ErrorContains(t, err, "InvalidClientIDException")
		assert.ErrorContains(t, conn.Send(t.Context(), orders, jms.NewTextMessage(strings.Repeat("x", 5000))), "4096")

		require.NoError(t, n.hosts["a"].Stop())
		assert.ErrorContains(t, conn.Send(t.Context(), orders, jms.NewTextMessage("")), "waited 1s")
	})
}

func TestEachCertificateIsCheckedAgainstItsOwnHost(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // its certificate is for example.com
	issuer.Close()
	n := newNetwork(t, []string{"example.com", "other.test"}, mqtest.WithTLS(&tls.Config{Certificates: issuer.TLS.Certificates}))
	trusting, distrusting := &tls.Config{RootCAs: x509.NewCertPool()}, &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(issuer.Certificate())

	for _, scheme := range []string{"ssl://", "stomp+ssl://"} {
		conn := n.connect(t, "failover:("+scheme+"other.test:1,"+scheme+"example.com:1)?randomize=false", gojms.WithTLS(trusting))
		assert.Equal(t, scheme+"example.com:1", conn.Status().Address)
		n.connect(t, scheme+"other.test?verifyHostName=false", gojms.WithTLS(trusting))

		for host, cfg := range map[string]*tls.Config{"other.test": trusting, "example.com": distrusting, "example.com?verifyHostName=false": distrusting} {
			_, err := gojms.Connect(t.Context(), scheme+host, gojms.WithDialer(n), gojms.WithTLS(cfg))
			assert.ErrorIs(t, err, jms.ErrIncompatible, host)
			assert.ErrorContains(t, err, "certificate")
		}
	}
}

func TestTheCorePackagesLinkNothingOptional(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "./template", "./listener").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "gojms/listener\n")
	for path := range strings.FieldsSeq(string(out)) {
		assert.NotRegexp(t, `gojms/(mqtest|dedupe|outbox|config|jmsfx|jmsotel|internal/(broker|console|selector))(/|$)|^testing`, path)
		if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") {
			assert.Regexp(t, `^github.com/(gojms/gojms|agnivade/levenshtein|cenkalti/backoff|rabbitmq/amqp091-go)`, path)
		}
	}
}
