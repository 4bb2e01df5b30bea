package jms

import (
	"slices"
	"time"
)

// State is where a connection is in its life.
type State uint8

// The states of a connection.
const (
	// Idle means that it has never been up, and is not dialling. The next call dials.
	Idle State = iota
	// Connecting means that it is dialling for the first time.
	Connecting
	// Connected means that it is up.
	Connected
	// Interrupted means that it has lost its broker, and is dialling again.
	Interrupted
	// GivenUp means that it has stopped trying. Every call fails.
	GivenUp
	// Closed means that Close has been called.
	Closed
)

// String returns the state's name in lower case.
func (s State) String() string {
	return [...]string{"idle", "connecting", "connected", "interrupted", "given up", "closed"}[s]
}

// Status is a snapshot of a connection's health.
type Status struct {
	State State
	// Address is the broker's URL and Capabilities is what it can do, while connected.
	Address      string
	Capabilities Capabilities
	// Blocked means that the broker has announced flow control, or has left a send unanswered for a second.
	Blocked bool
	// Err is why the broker is out of reach, if that is known.
	Err error
}

// Status returns the connection's state at once, without dialling or a round trip.
func (c *Connection) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := Status{State: c.state, Blocked: c.watchers.blocked, Err: c.lastErr}
	if l := c.main.link; l != nil {
		s.Address, s.Capabilities = l.info.Address, l.info.Capabilities
	}
	return s
}

// EventKind says what an [Event] reports.
type EventKind uint8

// The kinds of event.
const (
	// EventConnected reports the first link to a broker.
	EventConnected EventKind = iota
	// EventInterrupted reports that the link is lost.
	EventInterrupted
	// EventResumed reports a new link after an interruption.
	EventResumed
	// EventGivenUp reports that no new link could be had.
	EventGivenUp
	// EventBlocked reports that [Status.Blocked] has become true.
	EventBlocked
	// EventUnblocked reports that [Status.Blocked] has become false.
	EventUnblocked
	// EventFault reports an error that no call can return, such as the refusal of an unconfirmed send.
	EventFault
)

// String returns the kind's name in lower case.
func (k EventKind) String() string {
	return [...]string{"connected", "interrupted", "resumed", "given up", "blocked", "unblocked", "fault"}[k]
}

// Event is something that happened to a connection.
type Event struct {
	Kind EventKind
	// Address is the broker that was reached or lost.
	Address string
	// Err is the cause of an interruption, of giving up or of a fault.
	Err error
}

type watchers struct {
	list []*func(Event) // replaced, never changed
	// stalled means that a send has waited too long, and blocked is what watchers were last told.
	stalled, blocked bool

	// The notices runner alone uses these.
	faultLogged time.Time
	faultsSince int
}

// Watch has fn called with each later event, in order, on a goroutine of the connection's.
// The returned function ends that for the events that happen after it is called.
func (c *Connection) Watch(fn func(Event)) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &c.watchers
	w.list = append(slices.Clip(w.list), &fn)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		w.list = slices.DeleteFunc(slices.Clone(w.list), func(p *func(Event)) bool { return p == &fn })
	}
}

func (c *Connection) emit(e Event) {
	c.notices.add(func() { c.logEvent(e) })
	for _, fn := range c.watchers.list {
		c.notices.add(func() { (*fn)(e) })
	}
}

func (c *Connection) fault(err error) { c.emit(Event{Kind: EventFault, Err: err}) }

// updateBlocked tells watchers of a change.
func (c *Connection) updateBlocked() {
	w := &c.watchers
	announced := func(ch *channel) bool { return ch.link != nil && ch.link.blocked }
	blocked := w.stalled && c.main.link != nil || slices.ContainsFunc(c.channels, announced)
	switch {
	case blocked && !w.blocked:
		c.emit(Event{Kind: EventBlocked})
	case !blocked && w.blocked:
		c.emit(Event{Kind: EventUnblocked})
	}
	w.blocked = blocked
}

func (c *Connection) logEvent(e Event) {
	log, w := c.cfg.Logger, &c.watchers
	switch e.Kind {
	case EventConnected:
		log.Debug("gojms: connected", "broker", e.Address)
	case EventInterrupted:
		log.Warn("gojms: connection lost, reconnecting", "broker", e.Address, "error", e.Err)
	case EventResumed:
		log.Info("gojms: reconnected", "broker", e.Address)
	case EventGivenUp:
		log.Error("gojms: gave up reconnecting", "error", e.Err)
	case EventBlocked:
		log.Warn("gojms: the broker is holding back senders")
	case EventUnblocked:
		log.Info("gojms: the broker no longer holds back senders")
	case EventFault: // they come in floods, so one a second stands for the rest
		w.faultsSince++
		if time.Since(w.faultLogged) >= time.Second {
			log.Error("gojms: background failure", "error", e.Err, "count", w.faultsSince)
			w.faultLogged, w.faultsSince = time.Now(), 0
		}
	}
}
