package jms

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// Config holds a connection's settings. Package gojms fills it from a URL and options.
// The zero value of each field is its default.
type Config struct {
	// ClientID names the connection to the broker, which allows one connection per id.
	// Durable subscriptions need it.
	ClientID string
	// IDPrefix starts the ids of links and messages. The default is "ID:" and the host's name.
	IDPrefix string
	// Logger gets what no caller can be told. The default is [slog.Default].
	Logger *slog.Logger

	// ConnectWait bounds how long a call waits for a broker to be reached. By default only the
	// call's context and SendTimeout do.
	ConnectWait time.Duration
	// SendTimeout bounds a send, commit or other request whose context has no deadline. The default is 30 s.
	SendTimeout time.Duration
	// CloseTimeout bounds a Close whose context has no deadline. The default is 15 s.
	CloseTimeout time.Duration

	// Unconfirmed makes [Connection.Send] behave as [Connection.SendUnconfirmed].
	Unconfirmed bool
	// SendWindow is how many bytes of asynchronous and unconfirmed sends may be unanswered for each
	// destination. The default is 8 MiB.
	SendWindow int
	// NoTimestamps leaves JMSTimestamp unset on messages that do not expire.
	NoTimestamps bool

	// Prefetch fixes the prefetch of consumers that do not set their own.
	Prefetch PrefetchPolicy
	// Redelivery fills the zero fields of each consumer's policy.
	Redelivery RedeliveryPolicy
	// Exclusive makes every queue consumer exclusive, and Retroactive every topic consumer retroactive.
	Exclusive, Retroactive bool
	// DeliverExpired hands over messages that expired while they were prefetched. It suits hosts
	// whose clocks disagree.
	DeliverExpired bool
}

// PrefetchPolicy is the prefetch for each kind of consumer. Nil lets it follow the consumer's speed.
type PrefetchPolicy struct {
	Queue, Topic, Durable, Browser *int
	// PendingLimit is the default for [ConsumerConfig.PendingLimit].
	PendingLimit int
}

// resolved checks c and fills in its defaults.
func (c Config) resolved() (Config, error) {
	err := errors.Join(
		notNegative("connect wait", c.ConnectWait),
		notNegative("send timeout", c.SendTimeout),
		notNegative("close timeout", c.CloseTimeout),
		notNegative("send window", c.SendWindow),
		checkHeader("client id", c.ClientID),
		c.Redelivery.Validate(),
	)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.SendTimeout = cmp.Or(c.SendTimeout, 30*time.Second)
	c.CloseTimeout = cmp.Or(c.CloseTimeout, 15*time.Second)
	c.SendWindow = cmp.Or(c.SendWindow, 8<<20)
	return c, err
}

func notNegative[T ~int | ~int64 | ~float64](what string, v T) error {
	if v < 0 {
		return fmt.Errorf("the %s is negative: %v", what, v)
	}
	return nil
}
