package socket

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/jms"
)

// Conn is an open socket to a broker.
type Conn struct {
	// Options have their defaults filled in.
	Options Options
	// In is the way to read, for one goroutine at a time.
	In *bufio.Reader

	protocol Protocol
	raw      net.Conn // under TLS, so that closing it never blocks
	stream   net.Conn
	gatherer *gatherer // nil on a dialer's own kind of connection
	// heard is set by each read that brings bytes.
	heard atomic.Bool
	// caughtUp, once it is set, is called before each read.
	caughtUp atomic.Pointer[func()]
	// abort ends the dial.
	abort context.CancelCauseFunc

	mu          sync.Mutex
	handshaking bool
	// written is closed once the last write of the handshake has ended. It is nil before the first.
	written chan struct{}
}

// Dial connects, sets up TLS and runs the protocol's handshake, which starts with [Conn.Greet]. When
// ctx ends or a timeout passes, the socket is closed under the handshake. Errors name the address.
func Dial(ctx context.Context, o Options, p Protocol, handshake func(c *Conn) error) (*Conn, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c := &Conn{Options: o.WithDefaults(), protocol: p, abort: abort, handshaking: true}
	if err := c.open(ctx, handshake); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", c.Options.Address, err)
	}
	return c, nil
}

func (c *Conn) open(ctx context.Context, handshake func(c *Conn) error) (err error) {
	connected := c.limit(c.Options.ConnectTimeout, "no connection", "")
	defer connected()
	if c.raw, err = c.Options.Dialer.DialContext(ctx, "tcp", c.Options.HostPort); err != nil {
		if ctx.Err() != nil {
			return interruption(ctx)
		}
		return err
	}
	c.stream = c.raw
	if tcp, ok := c.raw.(*net.TCPConn); ok {
		c.gatherer = &gatherer{TCPConn: tcp, data: quieten(tcp)}
		c.stream = c.gatherer
	}
	c.In = bufio.NewReaderSize(listener{c}, c.Options.IOBufferSize)
	stop := context.AfterFunc(ctx, func() { c.raw.Close() })

	err = c.tune()
	if err == nil && c.Options.TLS != nil {
		err = c.secure(ctx)
	}
	if err == nil {
		connected()
		defer c.limit(c.Options.ConnectTimeout, "no answer to the login", "")()
		err = handshake(c)
	}
	if !stop() {
		err = interruption(ctx)
	}
	if err != nil {
		c.raw.Close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handshaking = false
	if err != nil && c.written != nil {
		<-c.written
	}
	return err
}

// interruption says why a dial's context has ended. It matches the context's error unless the
// dial aborted itself.
func interruption(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) || errors.Is(cause, os.ErrDeadlineExceeded) || errors.Is(cause, jms.ErrIncompatible) {
		return cause
	}
	return fmt.Errorf("%w: %w", ctx.Err(), cause)
}

// limit aborts the dial after d, if that is above 0, unless the result is called first.
func (c *Conn) limit(d time.Duration, what, hint string) (met func()) {
	if d <= 0 {
		return func() {}
	}
	timer := time.AfterFunc(d, func() {
		c.abort(fmt.Errorf("%s within %v: %w%s", what, d, os.ErrDeadlineExceeded, hint))
	})
	return func() { timer.Stop() }
}

// tune applies the TCP options. A dialer's own kind of connection has none.
func (c *Conn) tune() error {
	tcp, ok := c.raw.(*net.TCPConn)
	if !ok {
		return nil
	}
	o := &c.Options
	var errs []error
	if o.Nagle {
		errs = append(errs, tcp.SetNoDelay(false))
	}
	if o.TCPKeepAlive != 0 {
		errs = append(errs, tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: o.TCPKeepAlive > 0, Idle: o.TCPKeepAlive}))
	}
	if o.Linger != nil {
		errs = append(errs, tcp.SetLinger(*o.Linger))
	}
	if o.SocketBufferSize > 0 {
		errs = append(errs, tcp.SetReadBuffer(o.SocketBufferSize), tcp.SetWriteBuffer(o.SocketBufferSize))
	}
	return errors.Join(errs...)
}

func (c *Conn) secure(ctx context.Context) error {
	config := c.Options.TLS
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName = c.Options.Host()
	}
	defer c.limit(c.Options.GreetingTimeout, "no TLS handshake", c.hint())()
	var probing sync.WaitGroup
	defer probing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	probing.Go(func() {
		select {
		case <-ctx.Done():
		case <-time.After(probeDelay): // a STOMP port takes a TLS greeting for the start of a frame, and waits
			if wrong := c.probe(ctx, STOMP, "HELLO\n\n\x00"); wrong != nil {
				c.abort(wrong)
			}
		}
	})

	client := tls.Client(c.stream, config)
	c.stream = client
	err := client.Handshake()
	if err == nil {
		return nil
	}
	if err = c.diagnose(fmt.Errorf("TLS handshake: %w", err)); errors.Is(err, jms.ErrIncompatible) || ctx.Err() != nil {
		return err
	}
	// An OpenWire port may hang up on a TLS greeting before it has sent its own.
	return cmp.Or(c.probe(ctx, OpenWire, ""), err)
}

// Greet writes hello, waits for the peer's first bytes and checks that they belong to the protocol.
// It leaves them in In.
func (c *Conn) Greet(hello []byte) error {
	defer c.limit(c.Options.GreetingTimeout, "no greeting", c.hint())()
	if _, err := c.Write(hello); err != nil {
		return err
	}
	for n := signatureSize; ; n++ {
		first, err := c.In.Peek(n)
		if err != nil {
			return c.diagnose(fmt.Errorf("no greeting: %w", err))
		}
		// STOMP allows line ends before a frame.
		if first = bytes.TrimLeft(first, "\r\n"); len(first) < signatureSize {
			continue
		}
		if peer := identify(first); peer != c.protocol {
			return c.wrongPeer(peer, first, c.Options.TLS != nil)
		}
		return nil
	}
}

// Read reads from In.
func (c *Conn) Read(p []byte) (int, error) { return c.In.Read(p) }

// Write writes p. During the handshake it does so in the background, since the peer may be writing
// too, on a connection that has no buffer; a failure then shows in the next read.
func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	earlier := c.written
	wait := func() {
		if earlier != nil {
			<-earlier
		}
	}
	if !c.handshaking {
		c.mu.Unlock()
		wait()
		return c.stream.Write(p)
	}
	defer c.mu.Unlock()
	written, data := make(chan struct{}), bytes.Clone(p)
	c.written = written
	go func() {
		defer close(written)
		wait()
		_, _ = c.stream.Write(data)
	}()
	return len(p), nil
}

// Close cuts the socket at once.
func (c *Conn) Close() error { return c.raw.Close() }

// listener reads from the socket, and notes that the peer was heard.
type listener struct{ c *Conn }

func (l listener) Read(p []byte) (int, error) {
	if caughtUp := l.c.caughtUp.Load(); caughtUp != nil {
		(*caughtUp)()
	}
	n, err := l.c.stream.Read(p)
	if n > 0 {
		l.c.heard.Store(true)
	}
	return n, err
}
