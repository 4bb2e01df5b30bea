package socket_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/broker/pipe"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A port serves each connection that is dialled, in memory.
type port func(net.Conn)

func (p port) DialContext(context.Context, string, string) (net.Conn, error) {
	client, server := pipe.New()
	go func() {
		defer server.Close()
		p(server)
	}()
	return client, nil
}

// saying is a port that writes first, and then waits for the client to leave.
func saying(first string) port {
	return func(c net.Conn) {
		_, _ = io.WriteString(c, first)
		_, _ = io.Copy(io.Discard, c)
	}
}

// behindTLS is p for a client that completes a TLS handshake.
func (p port) behindTLS(config *tls.Config) port {
	return func(c net.Conn) {
		if secure := tls.Server(c, config); secure.Handshake() == nil {
			p(secure)
		} else {
			_, _ = io.Copy(io.Discard, c)
		}
	}
}

var (
	openWirePort = saying("\x00\x00\x01\x52\x01ActiveMQ")
	silentPort   = saying("")
	closingPort  = port(func(net.Conn) {})
)

// stompPort says nothing until it has read a whole frame, which a TLS greeting never completes.
func stompPort(c net.Conn) {
	first := make([]byte, 1)
	if _, err := c.Read(first); err == nil && first[0] >= 'A' {
		saying("ERROR\nmessage:unknown command\n\n\x00")(c)
	} else {
		silentPort(c)
	}
}

// hastyPort is an OpenWire port that hangs up on a client that speaks first.
func hastyPort(c net.Conn) {
	_ = c.SetReadDeadline(time.Now().Add(time.Millisecond))
	if n, _ := c.Read(make([]byte, 1)); n == 0 {
		openWirePort(c)
	}
}

// dial greets an OpenWire broker, and returns the error and how long it took on a fake clock.
func dial(t *testing.T, o socket.Options) (took time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var c *socket.Conn
		if c, err = socket.Dial(t.Context(), o, socket.OpenWire, greet); err == nil {
			c.Close()
		}
		took = time.Since(start)
	})
	return took, err
}

func greet(c *socket.Conn) error { return c.Greet([]byte("HELLO\n\n\x00")) }

// certificate returns one for example.com, and a pool that trusts it.
func certificate() ([]tls.Certificate, *x509.CertPool) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	return s.TLS.Certificates, roots
}

func TestTheWrongKindOfPortIsNamedAtOnce(t *testing.T) {
	certs, roots := certificate()
	server, client := &tls.Config{Certificates: certs}, &tls.Config{RootCAs: roots}
	for name, c := range map[string]struct {
		port port
		tls  *tls.Config
		says string
	}{
		"STOMP":                   {stompPort, nil, "speaks STOMP, not OpenWire: use stomp://"},
		"STOMP after a line end":  {saying("\r\nERROR\n\n\x00"), nil, "speaks STOMP"},
		"AMQP":                    {saying("AMQP\x00\x00\x09\x01"), nil, "speaks AMQP, not OpenWire: use amqp://"},
		"HTTP":                    {saying("HTTP/1.1 400 Bad Request\r\n\r\n"), nil, "speaks HTTP"},
		"TLS":                     {saying("\x15\x03\x03\x00\x02\x02\x50"), nil, "expects TLS: use ssl://"},
		"SSH":                     {saying("SSH-2.0-OpenSSH\r\n"), nil, `starts with "SSH-2"`},
		"plain OpenWire with TLS": {openWirePort, client, "speaks OpenWire without TLS: use tcp://"},
		"hasty OpenWire with TLS": {hastyPort, client, "speaks OpenWire without TLS: use tcp://"},
		"plain STOMP with TLS":    {stompPort, client, "use stomp://"},
		"plain SSH with TLS":      {saying("SSH-2.0-OpenSSH\r\n"), client, "does not speak TLS: try tcp://"},
		"STOMP behind TLS":        {port(stompPort).behindTLS(server), client, "use stomp+ssl://"},
	} {
		t.Run(name, func(t *testing.T) {
			took, err := dial(t, socket.Options{HostPort: "example.com:1", Dialer: c.port, TLS: c.tls})
			assert.ErrorIs(t, err, jms.ErrIncompatible)
			assert.ErrorContains(t, err, "example.com:1")
			assert.ErrorContains(t, err, c.says)
			assert.LessOrEqual(t, took, 2*time.Second)
		})
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	certs, roots := certificate()
	for name, c := range map[string]struct {
		host   string
		client *tls.Config
		says   string
	}{
		"all is well":           {"example.com", &tls.Config{RootCAs: roots, Certificates: certs}, ""},
		"a name that is given":  {"other.test", &tls.Config{RootCAs: roots, Certificates: certs, ServerName: "example.com"}, ""},
		"another host":          {"other.test", &tls.Config{RootCAs: roots, Certificates: certs}, "not other.test"},
		"an unknown authority":  {"example.com", &tls.Config{RootCAs: x509.NewCertPool()}, "unknown authority"},
		"no client certificate": {"example.com", &tls.Config{RootCAs: roots}, "needs a client certificate"},
	} {
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			t.Run(name+"/"+tls.VersionName(version), func(t *testing.T) {
				server := &tls.Config{Certificates: certs, ClientAuth: tls.RequireAnyClientCert, MaxVersion: version}
				took, err := dial(t, socket.Options{HostPort: c.host + ":1", Dialer: openWirePort.behindTLS(server), TLS: c.client})
				assert.Zero(t, took)
				if c.says == "" {
					assert.NoError(t, err)
					return
				}
				assert.ErrorIs(t, err, jms.ErrIncompatible)
				assert.ErrorContains(t, err, c.says)
			})
		}
	}
}

func TestAPortThatSaysNothingIsWorthAnotherTry(t *testing.T) {
	for _, config := range []*tls.Config{nil, {}} {
		took, err := dial(t, socket.Options{HostPort: "example.com:1", Dialer: silentPort, TLS: config})
		assert.Equal(t, socket.DefaultGreetingTimeout, took)
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.NotErrorIs(t, err, jms.ErrIncompatible)

		took, err = dial(t, socket.Options{HostPort: "example.com:1", Dialer: closingPort, TLS: config})
		assert.Zero(t, took)
		assert.ErrorContains(t, err, "the broker may be starting")
		assert.NotErrorIs(t, err, jms.ErrIncompatible)
	}
}

func TestADialEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := socket.Dial(ctx, socket.Options{HostPort: "example.com:1", Dialer: silentPort}, socket.OpenWire, greet)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestAClosedPortIsNamed(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	// The near end of a connection holds its port, and listens for nothing.
	held, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	defer held.Close()

	_, err = socket.Dial(t.Context(), socket.Options{HostPort: held.LocalAddr().String()}, socket.OpenWire, greet)
	assert.ErrorContains(t, err, "refused")
	assert.ErrorContains(t, err, held.LocalAddr().String())
	assert.NotErrorIs(t, err, jms.ErrIncompatible)
}

func TestPrintedOptionsHoldNoPassword(t *testing.T) {
	o := socket.Options{HostPort: "example.com:1", Password: "hunter2"}
	assert.NotContains(t, fmt.Sprintf("%v %+v %s", o, o, &o), "hunter2")
}
