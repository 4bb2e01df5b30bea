package jms

import (
	"fmt"
	"time"
)

// The bounds of a prefetch that follows the consumer.
const (
	prefetchTime  = time.Second
	prefetchLimit = 1000
	prefetchBytes = 16 << 20
	// volatilePrefetch suits a subscription that shares its messages with no other. A stock ActiveMQ
	// discards a topic's backlog soon after the prefetch is full, so only memory limits this one.
	volatilePrefetch = 32766
	// fixedPrefetch is the least for a protocol that cannot change it.
	fixedPrefetch = 32

	// parkedBytes bounds the messages that wait outside the window for a retry or an acknowledgement.
	parkedBytes = 64 << 20
	// pileSize is how many messages may be left unacknowledged before that is reported.
	pileSize = 1000
)

// window is how many unsettled messages a consumer lets the broker send it.
type window struct {
	base     int // the prefetch; 0 means pulling
	sent     int // what the broker was last told
	adaptive bool
	fixed    bool // cannot go below base

	// Parked messages are out of the buffer for long, so the window is that much wider. Orphans take
	// memory that the broker knows nothing of, so it is that much narrower.
	parked, parkedSize, orphans int
	piled                       bool // a pile of parked messages has been reported

	size     int // of a message: quick to rise and slow to fall
	worked   time.Duration
	handled  int           // in the time worked
	returned time.Duration // when Receive last did, or 0 if it has been called since
}

// openWindow returns the window for a new subscription.
func (k *Consumer) openWindow(caps *Capabilities) int {
	w, prefetch := &k.window, k.cfg.Prefetch
	w.fixed, w.adaptive = caps.FixedWindow, false
	switch {
	case k.purpose == fetching && caps.Pull && !k.volatile():
		w.base = 0
	case k.purpose == fetching:
		w.base = 1
	case prefetch != nil && *prefetch == 0 && k.purpose == consuming:
		w.base = 0
	case prefetch != nil:
		w.base = max(*prefetch, k.cfg.Workers, k.cfg.BatchSize)
	case w.fixed && k.volatile():
		w.base = volatilePrefetch
	case w.fixed:
		w.base = max(2*k.leastPrefetch(), fixedPrefetch)
	case k.volatile():
		w.base, w.adaptive = k.mostPrefetch(), true
	default:
		w.base, w.adaptive = k.leastPrefetch(), true
	}
	w.sent = w.wanted()
	return w.sent
}

func (k *Consumer) leastPrefetch() int { return k.cfg.Workers * k.cfg.BatchSize }

func (k *Consumer) mostPrefetch() int {
	limit, bytes := prefetchLimit, prefetchBytes
	if k.volatile() {
		limit, bytes = volatilePrefetch, 2*prefetchBytes
	}
	if size := k.window.size; int64(size)*int64(limit) > int64(bytes) {
		limit = bytes / size
	}
	return max(limit, k.leastPrefetch())
}

func (w *window) weigh(size int) {
	if size > w.size {
		w.size += (size - w.size + 3) / 4
	} else {
		w.size -= (w.size - size + 63) / 64
	}
}

// observe takes note of how long the application took over n messages, and now and then retunes.
func (k *Consumer) observe(took time.Duration, n int) {
	w := &k.window
	if !w.adaptive {
		return
	}
	w.worked += took
	w.handled += n
	capacity := time.Duration(k.cfg.Workers) * prefetchTime
	if w.handled < min(w.base, prefetchLimit)/2 && w.worked < capacity/4 {
		return
	}
	if k.volatile() {
		w.base = k.mostPrefetch()
	} else {
		each := max(w.worked/time.Duration(w.handled), 1)
		w.base = max(int(min(capacity/each, time.Duration(4*w.base))), k.leastPrefetch())
	}
	w.worked, w.handled = 0, 0
	k.fitWindow(false)
}

func (w *window) wanted() int {
	switch {
	case w.base == 0:
		return 0
	case w.fixed:
		return w.base + w.parked
	}
	return max(w.base+w.parked-w.orphans, 1)
}

// fitWindow tells the broker the window, if that is a quarter off or, when exact is set, at all too small.
func (k *Consumer) fitWindow(exact bool) {
	w, s := &k.window, &k.subscription
	if w.adaptive {
		w.base = min(w.base, k.mostPrefetch())
	}
	size := w.wanted()
	gap := size - w.sent
	if !s.confirmed || k.closing || gap == 0 {
		return
	}
	if exact && gap > 0 || 4*max(gap, -gap) > w.base || w.sent <= w.parked {
		w.sent = size
		s.link.raw.Submit(&SetWindow{Subscription: s.id, Size: size, Prefetch: min(w.base, size)}, nil)
	}
}

// park takes d out of the window until its state changes, so that it holds up no other message.
// Only those that the application has in its hands are parked without a limit.
func (d *delivery) park() {
	k := d.consumer
	w := &k.window
	if d.tag == nil || d.parked || k.purpose != consuming {
		return
	}
	full := d.state != handed && w.parkedSize >= parkedBytes
	if !w.piled && (full || k.counts[left] >= pileSize) {
		w.piled = true
		k.report(fmt.Errorf("the consumer of %.200s holds %d messages that were never acknowledged and %d that wait for a retry, and stops at %d MiB",
			k.dest, k.counts[left], k.counts[resting]+k.counts[stuck], parkedBytes>>20))
	}
	if !full {
		d.parked = true
		w.parked++
		w.parkedSize += d.size
		k.fitWindow(false)
	}
}

func (d *delivery) unpark() {
	if w := &d.consumer.window; d.parked {
		d.parked = false
		w.parked--
		w.parkedSize -= d.size
		w.piled = w.piled && w.parked > 0
	}
}
