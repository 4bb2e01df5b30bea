package failover

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/jms"
)

// moveTimeout bounds the goodbye to a broker that is left for a better one.
const moveTimeout = time.Second

// link is a member's link, with the goroutines that keep backups and look for a better member.
// They end with it.
type link struct {
	jms.Link
	t      *Transport
	member Member
	name   string

	life     context.Context
	end      context.CancelFunc
	workers  sync.WaitGroup
	advice   chan Member // holds the broker's latest request to move
	movingTo atomic.Pointer[Member]
	backups  sync.Map // the addresses that a keepBackup has taken
}

// dialMember dials m on the caller's behalf.
func dialMember(ctx context.Context, t *Transport, m Member, hello jms.Hello) (*link, error) {
	l := &link{t: t, member: m, name: hello.Name, advice: make(chan Member, 1)}
	l.life, l.end = context.WithCancel(context.WithoutCancel(ctx))
	caller := hello.Events
	hello.Events.Cluster = func(update jms.ClusterUpdate) {
		l.follow(update)
		caller.Cluster(update)
	}
	var up atomic.Pointer[time.Time]
	hello.Events.Lost = func(cause error) {
		l.end()
		target := l.movingTo.Load()
		if target != nil {
			cause = fmt.Errorf("moving from %s to %s", m.Address, target.Address)
		}
		since := up.Load()
		t.mu.Lock()
		if since != nil && time.Since(*since) >= stableAfter {
			t.unstable.Reset()
		}
		t.target = target
		t.mu.Unlock()
		caller.Lost(cause)
	}
	var err error
	if l.Link, err = m.Transport.Dial(ctx, hello); err != nil {
		l.end()
		return nil, err
	}
	up.Store(new(time.Now()))
	return l, nil
}

// start makes l the transport's current link.
func (l *link) start() jms.Link {
	t := l.t
	t.mu.Lock()
	if t.target == nil || t.target.Address == l.member.Address {
		t.unmoved.Reset()
	}
	t.previous, t.target = l.member.Address, nil
	clear(t.spares)
	hold := t.unmoved.NextBackOff()
	t.mu.Unlock()

	if l.member.Peer != nil {
		l.workers.Go(l.takeAdvice)
	}
	if !l.member.Priority {
		for _, m := range t.members {
			if m.Priority {
				l.workers.Go(func() { l.returnTo(m, hold) })
			}
		}
	}
	for range min(t.cfg.Backups, maxBackups) {
		l.workers.Go(l.keepBackup)
	}
	return l
}

// Close implements [jms.Link].
func (l *link) Close(ctx context.Context) error {
	l.end()
	defer l.workers.Wait()
	return l.Link.Close(ctx)
}

// moveTo ends the link in favour of m, if m is up. The caller's next Dial goes there.
func (l *link) moveTo(m Member) bool {
	if probe(l.life, m, l.name) != nil || l.life.Err() != nil {
		return false
	}
	if l.movingTo.CompareAndSwap(nil, &m) {
		leave(l.life, l.Link, moveTimeout)
	}
	return true
}

// returnTo moves to m once it is up.
func (l *link) returnTo(m Member, wait time.Duration) {
	for sleep(l.life, wait) && !l.moveTo(m) {
		wait = l.t.cfg.probeInterval()
	}
}

// maxBackups bounds the goroutines that a large Config.Backups can cost.
const maxBackups = 16

// keepBackup stays logged in to a member that is neither the link's nor another backup's.
func (l *link) keepBackup() {
	for {
		for _, m := range l.t.candidates() {
			if m.Address != l.member.Address && l.life.Err() == nil {
				l.holdBackup(m)
			}
		}
		if !sleep(l.life, l.t.cfg.probeInterval()) {
			return
		}
	}
}

// holdBackup returns when m's link or l ends, or at once if m is down or taken.
func (l *link) holdBackup(m Member) {
	if _, taken := l.backups.LoadOrStore(m.Address, nil); taken {
		return
	}
	defer l.backups.Delete(m.Address)
	spare, lost, err := visit(l.life, m, l.name)
	if err != nil {
		return
	}
	defer leave(l.life, spare, goodbyeTimeout)
	l.markSpare(m, true)
	select {
	case <-lost:
		l.markSpare(m, false)
	case <-l.life.Done(): // the mark stays, for the next Dial
	}
}

func (l *link) markSpare(m Member, up bool) {
	l.t.mu.Lock()
	defer l.t.mu.Unlock()
	if up && l.life.Err() == nil {
		l.t.spares[m.Address] = true
	} else {
		delete(l.t.spares, m.Address)
	}
}
