package outbox

import (
	"fmt"
	"time"

	"github.com/gojms/gojms/internal/lease"
	"github.com/gojms/gojms/jms"
)

// Option is a setting for [New].
type Option func(*settings)

type settings struct {
	name        string
	poll, lease time.Duration
	retries     jms.RedeliveryPolicy
	onError     func(error)
}

var defaults = settings{name: "gojms_outbox", poll: time.Second, lease: 10 * time.Second}

func (s settings) validate() error {
	switch {
	case s.poll <= 0:
		return fmt.Errorf("the poll interval must be positive, not %v", s.poll)
	case s.lease < lease.Shortest:
		return fmt.Errorf("the lease must be at least %v, not %v", lease.Shortest, s.lease)
	case s.retries.NonBlocking:
		return fmt.Errorf("retries cannot be NonBlocking, since they keep order: %w", jms.ErrUnsupported)
	}
	return s.retries.Validate()
}

// Table names the table, with a schema and a dot in front if need be. The default is gojms_outbox.
func Table(name string) Option { return func(s *settings) { s.name = name } }

// Poll sets how often an idle relay looks for what other processes have stored, and for messages
// that are due another attempt. The default is one second.
func Poll(interval time.Duration) Option { return func(s *settings) { s.poll = interval } }

// Lease sets how long the other relays wait for one that has died in the middle of its work.
// The default is 10 seconds.
func Lease(term time.Duration) Option { return func(s *settings) { s.lease = term } }

// Retries sets how often, and how soon, a message that the broker refuses is tried again before it
// is parked. The default is 7 attempts, a second apart. With [jms.Unlimited], no later message for
// its destination ever passes it.
func Retries(p jms.RedeliveryPolicy) Option { return func(s *settings) { s.retries = p } }

// OnError has fn called with each failure of the relay, which carries on. By default they go to the
// connection's logger. The error for a message that is given up matches [ErrParked].
func OnError(fn func(error)) Option { return func(s *settings) { s.onError = fn } }
