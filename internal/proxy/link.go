package proxy

import (
	"net"
	"slices"
	"sync"
	"time"
)

// Direction is one way through a link.
type Direction int

// The two directions.
const (
	ToBroker Direction = iota
	ToClient
)

// Link is one connection through a proxy.
type Link struct {
	proxy *Proxy
	ends  [2]net.Conn // where each direction's bytes go

	changed         sync.Cond
	stalls          [2]int
	cut, halfClosed bool
}

// Cut closes both ends. What is on its way is lost.
func (l *Link) Cut() {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	l.cutLocked()
}

func (l *Link) cutLocked() {
	l.cut = true
	l.ends[ToBroker].Close()
	l.ends[ToClient].Close()
	l.changed.Broadcast()
}

// Stall holds back all that goes in the given directions, a close included. After resume it
// arrives, even if its sender has long gone.
func (l *Link) Stall(directions ...Direction) (resume func()) {
	add := func(n int) {
		l.proxy.mu.Lock()
		defer l.proxy.mu.Unlock()
		for _, d := range directions {
			l.stalls[d] += n
		}
		l.changed.Broadcast()
	}
	add(1)
	return func() { add(-1) }
}

// HalfClose shows one side the end of the stream. The other side is never told.
func (l *Link) HalfClose(d Direction) {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	l.halfClosed = true
	if tcp, ok := l.ends[d].(*net.TCPConn); ok {
		_ = tcp.CloseWrite() // it fails only if the link has ended
	} else {
		l.ends[d].Close()
	}
}

func (l *Link) run() {
	var other sync.WaitGroup
	other.Go(func() { l.pump(ToClient) })
	l.pump(ToBroker)
	other.Wait()

	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	l.cutLocked()
	p.links = slices.DeleteFunc(p.links, func(x *Link) bool { return x == l })
}

func (l *Link) pump(d Direction) {
	buf := make([]byte, 32<<10)
	for {
		n, err := l.ends[1-d].Read(buf)
		time.Sleep(l.proxy.latency)
		pass, last := l.admit(d, err != nil)
		if pass {
			_, _ = l.ends[d].Write(buf[:n]) // the other pump sees the same failure
		}
		if last {
			l.Cut()
		}
		if last || !pass {
			return
		}
	}
}

// admit waits out a stall. It reports whether to pass on what was read, and whether the link ends with it.
func (l *Link) admit(d Direction, ended bool) (pass, last bool) {
	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	for l.stalls[d] > 0 && !l.cut {
		l.changed.Wait()
	}
	if ended || l.cut {
		return false, !l.halfClosed
	}
	if d == ToBroker && p.writesLeft > 0 {
		if p.writesLeft--; p.writesLeft == 0 {
			l.stalls[ToClient]++
			return true, true
		}
	}
	return true, false
}
