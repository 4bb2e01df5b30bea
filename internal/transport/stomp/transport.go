// Package stomp is the transport for ActiveMQ Classic's STOMP connector.
//
// Classic turns each frame into an OpenWire command, and much of this package works around what
// that converter drops, mixes up or dies of.
package stomp

import (
	"bufio"
	"context"
	"errors"
	"sync/atomic"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// Options say how to reach one broker over STOMP.
type Options struct {
	socket.Options

	// Host is the host name given in the greeting. The default is that of HostPort.
	Host string
}

// New returns a transport to the broker that o describes.
func New(o Options) jms.Transport {
	o.Options = o.WithDefaults()
	return transport{broker: &broker{options: o}}
}

// Capabilities says what ActiveMQ Classic can do over STOMP.
func Capabilities() jms.Capabilities {
	return jms.Capabilities{
		System: "activemq", Protocol: "stomp",
		AtomicTransactions: true, GroupCommit: true, FixedWindow: true,
		Selectors: true, Browse: true, Exclusive: true, Retroactive: true, ConsumerPriority: true,
		Groups: true, QueueWildcards: true, Composites: true, MapBodies: true,
		Delay: true, Recurring: true, Advisories: true,
	}
}

// broker is what the links to one address share.
type broker struct {
	options Options
	// vetted is the size of the largest frame that the broker is known to read.
	vetted atomic.Int64
	// strict is set once it has closed a socket over a frame that had passed for small enough.
	strict  atomic.Bool
	strikes strikes
}

type transport struct {
	*broker
	sibling bool
	// plain is set for a broker that cannot show maps and advisories to STOMP clients.
	plain bool
}

// String returns the broker's address.
func (t transport) String() string { return t.options.Address }

// newest picks 1.2, unless the link may carry a transacted session: a sibling can, and so can the
// link that has the client id. Under 1.2, Classic keeps each message that a transaction has consumed
// in memory until the socket closes, in one list or another. Under 1.1 it can be made to let go.
func (t transport) newest(hello jms.Hello) wire.Version {
	if t.sibling || hello.ClientID != "" {
		return wire.V11
	}
	return wire.V12
}

// Dial implements [jms.Transport].
func (t transport) Dial(ctx context.Context, hello jms.Hello) (jms.Link, error) {
	d, conn, err := t.open(ctx, hello)
	if errors.Is(err, errHungUp) { // at checkTransformations, though once may be chance
		if d, conn, err = t.open(ctx, hello); errors.Is(err, errHungUp) {
			t.plain = true
			d, conn, err = t.open(ctx, hello)
		}
	}
	if err != nil {
		return nil, err
	}
	t.sibling = true
	info := jms.LinkInfo{Address: t.options.Address, Capabilities: Capabilities(), SlowStaging: true, Sibling: t}
	caps := &info.Capabilities
	caps.MaxMessageSize, caps.MapBodies, caps.Advisories = t.options.MaxFrameSize, !t.plain, !t.plain

	d.life, d.end = context.WithCancel(context.WithoutCancel(ctx))
	events := hello.Events
	events.Lost = func(cause error) {
		d.end()
		d.dropTemps()
		if hungUp(cause) {
			d.strikes.add(d.byName)
		}
		hello.Events.Lost(cause)
	}
	d.link = socket.NewLink(conn, info, events)
	d.link.Start(d, d.pulse)
	return link{d.link, d}, nil
}

func (t transport) open(ctx context.Context, hello jms.Hello) (*driver, *socket.Conn, error) {
	d := newDriver(t, hello)
	conn, err := socket.Dial(ctx, t.options.Options, socket.STOMP, func(c *socket.Conn) error {
		in := bufio.NewReaderSize(nudger{c.In, d}, c.In.Size())
		err := d.login(c, in, t.newest(hello), t.options.Host, hello.ClientID)
		d.out = wire.Builder{Version: d.version, Terse: true}
		if err == nil && !t.sibling && !t.plain {
			err = d.checkTransformations(c)
		}
		if err == nil && hello.ClientID != "" {
			err = d.learnConnectionID(c)
		}
		return err
	})
	return d, conn, err
}

type link struct {
	*socket.Link
	driver *driver
}

// Close implements [jms.Link]. The engine takes no command after the goodbye, so the commands that
// come in two steps must be through by then.
func (l link) Close(ctx context.Context) error {
	d := l.driver
	defer context.AfterFunc(ctx, d.end)()
	if ctx.Err() == nil {
		through := make(chan struct{})
		l.Submit(step(func() { close(through) }), nil)
		select {
		case <-through:
		case <-d.life.Done():
		}
	}
	return l.Link.Close(ctx)
}
