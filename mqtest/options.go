package mqtest

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/jms"
)

// Option changes a broker's settings.
type Option func(*settings)

type settings struct {
	broker.Config
	address string
	pipes   bool
}

// WithListen sets the host and port to listen on. The default is a free port on 127.0.0.1.
func WithListen(address string) Option { return func(s *settings) { s.address = address } }

// WithPipes opens no port: clients reach the broker only through [Broker.DialContext]. Use it under
// testing/synctest, whose clock a real socket would stop.
func WithPipes() Option { return func(s *settings) { s.pipes = true } }

// WithDataDir keeps persistent messages, durable subscriptions and scheduled jobs in a folder, where
// they outlive the process. While another broker holds the folder, this one waits as its standby.
// By default everything is in memory.
func WithDataDir(dir string) Option { return func(s *settings) { s.Dir = dir } }

// WithLogin adds a user. Once there is one, every client must log in.
func WithLogin(user, password string) Option {
	return func(s *settings) {
		if s.Logins == nil {
			s.Logins = map[string]string{}
		}
		s.Logins[user] = password
	}
}

// WithTLS requires TLS of every client. To require client certificates too, set ClientAuth and ClientCAs.
func WithTLS(config *tls.Config) Option { return func(s *settings) { s.TLS = config } }

// WithoutScheduler delivers scheduled messages at once, as ActiveMQ does unless schedulerSupport is set.
func WithoutScheduler() Option { return func(s *settings) { s.NoScheduler = true } }

// WithStoreLimit bounds the bytes of persistent messages, counted as for [Policy.MemoryLimit]. At the
// limit the broker stops reading from any connection that sends another. By default there is none.
func WithStoreLimit(bytes int64) Option { return func(s *settings) { s.StoreLimit = bytes } }

// WithMaxFrameSize sets the largest frame that a client may send. The default is 100 MiB.
func WithMaxFrameSize(bytes int) Option { return func(s *settings) { s.MaxFrameSize = bytes } }

// WithLogger reports failed connections, dropped messages and a standby's wait. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option { return func(s *settings) { s.Logger = logger } }

// WithPolicy sets the policy of the destinations that match a pattern, such as jms.Queue("orders.>").
// Policies do not merge: where several match, the last one applies.
func WithPolicy(pattern jms.Destination, policy Policy) Option {
	return func(s *settings) {
		s.Rules = append(s.Rules, broker.Rule{Pattern: pattern, Policy: broker.Policy(policy)})
	}
}

// Policy is what ActiveMQ calls a policy entry. The zero value is ActiveMQ's default.
type Policy struct {
	// Prioritized delivers messages of higher priority first.
	Prioritized bool
	// MemoryLimit bounds the bytes that a destination holds, uncommitted messages included. A message
	// counts for its body and properties plus 1 KiB. At the limit, a send that expects an answer
	// waits for it, and any other stops the broker reading from its connection. 0 is no limit.
	MemoryLimit int64
	// FailWhenFull refuses a send at MemoryLimit or the store's limit, as sendFailIfNoSpace does.
	FailWhenFull bool
	// PendingLimit discards the oldest messages of a slow non-durable subscriber beyond this many. 0 keeps all.
	PendingLimit int
	// Retain is how many of a topic's latest messages a retroactive consumer gets. Under any policy it
	// gets the last one that had the property ActiveMQ.Retain.
	Retain int
	// AdviseNoConsumers copies a non-persistent message that finds no consumer to the topic
	// ActiveMQ.Advisory.NoConsumer.Queue.NAME or .Topic.NAME, as sendAdvisoryIfNoConsumers does.
	AdviseNoConsumers bool

	// DeadLetterQueue names the queue for dead letters. The default is "ActiveMQ.DLQ".
	DeadLetterQueue string
	// DeadLetterPrefix gives each destination a queue of its own: this prefix and its name.
	DeadLetterPrefix string
	// DeadLetterNonPersistent keeps dead non-persistent messages too, as processNonPersistent does.
	DeadLetterNonPersistent bool
	// DiscardExpired drops expired messages in place of dead-lettering them, as processExpired=false does.
	DiscardExpired bool
}

func newSettings(opts []Option) (settings, error) {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	if s.StoreLimit < 0 || s.MaxFrameSize < 0 {
		return s, errors.New("a store limit or frame size cannot be negative")
	}
	if c := s.TLS; c != nil && len(c.Certificates) == 0 && c.GetCertificate == nil && c.GetConfigForClient == nil {
		return s, errors.New("the TLS configuration has no certificate")
	}
	for _, r := range s.Rules {
		switch p := r.Policy; {
		case r.Pattern.Name() == "":
			return s, errors.New(`a policy needs a pattern, such as jms.Queue(">")`)
		case p.MemoryLimit < 0 || p.PendingLimit < 0 || p.Retain < 0:
			return s, fmt.Errorf("the policy for %s has a negative limit", r.Pattern)
		case p.DeadLetterQueue != "" && p.DeadLetterPrefix != "":
			return s, fmt.Errorf("the policy for %s sets both DeadLetterQueue and DeadLetterPrefix", r.Pattern)
		}
	}
	return s, nil
}
