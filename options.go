package gojms

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/jms"
)

// Option is a setting for [Connect] and [Open].
type Option func(*settings)

type settings struct {
	brokerurl.URL
	tls      *tls.Config
	dialer   Dialer
	watchers []func(jms.Event)
	err      error
}

// WithCredentials logs in to every broker as user. It keeps the password out of the URL, and needs no escapes.
func WithCredentials(user, password string) Option {
	return func(s *settings) {
		for i := range s.Members {
			s.Members[i].User, s.Members[i].Password = user, password
		}
	}
}

// WithTLS sets the trusted authorities, client certificate and so on for the URL's ssl://,
// stomp+ssl:// and amqps:// brokers; it is an error if there are none. By default the system's
// authorities are trusted. Each certificate must name its own broker's host, unless cfg has a ServerName.
func WithTLS(cfg *tls.Config) Option { return func(s *settings) { s.tls = cfg.Clone() } }

// WithClientID names the connection to the broker, which allows one connection for each id.
// Durable subscriptions need it. It is jms.clientID in a URL.
func WithClientID(id string) Option { return func(s *settings) { s.Client.ClientID = id } }

// WithLogger sets where reconnects and background failures are logged. The default is [slog.Default].
func WithLogger(l *slog.Logger) Option { return func(s *settings) { s.Client.Logger = l } }

// Dialer opens network connections. A [*net.Dialer] is one, and so are most proxy clients.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// WithDialer opens every socket through d. TLS, if the URL asks for it, runs on top.
func WithDialer(d Dialer) Option { return func(s *settings) { s.dialer = d } }

// WithWatcher is [jms.Connection.Watch] from before the first dial, so that fn sees every event.
func WithWatcher(fn func(jms.Event)) Option {
	return func(s *settings) {
		if fn != nil {
			s.watchers = append(s.watchers, fn)
		}
	}
}

// WithRedelivery sets the policy that fills the zero fields of each consumer's own. It replaces
// all of the URL's redelivery options.
func WithRedelivery(p jms.RedeliveryPolicy) Option {
	return func(s *settings) { s.Client.Redelivery = p }
}

// WithNonBlockingRedelivery lets other messages pass while one waits to be redelivered, and keeps the
// rest of the policy. It is jms.nonBlockingRedelivery in a URL.
func WithNonBlockingRedelivery() Option {
	return func(s *settings) { s.Client.Redelivery.NonBlocking = true }
}

// WithSendTimeout bounds a send, commit or request whose context has no deadline. Zero is the
// default, 30 s.
func WithSendTimeout(d time.Duration) Option { return func(s *settings) { s.Client.SendTimeout = d } }

// WithCloseTimeout bounds a Close whose context has no deadline. Zero is the default, 15 s.
func WithCloseTimeout(d time.Duration) Option { return func(s *settings) { s.Client.CloseTimeout = d } }

// Limits bound what a message may cost. A zero field keeps the URL's value, or else the default.
type Limits struct {
	// FrameSize is the most bytes in a frame, sent or received. The default is 100 MiB.
	FrameSize int
	// Nesting is how deep maps and lists may lie inside one another. The default is 100.
	Nesting int
	// InflatedSize is the most bytes that a compressed body may inflate to. The default is FrameSize.
	InflatedSize int
}

// WithLimits sets the limits on messages. One that is past a limit gets an error that names it.
func WithLimits(l Limits) Option {
	return func(s *settings) {
		if min(l.FrameSize, l.Nesting, l.InflatedSize) < 0 {
			s.err = fmt.Errorf("a limit is negative: %+v", l)
		}
		for i := range s.Members {
			m := &s.Members[i]
			m.MaxFrameSize = cmp.Or(l.FrameSize, m.MaxFrameSize)
			m.MaxNesting = cmp.Or(l.Nesting, m.MaxNesting)
			m.MaxInflatedSize = cmp.Or(l.InflatedSize, m.MaxInflatedSize)
		}
	}
}
