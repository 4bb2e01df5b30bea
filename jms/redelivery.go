package jms

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Values for the fields of a [RedeliveryPolicy], where zero would mean the default.
const (
	// Unlimited, as MaxDeliveries, retries for ever.
	Unlimited = -1
	// NoDelay, as Delay or FirstDelay, retries at once.
	NoDelay time.Duration = -1
)

// RedeliveryPolicy says how often, and how soon, a message that failed is tried again before it is
// dead-lettered. A zero field takes the connection's value, or else its default.
//
// Only failures on this connection count. The broker's own counter is left out, because it also
// rises for messages that were merely prefetched by a consumer that went away.
type RedeliveryPolicy struct {
	// MaxDeliveries is the number of attempts, the first included. The default is 7.
	MaxDeliveries int
	// Delay is the wait between attempts. The default is one second.
	Delay time.Duration
	// FirstDelay is the wait after the first attempt. The default is Delay.
	FirstDelay time.Duration
	// Multiplier, if above 1, makes each wait that many times the one before.
	Multiplier float64
	// MaxDelay caps every wait. By default there is no cap.
	MaxDelay time.Duration
	// Jitter, from 0 to 1, changes each wait at random by up to that fraction.
	Jitter float64
	// NonBlocking lets other messages pass while one waits, and so gives up their order.
	NonBlocking bool
}

// Validate reports a field that is out of range.
func (p RedeliveryPolicy) Validate() error {
	var field string
	var value any
	switch {
	case p.MaxDeliveries < Unlimited:
		field, value = "MaxDeliveries must be positive or jms.Unlimited", p.MaxDeliveries
	case p.Delay < NoDelay:
		field, value = "Delay must be positive or jms.NoDelay", p.Delay
	case p.FirstDelay < NoDelay:
		field, value = "FirstDelay must be positive or jms.NoDelay", p.FirstDelay
	case p.MaxDelay < 0:
		field, value = "MaxDelay must be positive", p.MaxDelay
	case p.Multiplier != 0 && (p.Multiplier < 1 || math.IsNaN(p.Multiplier)):
		field, value = "Multiplier must be at least 1", p.Multiplier
	case p.Jitter < 0 || p.Jitter > 1 || math.IsNaN(p.Jitter):
		field, value = "Jitter must be from 0 to 1", p.Jitter
	default:
		return nil
	}
	return fmt.Errorf("redelivery policy: %s, not %v", field, value)
}

// DelayAfter returns the wait that follows the given attempt, counted from 1.
func (p RedeliveryPolicy) DelayAfter(attempt int) time.Duration {
	later := cmp.Or(p.Delay, time.Second)
	first := cmp.Or(p.FirstDelay, later)
	var wait float64
	switch {
	case attempt <= 1:
		wait = float64(first)
	case p.Multiplier <= 1:
		wait = float64(later)
	case first == NoDelay: // nothing to multiply, so the series starts one attempt later
		wait = float64(later) * math.Pow(p.Multiplier, float64(attempt-2))
	default:
		wait = float64(first) * math.Pow(p.Multiplier, float64(attempt-1))
	}
	limit := float64(cmp.Or(p.MaxDelay, math.MaxInt64/4))
	wait = min(max(wait, 0), limit) * (1 + p.Jitter*(2*rand.Float64()-1))
	return time.Duration(min(wait, limit))
}

// Exhausted reports whether a message that has failed that often is to have no more attempts.
func (p RedeliveryPolicy) Exhausted(failures int) bool {
	return p.MaxDeliveries != Unlimited && failures >= cmp.Or(p.MaxDeliveries, 7)
}

// over fills the zero fields of p from base.
func (p RedeliveryPolicy) over(base RedeliveryPolicy) RedeliveryPolicy {
	return RedeliveryPolicy{
		MaxDeliveries: cmp.Or(p.MaxDeliveries, base.MaxDeliveries),
		Delay:         cmp.Or(p.Delay, base.Delay),
		FirstDelay:    cmp.Or(p.FirstDelay, p.Delay, base.FirstDelay),
		Multiplier:    cmp.Or(p.Multiplier, base.Multiplier),
		MaxDelay:      cmp.Or(p.MaxDelay, base.MaxDelay),
		Jitter:        cmp.Or(p.Jitter, base.Jitter),
		NonBlocking:   p.NonBlocking || base.NonBlocking,
	}
}
