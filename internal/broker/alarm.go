package broker

import (
	"math"
	"time"
)

func now() int64 { return time.Now().UnixMilli() }

// millis converts a client's number, which may be absurd, without overflow.
func millis(n int64) time.Duration {
	return time.Duration(min(n, math.MaxInt32)) * time.Millisecond
}

// setAlarm makes the timer fire no later than the next expiry or scheduled job.
func (b *Broker) setAlarm() {
	next := int64(math.MaxInt64)
	if e := b.expiries.top(); e != nil {
		next = min(e.msg.Expiration, next-1) + 1
	}
	if j := b.agenda.top(); j != nil && !b.config.NoScheduler {
		next = min(next, j.due)
	}
	if !b.running || next == math.MaxInt64 || b.alarm != 0 && b.alarm <= next {
		return
	}
	b.alarm = next
	if wait := millis(next - now()); b.timer == nil {
		b.timer = time.AfterFunc(wait, b.ring)
	} else {
		b.timer.Reset(wait)
	}
}

func (b *Broker) ring() {
	b.mu.Lock()
	defer b.unlock()
	if b.alarm = 0; !b.running {
		return
	}
	for e := b.expiries.top(); e != nil && e.msg.expired(); e = b.expiries.top() {
		b.expire(e)
	}
	if !b.config.NoScheduler {
		b.runJobs()
	}
}
