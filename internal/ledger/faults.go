package ledger

import (
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/proxy"
)

// Fault is one kind of trouble. Strike takes all its choices from rng.
type Fault struct {
	Name   string
	Strike func(rng *rand.Rand)
}

// NetworkFaults returns the faults of the network between the clients and the broker.
func (r *Run) NetworkFaults() []Fault {
	p := r.proxy
	onALink := func(name string, strike func(*rand.Rand, *proxy.Link)) Fault {
		return Fault{name, func(rng *rand.Rand) {
			if pick, links := rng.Int(), p.Links(); len(links) > 0 {
				strike(rng, links[pick%len(links)])
			}
		}}
	}
	direction := func(rng *rand.Rand) proxy.Direction { return proxy.Direction(rng.IntN(2)) }
	return []Fault{
		{"cut all links", func(*rand.Rand) { p.Cut() }},
		{"cut a link just after a write", func(rng *rand.Rand) { p.CutAfter(1 + rng.IntN(20)) }},
		onALink("cut a link", func(_ *rand.Rand, l *proxy.Link) { l.Cut() }),
		onALink("half-close a link", func(rng *rand.Rand, l *proxy.Link) { l.HalfClose(direction(rng)) }),
		onALink("stall a link, then cut it", func(rng *rand.Rand, l *proxy.Link) {
			l.Stall(direction(rng))
			time.Sleep(upTo(rng, r.cfg.MaxInactivity/10))
			l.Cut()
		}),
		onALink("stall a link", func(rng *rand.Rand, l *proxy.Link) {
			defer l.Stall(direction(rng), direction(rng))()
			time.Sleep(upTo(rng, r.cfg.MaxInactivity*3/2))
		}),
		onALink("deliver a dead link's writes late", func(rng *rand.Rand, l *proxy.Link) {
			defer l.Stall(proxy.ToBroker)()
			time.Sleep(upTo(rng, r.cfg.MaxInactivity/10))
			l.HalfClose(proxy.ToClient)
			time.Sleep(upTo(rng, r.cfg.MaxInactivity/10))
		}),
	}
}

// Crash returns a fault that has kill end a real broker's process, and bring the broker back.
func (r *Run) Crash(kill func() error) Fault {
	return Fault{"kill the broker", func(*rand.Rand) {
		require.NoError(r.tb, kill())
		r.books.crashed()
	}}
}

// BusyHandlers returns a fault that holds up the last pool for up to limit, so that the queues fill.
func (r *Run) BusyHandlers(limit time.Duration) Fault {
	return Fault{"hold up the handlers", func(rng *rand.Rand) {
		r.busyUntil.Store(time.Now().Add(upTo(rng, limit)).UnixNano())
	}}
}
