package broker

import (
	"bufio"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// handshakeTimeout is how long a client may stay silent before its protocol sets another limit.
const handshakeTimeout = 10 * time.Second

var errStalled = errors.New("the link was stalled for too long")

// link is the network path to a client, which a test can stall. It is below TLS.
type link struct {
	net.Conn
	stall     atomic.Pointer[chan struct{}] // closed to resume
	closed    chan struct{}
	closeOnce sync.Once

	// Only the reading goroutine uses these.
	graceEnd time.Time
	idle     time.Duration
}

func (l *link) Read(p []byte) (int, error) {
	var deadline time.Time
	if l.idle > 0 {
		deadline = time.Now().Add(l.idle + max(0, time.Until(l.graceEnd)))
	}
	if err := l.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := l.Conn.Read(p)
	if err := l.pass(deadline); err != nil {
		return 0, err
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	if err := l.pass(time.Time{}); err != nil {
		return 0, err
	}
	return l.Conn.Write(p)
}

// pass waits while the link is stalled.
func (l *link) pass(deadline time.Time) error {
	resumed := l.stall.Load()
	if resumed == nil {
		return nil
	}
	var timeout <-chan time.Time
	if !deadline.IsZero() {
		timeout = time.After(time.Until(deadline))
	}
	select {
	case <-*resumed:
		l.stall.CompareAndSwap(resumed, nil)
		return nil
	case <-l.closed:
		return net.ErrClosed
	case <-timeout:
		return errStalled
	}
}

// cut closes the link. It does not block.
func (l *link) cut() {
	l.closeOnce.Do(func() {
		close(l.closed)
		_ = l.Close() // nobody is left to tell
	})
}

func (l *link) isCut() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

// socket implements front.Conn.
type socket struct {
	*bufio.Reader
	link    *link
	stream  net.Conn // the link, or TLS over it
	workers *sync.WaitGroup

	writing   chan struct{} // a lock that synctest can wait on, since it is held while a write blocks
	opened    time.Time
	lastWrite atomic.Int64 // nanoseconds since opened
}

func (s *socket) Write(p []byte) (int, error) {
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	s.lastWrite.Store(int64(time.Since(s.opened)))
	return s.stream.Write(p)
}

func (s *socket) Close() error {
	s.link.cut()
	return nil
}

func (s *socket) SetIdleTimeout(grace, idle time.Duration) {
	s.link.graceEnd, s.link.idle = time.Now().Add(grace), idle
}

func (s *socket) KeepAlive(every time.Duration, beat []byte) {
	every = max(every, time.Millisecond)
	s.workers.Go(func() {
		timer := time.NewTimer(every)
		defer timer.Stop()
		for {
			select {
			case <-s.link.closed:
				return
			case <-timer.C:
			}
			quiet := time.Since(s.opened) - time.Duration(s.lastWrite.Load())
			if quiet >= every {
				quiet = 0
				if _, err := s.Write(beat); err != nil {
					s.link.cut()
					return
				}
			}
			timer.Reset(every - quiet)
		}
	})
}
