package jms

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gojms/gojms/internal/timeout"
)

// channel is a role that one socket plays for a connection. It outlives the links that fill it.
//
// The main channel has the temporary destinations and the client id, and so the durable subscribers.
// The others are dialled to the same broker when first needed. They keep sends and commits apart from
// other consumers, because a broker that is full stops reading a sender's socket.
type channel struct {
	conn   *Connection
	name   string
	pipe   *pipeline
	stream *stream // if that is its role

	link *link // nil while down
	used bool  // has had a link
	// dialling is the main link for whose broker a dial is under way.
	dialling *link
	// replacing is set while the dial must wait for the broker to let go of a socket that was cut.
	replacing bool

	sequence  int64 // of the last message numbered
	unit      *unit // the one that is unanswered
	consumers map[*Consumer]struct{}
	sessions  int // transacted sessions that use the channel
}

func (c *Connection) newChannel(p *pipeline) *channel {
	ch := &channel{conn: c, name: c.id + strconv.Itoa(len(c.channels)+1), pipe: p, consumers: map[*Consumer]struct{}{}}
	c.channels = append(c.channels, ch)
	return ch
}

// newSessionChannel returns a channel for consumers, with a pipeline for the commits that consume
// their messages.
func (c *Connection) newSessionChannel() *channel {
	p := c.newPipeline()
	p.channels = []*channel{c.newChannel(p)}
	return p.channels[0]
}

// sessionChannel returns a channel that no transacted session uses. Two that shared one would
// deadlock when the first filled a queue that the second drains.
func (c *Connection) sessionChannel() *channel {
	for _, p := range c.pipelines[2:] { // after those of the sends and of the main channel
		if ch := p.channels[0]; ch.sessions == 0 && ch.unit == nil {
			return ch
		}
	}
	return c.newSessionChannel()
}

// open starts the dialling that the channel needs, if any.
func (ch *channel) open() {
	c := ch.conn
	main := c.main.link
	switch {
	case c.state == Idle:
		c.state, c.lastErr, c.downSince = Connecting, nil, time.Now()
		c.goroutines.Go(c.dialMain)
	case main != nil && main.restoring == 0 && ch.link == nil && ch.dialling != main:
		ch.dialling = main
		c.goroutines.Go(func() { ch.dialSibling(main) })
	}
}

// await waits until ch has a link.
func (c *Connection) await(ctx context.Context, ch *channel) (*link, error) {
	if ch.link == nil && c.cfg.ConnectWait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.cfg.ConnectWait, timeout.Error(c.cfg.ConnectWait))
		defer cancel()
	}
	for failures := c.failures; ; {
		switch err := c.unusable(); {
		case err != nil:
			return nil, err
		case ch.link != nil:
			return ch.link, nil
		case c.failures != failures && c.lastErr != nil:
			return nil, c.downErr()
		}
		ch.open()
		if err := c.sleep(ctx, c.changed.next()); err != nil {
			return nil, c.explain(err)
		}
	}
}

// dialMain runs until the main channel is up, or the transport gives up.
func (c *Connection) dialMain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for err == nil && c.main.link == nil && c.state != Closed {
		err = c.main.dial(c.life, c.transport)
	}
	if err == nil || c.state == Closed {
		return
	}
	c.failures++
	if c.state == Interrupted {
		c.end(GivenUp, err)
		c.emit(Event{Kind: EventGivenUp, Err: err})
		return
	}
	c.state, c.lastErr = Idle, err // nothing is lost yet, so the next call may try again
	c.failJobs(c.downErr())
	c.changed.broadcast()
}

// dialSibling runs until the channel is up, or the main link is lost.
func (ch *channel) dialSibling(main *link) {
	c := ch.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := ch.dial(main.ctx, main.info.Sibling)
		if main.ended() || ch.link != nil {
			return
		}
		if err != nil && ch.dispensable() {
			ch.dialling, ch.replacing, ch.pipe.noOverlapUntil = nil, false, time.Now().Add(cautiousFor)
			return
		}
		if err != nil {
			c.lastErr = fmt.Errorf("open another socket: %w", err)
		}
		pause, cancel := context.WithTimeout(main.ctx, delay)
		_ = c.sleep(pause, nil)
		cancel()
	}
}

