package mqtest

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
)

// Pair is a master and a standby that share a store, which needs no disk. Only the master's port is
// open. The embedded Broker is whichever is master at the time.
type Pair struct {
	*Broker
	addresses [2]string
}

// StartPair is like [Start], for a master and a standby.
func StartPair(tb TB, opts ...Option) *Pair {
	tb.Helper()
	b := Start(tb, opts...)
	standby := b.settings.freeAddress()
	if !b.settings.pipes {
		var err error
		if standby, err = reservePort(tb.Context(), standby); err != nil {
			tb.Fatalf("mqtest: find a port for the standby: %v", err)
		}
	}
	return &Pair{Broker: b, addresses: [2]string{b.Addr(), standby}}
}

// reservePort finds a free port and leaves a closed connection on it, so that the system gives it to
// nobody else for a while.
func reservePort(ctx context.Context, address string) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	defer listener.Close()
	address = listener.Addr().String()
	client, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	server, err := listener.Accept()
	if err == nil {
		err = server.Close()
	}
	return address, errors.Join(err, client.Close())
}

// URLs returns the URLs of the two brokers, the first master's first.
func (p *Pair) URLs() []string {
	return []string{p.urlOf(p.addresses[0]), p.urlOf(p.addresses[1])}
}

// URL returns a failover URL for both brokers.
func (p *Pair) URL() string { return "failover:(" + strings.Join(p.URLs(), ",") + ")" }

// KillMaster stops the master as [Broker.Stop] does, and returns once the standby has taken over.
// The old master becomes the standby.
func (p *Pair) KillMaster(ctx context.Context) error {
	return p.restart(ctx, func() string { return p.addresses[1-slices.Index(p.addresses[:], p.Addr())] })
}

// DialContext is like [Broker.DialContext], but refuses any address other than the master's.
func (p *Pair) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if address != p.Addr() {
		return nil, refused(network)
	}
	return p.Broker.DialContext(ctx, network, address)
}
