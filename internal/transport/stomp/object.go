package stomp

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// A subscription gets maps only if it asks for a transformation. Classic then transforms Java objects
// too, and closes the socket without a word over one whose class it lacks or distrusts. The next
// subscription gets the same object at once. To break that loop it goes bare, without a
// transformation, and such bodies arrive hidden.

const (
	// strikeSpan is how soon after a SUBSCRIBE the socket must close for that to be a strike, and
	// strikeLife how long strikes count.
	strikeSpan, strikeLife = 2 * time.Second, time.Minute
	// A queue with browseAt strikes is searched for such an object. A durable subscription cannot be,
	// so it takes more strikes than a queue on its socket can cause.
	browseAt, presumeAt = 2, 4
)

// source is what a subscription consumes from.
type source struct {
	destination jms.Destination
	durable     string
}

// strikes counts the sockets that the broker has closed just after a source was subscribed to.
type strikes struct {
	mu     sync.Mutex
	counts map[source]strike
}

type strike struct {
	count int
	last  time.Time
}

// add is for the subscriptions of a link whose reader and writer have ended.
func (k *strikes) add(subscriptions map[string]*subscription) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now, before := time.Now(), k.counts
	maps.DeleteFunc(before, func(_ source, s strike) bool { return now.Sub(s.last) >= strikeLife })
	k.counts = map[source]strike{}
	maps.Copy(k.counts, before)
	for _, s := range subscriptions {
		if now.Sub(s.started) < strikeSpan {
			k.counts[s.source] = strike{before[s.source].count + 1, now}
		}
	}
}

func (k *strikes) count(from source) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.counts[from]; time.Since(s.last) < strikeLife {
		return s.count
	}
	return 0
}

var errBareEnded = errors.New("the subscription asks for map messages again, having done without them to get past a Java object")

// limitBare ends a durable subscription that is bare on suspicion alone, once its strikes have lapsed.
func (d *driver) limitBare(s *subscription) {
	if !s.bare || s.source.durable == "" {
		return
	}
	timer := time.AfterFunc(strikeLife, func() { d.restart(s.id, errBareEnded) })
	context.AfterFunc(d.life, func() { timer.Stop() })
}

// mustGoBare reports whether a transformation would cost the socket again.
func (d *driver) mustGoBare(from source, selector string) bool {
	count := d.strikes.count(from)
	switch {
	case d.plain:
		return false
	case from.durable != "":
		return count >= presumeAt
	case from.destination.Kind() != jms.KindQueue || count < browseAt:
		return false
	}
	browse := wire.Builder{Version: wire.V12}
	browse.Command("SUBSCRIBE").Header("id", trialName).Header("browser", "true").Header("transformation", transformation).
		Header("destination", d.address(from.destination)).Optional("selector", selector).End(nil)
	ctx, cancel := d.asideContext()
	defer cancel()
	fatal := func() bool { return errors.Is(d.aside(ctx, browse.Buf, endsBrowse), errHungUp) }
	if !fatal() {
		return false
	}
	return fatal() // once may be chance
}
