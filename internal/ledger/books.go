package ledger

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gojms/gojms/jms"
)

// outcome is what a sender was told.
type outcome string

const (
	untold    outcome = "untold"
	confirmed outcome = "confirmed"
	failed    outcome = "reported as failed" // not sent, refused or rolled back
	unknown   outcome = "of unknown outcome"
)

// outcomeOf reports false for an error that does not say which it is.
func outcomeOf(err error) (outcome, bool) {
	certain := errors.Is(err, jms.ErrNotSent) || errors.Is(err, jms.ErrRefused) || errors.Is(err, jms.ErrRolledBack)
	switch {
	case err == nil:
		return confirmed, true
	case errors.Is(err, jms.ErrOutcomeUnknown):
		return unknown, !certain
	case certain:
		return failed, true
	}
	return unknown, false
}

// note is the body of a message.
type note struct {
	Call, Index int
	Fate        fate
	// Forward counts, from 1, the handler call that forwarded it. Origin is the id that it had then.
	Forward int    `json:",omitempty"`
	Origin  string `json:",omitempty"`
}

// fate is how handlers treat a message.
type fate int

const (
	plain    fate = iota
	stubborn      // each pool fails it once
	watched       // the outcome of its forward is recorded, which makes the worker wait for the commit
	poison        // it is to be dead-lettered
)

// call is one send, batch or transaction.
type call struct {
	kind     kind
	round    int
	outcome  outcome
	err      error
	messages []message
	exposed  bool // is a lone send, and may have been under way when the broker crashed
}

// message is what has become of one of a call's messages.
type message struct {
	fate     fate
	forwards []outcome   // of each call of the forwarding handler
	arrivals map[int]int // deliveries from the second queue, by note.Forward
	ids      map[string]bool
	refused  bool // by the last handler, if it is stubborn
	effects  int  // successes of the last handler
	dead     int  // deliveries from the dead-letter queue
}

func (m *message) seen() bool { return len(m.forwards) > 0 || len(m.arrivals) > 0 || m.dead > 0 }

// forwarded reports whether a commit is known to have consumed the message.
func (m *message) forwarded() bool {
	return slices.Contains(m.forwards, confirmed) || len(m.forwards) > 0 && len(m.arrivals) > 0
}

func (m *message) done() bool {
	if m.fate == poison {
		return m.dead > 0
	}
	return m.effects > 0
}

// books record what senders were told and what handlers saw.
type books struct {
	caps     jms.Capabilities
	filtered bool // the last handler has a duplicate filter

	mu         sync.Mutex
	round      int
	lastCall   int
	calls      map[int]*call
	report     Report
	violations []string
}

func (b *books) violate(format string, args ...any) {
	b.violations = append(b.violations, fmt.Sprintf(format, args...))
}

// open records a call that is about to be made, and returns its messages.
func (b *books) open(k kind, fates ...fate) []note {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastCall++
	c := &call{kind: k, round: b.round, outcome: untold}
	b.calls[b.lastCall] = c
	notes := make([]note, len(fates))
	for i, f := range fates {
		c.messages = append(c.messages, message{fate: f, arrivals: map[int]int{}, ids: map[string]bool{}})
		notes[i] = note{Call: b.lastCall, Index: i, Fate: f}
	}
	return notes
}

// told records the result of the call that n belongs to.
func (b *books) told(n note, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.calls[n.Call]
	if c == nil || c.outcome != untold {
		b.violate("call %d got a second result: %v", n.Call, err)
		return
	}
	var definite bool
	c.err = err
	if c.outcome, definite = outcomeOf(err); !definite {
		b.violate("%s %d failed without one clear outcome: %v", c.kind, n.Call, err)
	}
}

// update lets fn change the record of n.
func (b *books) update(n note, fn func(*message)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.calls[n.Call]; c != nil {
		fn(&c.messages[n.Index])
	} else {
		b.violate("%+v came a whole round after its queue was drained", n)
	}
}

// settled reports whether nothing is owed any more.
func (b *books) settled() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.calls {
		if c.outcome == untold {
			return false
		}
		for i := range c.messages {
			if m := &c.messages[i]; b.owed(c, m) && !m.done() {
				return false
			}
		}
	}
	return true
}

// crashed records that the broker has just been killed.
func (b *books) crashed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.calls {
		if c.round == b.round && (c.kind == single || c.kind == async) {
			c.exposed = true
		}
	}
}

// owed reports whether the broker is known to have stored m. ActiveMQ delivers a lone send while it
// is still storing it, so across a crash a delivery alone is no proof.
func (b *books) owed(c *call, m *message) bool {
	if c.exposed {
		return c.outcome == confirmed || m.forwarded()
	}
	return c.outcome == confirmed || m.seen() ||
		b.caps.AtomicTransactions && slices.ContainsFunc(c.messages, func(other message) bool { return other.seen() })
}

// close judges and forgets the calls of the rounds up to last, and returns all that is wrong.
func (b *books) close(last int) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(b.calls)) {
		c := b.calls[number]
		if c.round > last {
			continue
		}
		delete(b.calls, number)
		for i := range c.messages {
			m := &c.messages[i]
			b.report.add(c, m)
			if wrong := b.judge(c, m); wrong != "" {
				b.violate("message %d of %d in %s %d, of round %d, %s (%v), %s: %+v",
					i+1, len(c.messages), c.kind, number, c.round, c.outcome, c.err, wrong, *m)
			}
		}
	}
	return b.violations
}

// judge returns the promise that was broken for m, if any.
func (b *books) judge(c *call, m *message) string {
	// A transaction is never sent again, so a second copy of it would be the forwarding pool's doing.
	onlyOnce := b.caps.AtomicTransactions && (b.caps.DuplicateSuppression || c.kind == transaction)
	switch {
	case c.outcome == untold:
		return "never got a result"
	case c.outcome == failed && m.seen():
		return "was delivered"
	case m.fate != poison && m.dead > 0:
		return "was healthy, and was dead-lettered"
	case !m.done() && c.outcome != confirmed && !m.seen() && b.owed(c, m):
		return "is missing from a batch that arrived"
	case !m.done() && b.owed(c, m):
		return "is lost"
	case len(m.arrivals) > 1 && onlyOnce:
		return "was on a queue twice, or was forwarded without being consumed"
	case len(m.ids) > 1:
		return "came under several ids"
	case m.effects > 1 && b.filtered:
		return "got past the duplicate filter twice"
	}
	for i, o := range m.forwards {
		if arrived := m.arrivals[i+1] > 0; o == confirmed && !arrived || o == failed && arrived {
			return fmt.Sprintf("had a forward that was %s, and did the opposite", o)
		}
	}
	return ""
}
