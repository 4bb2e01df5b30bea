package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

const (
	// pullLimit is the largest count for which messages are fetched one by one, so that no other is touched.
	pullLimit = 100
	// fixedPrefetch is for the protocols on which the prefetch cannot follow the command's speed.
	fixedPrefetch = 256
)

// source says which messages a command takes.
type source struct {
	dest              jms.Destination
	selector, durable string
	count             uint // 0 for no limit
}

// newSource gives cmd the flags that choose messages.
func newSource(cmd *cobra.Command) *source {
	s := new(source)
	cmd.Flags().StringVarP(&s.selector, "selector", "s", "", "only the messages that match this JMS `SELECTOR`")
	cmd.Flags().UintVarP(&s.count, "count", "n", 0, "stop after `N` messages")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if s.count == 0 && cmd.Flags().Changed("count") { // as from a script's sum, where it cannot mean "all"
			return usageError("--count must be at least 1")
		}
		return nil
	}
	return s
}

// allowDurable adds the flags for a durable subscription on broker.
func (s *source) allowDurable(cmd *cobra.Command, broker *endpoint) {
	cmd.Flags().StringVar(&s.durable, "durable", "", "use the topic's durable subscription `NAME`, which needs a client id")
	cmd.Flags().StringVar(&broker.clientID, "client-id", "", "the client `ID` that owns the durable subscription")
}

// reached reports whether n messages are all that was asked for.
func (s *source) reached(n int64) bool { return s.count > 0 && uint64(n) >= uint64(s.count) }

// subscribe returns a consumer that closes with conn.
func (s *source) subscribe(ctx context.Context, conn *jms.Connection, mode jms.AckMode) (*jms.Consumer, error) {
	if s.durable != "" && (s.dest.IsQueue() || conn.ClientID() == "") {
		return nil, usageError("--durable needs a topic://name, and --client-id to find the subscription by")
	}
	caps, err := conn.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	config := jms.ConsumerConfig{Selector: s.selector, Durable: s.durable}
	switch few := s.count > 0 && s.count <= pullLimit; {
	case !s.dest.IsQueue():
	case few && caps.Pull:
		config.Prefetch = new(0)
	case few:
		config.Prefetch = new(1)
	case caps.FixedWindow:
		config.Prefetch = new(fixedPrefetch)
	}
	session, err := conn.NewSession(mode)
	if err != nil {
		return nil, err
	}
	return session.NewConsumer(ctx, s.dest, config)
}

// receiveWithin is Receive, but fails with [jms.ErrNoMessage] after wait, unless that is 0.
// A wait that ends with the broker out of reach fails with [jms.ErrDisconnected].
func receiveWithin(ctx context.Context, k *jms.Consumer, wait time.Duration) (*jms.Message, error) {
	if wait == 0 {
		return k.Receive(ctx)
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	m, err := k.Receive(waiting)
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, jms.ErrDisconnected) {
		// With a prefetch of 0 this asks the broker, which may only have been slow.
		return k.ReceiveNoWait(ctx)
	}
	return m, err
}
