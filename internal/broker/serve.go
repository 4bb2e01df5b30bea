package broker

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/gojms/gojms/internal/broker/front"
	"github.com/gojms/gojms/internal/broker/stompfront"
	"github.com/gojms/gojms/internal/openwire"
)

const (
	// sniffTimeout is the silence after which a client is taken for one that speaks OpenWire and
	// waits for the broker to begin.
	sniffTimeout = 2 * time.Second
	// lingerTimeout is how long a connection that has been refused, or has ended, stays open for its last answers.
	lingerTimeout = 2 * time.Second
	// maxUnread is how many answers may wait for a client before the broker stops reading from it.
	maxUnread = 1 << 14

	bufferSize = 64 << 10

	// fatalAlert is the TLS record with which ActiveMQ answers plain text. It tells a client that its
	// URL is wrong, where a bare close would look like a crash.
	fatalAlert = "\x15\x03\x03\x00\x02\x02\x50"
)

// Serve takes over a client's connection, on goroutines of its own. The broker tells clients that
// it is at url. If the broker is not running, Serve closes the connection and returns [ErrStopped].
func (b *Broker) Serve(conn net.Conn, url string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.running {
		return errors.Join(ErrStopped, conn.Close())
	}
	l := &link{Conn: conn, closed: make(chan struct{}), idle: handshakeTimeout}
	s := &socket{link: l, stream: l, workers: &b.workers, writing: make(chan struct{}, 1), opened: time.Now()}
	if b.config.TLS != nil {
		s.stream = tls.Server(l, b.config.TLS)
	}
	c := &connection{broker: b, socket: s, disk: b.disk}
	c.wake.L, c.drained.L = &b.mu, &b.mu
	b.connections[c], b.url = struct{}{}, url
	b.workers.Go(func() { c.run(url) })
	return nil
}

func (c *connection) run(url string) {
	b := c.broker
	f, err := c.sniff(url)
	if err == nil {
		b.workers.Go(func() { c.write(f) })
		err = f.Serve(c)
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		b.log.Warn("connection failed", "remote", c.socket.link.RemoteAddr().String(), "error", err)
	}
	b.mu.Lock()
	c.close()
	b.unlock()
	if f != nil {
		linger := time.NewTimer(lingerTimeout)
		select {
		case <-c.socket.link.closed: // by the writer, when it has finished
		case <-linger.C:
		}
		linger.Stop()
	}
	c.socket.link.cut()
	b.mu.Lock()
	delete(b.connections, c)
	b.unlock()
}

// sniff picks the protocol. A STOMP frame starts with text, and an OpenWire one with a small length.
func (c *connection) sniff(url string) (front.Front, error) {
	s, b := c.socket, c.broker
	if secure, ok := s.stream.(*tls.Conn); ok {
		err := secure.Handshake() // the link has a deadline
		if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
			_, _ = io.WriteString(plain.Conn, fatalAlert) // the client may have gone
		}
		if err != nil {
			return nil, err
		}
	}
	s.Reader = bufio.NewReaderSize(s.stream, bufferSize)
	s.SetIdleTimeout(0, sniffTimeout)
	first, err := s.Peek(1)
	s.SetIdleTimeout(0, handshakeTimeout)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
	case err != nil:
		return nil, err
	case first[0] == '\r' || first[0] == '\n' || first[0] >= 'A' && first[0] <= 'z':
		return stompfront.New(s, b.maxFrameSize()), nil
	}
	return &wireFront{
		socket: s, maxFrameSize: b.maxFrameSize(), encoder: openwire.Encoder{Limits: ownLimits},
		hello: &openwire.BrokerInfo{BrokerID: b.id, BrokerName: brokerName, BrokerURL: url},
	}, nil
}

func (b *Broker) maxFrameSize() int {
	if b.config.MaxFrameSize > 0 {
		return b.config.MaxFrameSize
	}
	return openwire.DefaultMaxFrameSize
}

// cut ends a connection without a word.
func (c *connection) cut() {
	c.socket.link.cut()
	c.close()
	c.outbox = nil
}

// close drops a connection's state. What is in its outbox may still be written.
func (c *connection) close() {
	c.wake.Signal()
	if c.closed {
		return
	}
	c.closed = true
	c.logOut(openwire.UnknownDelivered)
	for _, timer := range []*time.Timer{c.probe, c.linger} {
		if timer != nil {
			timer.Stop()
		}
	}
	c.drained.Broadcast()
	c.broker.space.Broadcast()
}