// dispensable reports whether ch is a commit channel whose work another can do.
func (ch *channel) dispensable() bool {
	return ch.pipe == ch.conn.sends && ch.stream == nil && ch.unit == nil && slices.ContainsFunc(ch.pipe.channels, func(other *channel) bool {
		return other.link != nil && (other.unit == nil || !other.unit.stalled)
	})
}

// dial makes one attempt, without the lock. It returns nil with the channel still down if the new
// link was lost, or no longer wanted, before it could be used.
func (ch *channel) dial(ctx context.Context, t Transport) error {
	c := ch.conn
	l := newLink(ch)
	hello := Hello{Name: ch.name, Reconnect: ch.used, Events: l.events()}
	if ch == c.main {
		hello.ClientID = c.cfg.ClientID
	}
	c.mu.Unlock()
	raw, err := t.Dial(ctx, hello)
	c.mu.Lock()
	if err != nil {
		l.end(err)
		return err
	}
	ch.used = true
	l.raw, l.info = raw, raw.Info()
	if l.ended() || ctx.Err() != nil {
		l.end(ErrClosed)
		l.cut()
	} else {
		ch.attach(l)
	}
	return nil
}

// attach makes l the channel's link, and restores on it what the last one had.
func (ch *channel) attach(l *link) {
	c := ch.conn
	ch.link, ch.dialling, ch.replacing, c.lastErr = l, nil, false, nil
	if ch == c.main {
		kind := EventConnected
		if c.state == Interrupted {
			kind = EventResumed
		}
		c.state = Connected
		c.emit(Event{Kind: kind, Address: l.info.Address})
		c.restoreTemps(l)
		c.resumeSiblings()
	}
	for k := range ch.consumers {
		k.subscribe()
	}
	if u := ch.unit; u != nil {
		u.resend()
	}
	if ch.stream != nil {
		ch.stream.resume()
	}
	ch.pipe.resume()
	c.changed.broadcast()
}

// restoreTemps creates the temporary destinations on a new main link. The other channels wait for
// that, or a request could name a reply queue that is not there yet.
func (c *Connection) restoreTemps(main *link) {
	main.restoring = len(c.temps)
	for temp := range c.temps {
		main.submit(&CreateTemp{Destination: temp}, func(err error) {
			if err != nil {
				c.fault(fmt.Errorf("create %s again: %w", temp, err))
			}
			if main.restoring--; main.restoring == 0 {
				c.resumeSiblings()
				c.changed.broadcast()
			}
		})
	}
}

// resumeSiblings dials the other channels that have work.
func (c *Connection) resumeSiblings() {
	for _, ch := range c.channels {
		if len(ch.consumers) > 0 || ch.unit != nil {
			ch.open()
		}
	}
	for _, s := range c.sends.streams {
		s.resume()
	}
	c.sends.resume()
}

// detach takes the channel's link away, if it has one, and returns it for closing.
func (ch *channel) detach(cause error) *link {
	l := ch.link
	if l == nil {
		return nil
	}
	ch.link = nil
	l.end(cause)
	for k := range ch.consumers {
		k.interrupt()
	}
	if u := ch.unit; u != nil {
		u.interrupt(l.lostErr())
	}
	if ch.stream != nil {
		ch.stream.interrupt()
	}
	return l
}

// replace cuts a socket other than the main one, and dials again. The new link has the old one's name, which
// makes the broker drop the old one even while it is not reading from it.
func (ch *channel) replace(cause error) {
	ch.replacing = true
	ch.detach(cause).cut()
	ch.open()
}

// interrupt drops every link, since they share their broker's fate, and dials again.
func (c *Connection) interrupt(cause error) {
	address := c.main.link.info.Address
	c.state, c.lastErr, c.downSince = Interrupted, cause, time.Now()
	for _, ch := range c.channels {
		ch.replacing = false
		if l := ch.detach(cause); l != nil {
			l.cut()
		}
	}
	c.emit(Event{Kind: EventInterrupted, Address: address, Err: cause})
	c.updateBlocked()
	c.changed.broadcast()
	c.goroutines.Go(c.dialMain)
}
