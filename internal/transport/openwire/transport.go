package openwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// New returns a transport to the broker that o describes.
func New(o Options) jms.Transport {
	o.Options = o.WithDefaults()
	return &transport{options: o}
}

type transport struct {
	options Options
	// flapping means that the broker has ended the last link within flapTime. ActiveMQ does so whenever it
	// has a header or a frame to deliver that is too long for tight encoding, so the next links do without that.
	flapping atomic.Bool
}

const flapTime = 10 * time.Second

// String returns the broker's address.
func (t *transport) String() string { return t.options.Address }

// Dial implements [jms.Transport].
func (t *transport) Dial(ctx context.Context, hello jms.Hello) (jms.Link, error) {
	opened, lost := time.Now(), hello.Events.Lost
	hello.Events.Lost = func(cause error) {
		if !errors.Is(cause, jms.ErrClosed) {
			t.flapping.Store(time.Since(opened) < flapTime)
		}
		lost(cause)
	}
	d := newDriver(&t.options, hello)
	var format wire.WireFormat
	conn, err := socket.Dial(ctx, t.options.Options, socket.OpenWire, func(c *socket.Conn) (err error) {
		if format, err = d.negotiate(c, !t.options.Loose && !t.flapping.Load()); err != nil {
			return err
		}
		return d.login(c, hello.Reconnect)
	})
	if err != nil {
		return nil, err
	}
	pulse := socket.Pulse{Expect: format.MaxInactivityDuration, Grace: format.MaxInactivityInitialDelay}
	if !t.options.NoKeepAlive {
		pulse.Send = format.MaxInactivityDuration / 3
	}
	info := jms.LinkInfo{Address: t.options.Address, Capabilities: capabilities(d.encoder.Limits.MaxFrameSize), Sibling: t}
	info.BrokerID = func(sequence int64) string {
		return wire.MessageID{ProducerID: d.producer, ProducerSequenceID: sequence}.String()
	}
	info.Call = func(ctx context.Context, cmd jms.Command, done func(error)) { d.link.Call(ctx, cmd, done) }
	d.conn, d.link = conn, socket.NewLink(conn, info, hello.Events)
	d.link.Start(d, pulse)
	return d.link, nil
}

func capabilities(maxMessageSize int) jms.Capabilities {
	return jms.Capabilities{
		System: "activemq", Protocol: "openwire", MaxMessageSize: maxMessageSize,
		AtomicTransactions: true, GroupCommit: true, DuplicateSuppression: true, PoisonAck: true,
		Selectors: true, Browse: true, Exclusive: true, Retroactive: true, ConsumerPriority: true,
		Pull: true, Groups: true, QueueWildcards: true, Composites: true, TypedProperties: true,
		MapBodies: true, StreamBodies: true, ObjectBodies: true,
		Delay: true, Recurring: true, Advisories: true,
	}
}

// platform describes this client to the broker. It ends like a STOMP frame or an HTTP request, so that
// a port of either kind answers the greeting with an error at once, in place of waiting for more.
const platform = "Go\n\n\x00"

// negotiate exchanges wire formats, and sets the codec to what was agreed.
func (d *driver) negotiate(c *socket.Conn, tight bool) (wire.WireFormat, error) {
	o := d.options
	offer := wire.WireFormat{
		StackTraceEnabled:         true, // only the cause in a failed commit's trace is sure to say why
		TightEncodingEnabled:      tight,
		CacheEnabled:              !o.NoCache,
		TCPNoDelayEnabled:         !o.Nagle,
		MaxFrameSize:              int64(o.MaxFrameSize) + wire.DispatchAllowance,
		MaxInactivityDuration:     max(0, o.MaxInactivity),
		MaxInactivityInitialDelay: max(0, min(o.GreetingTimeout, o.MaxInactivity/3)),
		Host:                      cmp.Or(o.Host, o.Options.Host()),
		ProviderName:              "gojms",
		PlatformDetails:           platform,
	}
	info, err := offer.Info()
	if err != nil {
		return offer, err
	}
	greeting, err := new(wire.Encoder).Append(nil, info)
	if err != nil {
		return offer, err
	}
	if err := c.Greet(greeting); err != nil {
		return offer, err
	}
	d.reader = wire.NewReader(c.In, d.limits)
	d.reader.Reuse = true
	first, err := d.reader.Read()
	if err == nil {
		peer, _ := first.(*wire.WireFormatInfo) // Greet has seen its type
		offer, err = offer.Merge(peer)
	}
	if errors.Is(err, wire.ErrVersion) || errors.Is(err, wire.ErrMalformed) || errors.Is(err, wire.ErrLimit) {
		return offer, fmt.Errorf("%w: %w", jms.ErrIncompatible, err)
	} else if err != nil {
		return offer, fmt.Errorf("read the greeting: %w", err)
	}
	d.reader.Agree(offer)
	d.encoder.Agree(offer)
	// In tight encoding ActiveMQ applies the limit to what it writes too, and drops a consumer over it.
	d.encoder.Limits.MaxFrameSize = int(min(int64(o.MaxFrameSize), max(offer.MaxFrameSize-wire.DispatchAllowance, offer.MaxFrameSize/2)))
	return offer, nil
}

// login opens the connection, then its one session and its one producer, which can send anywhere.
func (d *driver) login(c *socket.Conn, reconnect bool) error {
	err := d.exchange(c, &wire.ConnectionInfo{
		ConnectionID: d.producer.ConnectionID, ClientID: d.clientID,
		UserName: d.options.User, Password: d.options.Password,
		Manageable: true, ClientMaster: true, FaultTolerant: true, FailoverReconnect: reconnect,
	})
	if err == nil {
		err = d.exchange(c,
			&wire.SessionInfo{SessionID: wire.SessionID{ConnectionID: d.producer.ConnectionID, Value: session}},
			&wire.ProducerInfo{ProducerID: d.producer})
	}
	if hasClass(err, "SecurityException") {
		return fmt.Errorf("%w: %w", jms.ErrAuthentication, err)
	} else if err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	return nil
}

// exchange sends commands before the link has started, and waits for the answer to the last.
func (d *driver) exchange(c *socket.Conn, commands ...wire.Command) error {
	commands[len(commands)-1].Head().ResponseRequired = true
	for _, cmd := range commands {
		d.put(cmd)
	}
	frames, err := d.take()
	if err != nil {
		return err
	}
	if _, err := c.Write(frames); err != nil {
		return err
	}
	for {
		cmd, err := d.reader.Read()
		switch cmd := cmd.(type) {
		case nil:
			return err
		case *wire.Response:
			return nil
		case *wire.ExceptionResponse:
			return d.failure(cmd.Exception)
		case *wire.ConnectionError:
			return d.failure(cmd.Exception)
		case *wire.ShutdownInfo:
			return errShutdown
		case *wire.ConnectionControl:
			d.early = cmd
		}
	}
}
