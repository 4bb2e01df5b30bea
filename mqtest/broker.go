package mqtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/internal/broker/pipe"
)

// ErrStopped is matched by the errors of calls that need a running broker.
var ErrStopped = broker.ErrStopped

// TB is the part of testing.TB that [Start] needs.
type TB interface {
	Helper()
	Context() context.Context
	Cleanup(f func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Broker is a broker in this process. It is safe for concurrent use.
type Broker struct {
	engine   *broker.Broker
	settings settings
	address  atomic.Pointer[string]

	turn      chan struct{} // held while starting or stopping; synctest can wait on it, unlike a mutex
	listener  net.Listener
	accepting sync.WaitGroup
}

// Start starts a broker, which the test's cleanup stops. It fails the test if it cannot.
func Start(tb TB, opts ...Option) *Broker {
	tb.Helper()
	b, err := New(tb.Context(), opts...)
	if err != nil {
		tb.Fatalf("%v", err)
		return nil
	}
	tb.Cleanup(func() {
		if err := b.Stop(); err != nil {
			tb.Errorf("%v", err)
		}
	})
	return b
}

// New starts a broker, which runs until [Broker.Stop]. The context bounds only the start, which
// waits while another broker holds the data folder.
func New(ctx context.Context, opts ...Option) (*Broker, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, fmt.Errorf("mqtest: %w", err)
	}
	b := &Broker{engine: broker.New(s.Config), settings: s, turn: make(chan struct{}, 1)}
	if err := b.start(ctx, cmp.Or(s.address, s.freeAddress())); err != nil {
		return nil, err
	}
	return b, nil
}

var pipeHosts atomic.Int64

func (s *settings) freeAddress() string {
	if s.pipes { // a client that lacks the dialer must not reach some real broker
		return fmt.Sprintf("mqtest-%d.invalid:61616", pipeHosts.Add(1))
	}
	return "127.0.0.1:0"
}

func (b *Broker) start(ctx context.Context, address string) error {
	if err := b.engine.Start(ctx); err != nil {
		return fmt.Errorf("mqtest: %w", err)
	}
	if b.settings.pipes {
		b.address.Store(&address)
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("mqtest: %w", errors.Join(err, b.engine.Kill()))
	}
	b.listener = listener
	b.address.Store(new(listener.Addr().String()))
	b.accepting.Go(func() { b.accept(listener) })
	return nil
}

func (b *Broker) accept(listener net.Listener) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			_ = b.engine.Serve(conn, b.URL()) // a broker that has halted closes it
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of file descriptors, until some client leaves
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// Addr returns the broker's host and port. A STOMP client connects there too.
func (b *Broker) Addr() string { return *b.address.Load() }

// URL returns the broker's OpenWire URL: tcp://host:port, or ssl://host:port under [WithTLS].
func (b *Broker) URL() string { return b.urlOf(b.Addr()) }

func (b *Broker) urlOf(address string) string {
	if b.settings.TLS != nil {
		return "ssl://" + address
	}
	return "tcp://" + address
}

// DialContext connects to the broker through a pipe in memory, whatever the address. It makes the
// broker a dialer for gojms.WithDialer.
func (b *Broker) DialContext(ctx context.Context, network, _ string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	client, server := pipe.New()
	if b.engine.Serve(server, b.URL()) != nil {
		return nil, refused(network)
	}
	return client, nil
}

func refused(network string) error {
	return &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
}

// Stop stops the broker as SIGKILL would, and waits for its goroutines. Clients get no goodbye.
// Persistent messages, durable subscriptions and scheduled jobs are kept for [Broker.Restart].
// It is safe to call twice. The error, if any, comes from the data folder.
func (b *Broker) Stop() error {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	return b.stop()
}

func (b *Broker) stop() error {
	var err error
	if b.listener != nil {
		err = b.listener.Close()
		b.listener = nil
	}
	b.accepting.Wait()
	if err = errors.Join(err, b.engine.Kill()); err != nil {
		return fmt.Errorf("mqtest: stop: %w", err)
	}
	return nil
}

// Restart stops the broker if it is running, and starts it again on the same port. As after a crash
// of ActiveMQ, delivery counts start again, and only the 64 latest producers are remembered.
func (b *Broker) Restart(ctx context.Context) error {
	return b.restart(ctx, b.Addr)
}

func (b *Broker) restart(ctx context.Context, address func() string) error {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	if err := b.stop(); err != nil {
		return err
	}
	return b.start(ctx, address())
}

// Wait blocks until ctx ends, and returns its cause. It returns sooner, with the reason, if the broker
// halts because it cannot write to its data folder.
func (b *Broker) Wait(ctx context.Context) error { return b.engine.Wait(ctx) }
