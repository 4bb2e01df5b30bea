// Package proxy stands between a client and its brokers in tests, and damages their links.
//
// A Proxy is a dialer for gojms.WithDialer. It dials the address that the client asks for, so a
// broker that is down refuses as it would without it. Over mqtest's pipes it works under
// testing/synctest.
package proxy

import (
	"context"
	"net"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gojms/gojms/internal/broker/pipe"
	"github.com/gojms/gojms/internal/transport/socket"
)

// Door says what becomes of new connections.
type Door int

// The states of a door.
const (
	// Open passes them on.
	Open Door = iota
	// Refusing fails them, as a closed port does.
	Refusing
	// Silent accepts them, and never says a word.
	Silent
)

// Proxy is safe for concurrent use.
type Proxy struct {
	upstream socket.Dialer
	latency  time.Duration
	pumps    sync.WaitGroup

	mu         sync.Mutex // guards the links' state too
	door       Door
	links      []*Link
	writesLeft int // before CutAfter strikes, or 0
}

// New returns a proxy that dials through upstream, or the network if that is nil, and holds each
// write back for latency. The test's cleanup cuts the links that are left.
func New(tb testing.TB, upstream socket.Dialer, latency time.Duration) *Proxy {
	if upstream == nil {
		upstream = new(net.Dialer)
	}
	p := &Proxy{upstream: upstream, latency: latency}
	tb.Cleanup(func() {
		p.SetDoor(Refusing)
		p.Cut()
		p.pumps.Wait()
	})
	return p
}

// DialContext opens a link to address.
func (p *Proxy) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	p.mu.Lock()
	door := p.door
	p.mu.Unlock()
	var broker net.Conn
	var err error
	switch door {
	case Open:
		broker, err = p.upstream.DialContext(ctx, network, address)
	case Refusing:
		err = &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	case Silent:
		broker, _ = pipe.New()
	}
	if err != nil {
		return nil, err
	}
	client, near := pipe.New()
	l := &Link{proxy: p, ends: [2]net.Conn{ToBroker: broker, ToClient: near}}
	l.changed.L = &p.mu
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links = append(p.links, l)
	p.pumps.Go(l.run)
	return client, nil
}

// SetDoor leaves the open links as they are.
func (p *Proxy) SetDoor(d Door) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.door = d
}

// Links returns the open links, oldest first.
func (p *Proxy) Links() []*Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.links)
}

// Cut cuts every link.
func (p *Proxy) Cut() {
	for _, l := range p.Links() {
		l.Cut()
	}
}

// CutAfter cuts the link that carries the clients' nth write from now. The broker gets that write,
// and the client gets no answer to it. With 0, it is called off.
func (p *Proxy) CutAfter(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writesLeft = n
}

// Heal opens the door, calls off CutAfter, and cuts the links that are stalled or half closed.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.door, p.writesLeft = Open, 0
	for _, l := range p.links {
		if l.halfClosed || l.stalls != [2]int{} {
			l.cutLocked()
		}
	}
}
