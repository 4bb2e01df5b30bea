// Package pipe is a network connection in memory. Unlike [net.Pipe] it has a buffer, as a socket
// does, so both ends can write at once. Its waits are ones that testing/synctest understands.
package pipe

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// capacity is how many unread bytes make a writer wait.
const capacity = 256 << 10

// New returns the two ends of a connection.
func New() (client, server net.Conn) {
	up, down := newStream(), newStream()
	return &conn{in: down, out: up}, &conn{in: up, out: down}
}

// stream carries the bytes of one direction.
type stream struct {
	mu      sync.Mutex
	changed sync.Cond
	buf     bytes.Buffer
	writing bool // a Write is under way: others wait, so that their bytes do not mix

	reader, writer side
}

// side is the state of one end of a stream.
type side struct {
	closed   bool
	deadline time.Time
	timer    *time.Timer
}

func (s *side) err() error {
	switch {
	case s.closed:
		return net.ErrClosed
	case !s.deadline.IsZero() && !time.Now().Before(s.deadline):
		return os.ErrDeadlineExceeded
	}
	return nil
}

func newStream() *stream {
	s := &stream{}
	s.changed.L = &s.mu
	return s
}

func (s *stream) read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch err := s.reader.err(); {
		case err != nil:
			return 0, err
		case s.buf.Len() > 0 || len(p) == 0:
			s.changed.Broadcast()
			return s.buf.Read(p)
		case s.writer.closed:
			return 0, io.EOF
		}
		s.changed.Wait()
	}
}

func (s *stream) write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.writing {
		s.changed.Wait()
	}
	s.writing = true
	defer func() {
		s.writing = false
		s.changed.Broadcast()
	}()
	for {
		if err := s.writer.err(); err != nil {
			return n, err
		}
		if s.reader.closed {
			return n, io.ErrClosedPipe
		}
		room := min(capacity-s.buf.Len(), len(p)-n)
		s.buf.Write(p[n : n+room])
		if n += room; n == len(p) {
			return n, nil
		}
		if room > 0 {
			s.changed.Broadcast()
		}
		s.changed.Wait()
	}
}

func (s *stream) setDeadline(end *side, t time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end.deadline = t
	switch {
	case t.IsZero() || end.closed:
		if end.timer != nil {
			end.timer.Stop()
		}
	case end.timer == nil:
		end.timer = time.AfterFunc(time.Until(t), s.wake)
	default:
		end.timer.Reset(time.Until(t))
	}
}

func (s *stream) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}

func (s *stream) close(end *side) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end.closed = true
	if end.timer != nil {
		end.timer.Stop()
	}
	s.changed.Broadcast()
}

type conn struct{ in, out *stream }

func (c *conn) Read(p []byte) (int, error)  { return c.in.read(p) }
func (c *conn) Write(p []byte) (int, error) { return c.out.write(p) }
func (*conn) LocalAddr() net.Addr           { return addr{} }
func (*conn) RemoteAddr() net.Addr          { return addr{} }

func (c *conn) Close() error {
	c.in.close(&c.in.reader)
	c.out.close(&c.out.writer)
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	c.in.setDeadline(&c.in.reader, t)
	return c.SetWriteDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.in.setDeadline(&c.in.reader, t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.out.setDeadline(&c.out.writer, t)
	return nil
}

type addr struct{}

func (addr) Network() string { return "pipe" }
func (addr) String() string  { return "pipe" }
