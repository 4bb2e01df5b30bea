// Package socket is the plumbing that the transports share: dialling, TLS, telling what kind of peer
// has answered, and the engine that moves a link's commands and keeps it alive.
package socket

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"time"
)

// The values of the [Options] that are left zero.
const (
	DefaultConnectTimeout  = 30 * time.Second
	DefaultGreetingTimeout = 10 * time.Second
	DefaultMaxInactivity   = 30 * time.Second
	DefaultMaxFrameSize    = 100 << 20
	DefaultMaxNesting      = 100
)

// Off switches off a duration in [Options], where zero would mean the default.
const Off time.Duration = -1

// Dialer opens connections, as a [net.Dialer] does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Options say how to reach one broker. Only HostPort is required.
type Options struct {
	// HostPort is what to dial.
	HostPort string
	// Address names the broker in errors and events: its URL, without credentials or options.
	Address        string
	User, Password string
	// TLS is nil for plain text. If it has no ServerName, the certificate must name the host of HostPort.
	TLS *tls.Config
	// Dialer is nil for a [net.Dialer].
	Dialer Dialer

	// ConnectTimeout bounds the TCP connect with the TLS handshake, and then the login.
	ConnectTimeout time.Duration
	// GreetingTimeout bounds the wait for the peer's first frame.
	GreetingTimeout time.Duration
	// MaxInactivity is how long the peer may be silent before the link counts as dead. It sets the
	// pace of keep-alives too, and the peer may lower it.
	MaxInactivity time.Duration
	// ReadTimeout, if above 0, is such a limit that holds whatever was negotiated.
	ReadTimeout time.Duration
	// WriteTimeout, if above 0, ends a link when one write takes longer. Without it, a broker that
	// has stopped reading keeps its link for as long as its keep-alives come.
	WriteTimeout time.Duration

	// TCPKeepAlive is the idle time before TCP's own probes. Zero leaves the dialer's choice.
	TCPKeepAlive time.Duration
	// Nagle turns TCP_NODELAY off.
	Nagle bool
	// Linger, if not nil, is SO_LINGER in seconds, as for [net.TCPConn.SetLinger].
	Linger *int
	// SocketBufferSize, if above 0, sets the kernel's send and receive buffers.
	SocketBufferSize int
	// IOBufferSize is how many bytes are gathered for one read or write: 64 KiB, unless it is larger.
	IOBufferSize int

	// MaxFrameSize is the most bytes in a frame, either way.
	MaxFrameSize int
	// MaxNesting is how deep the maps and lists of a message may lie inside one another.
	MaxNesting int
	// MaxInflatedSize is the most bytes that a compressed body may inflate to. The default is MaxFrameSize.
	MaxInflatedSize int
}

// minIOBuffer is the least, and the default, IOBufferSize.
const minIOBuffer = 64 << 10

// String returns the broker's address, so that printing the options shows no password.
func (o Options) String() string {
	if o.Address == "" {
		return o.HostPort
	}
	return o.Address
}

// WithDefaults returns o with every default filled in. A duration that is not above 0 is then off.
func (o Options) WithDefaults() Options {
	o.Address = o.String()
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, DefaultConnectTimeout)
	o.GreetingTimeout = cmp.Or(o.GreetingTimeout, DefaultGreetingTimeout)
	o.MaxInactivity = cmp.Or(o.MaxInactivity, DefaultMaxInactivity)
	o.IOBufferSize = max(o.IOBufferSize, minIOBuffer)
	o.MaxFrameSize = cmp.Or(o.MaxFrameSize, DefaultMaxFrameSize)
	o.MaxNesting = cmp.Or(o.MaxNesting, DefaultMaxNesting)
	o.MaxInflatedSize = cmp.Or(o.MaxInflatedSize, o.MaxFrameSize)
	if o.Dialer == nil {
		o.Dialer = new(net.Dialer)
	}
	return o
}

// Host returns HostPort without its port.
func (o Options) Host() string {
	host, _, _ := net.SplitHostPort(o.HostPort)
	return host
}
