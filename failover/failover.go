// Package failover connects to whichever of several brokers is up, and keeps trying until one is.
//
// Programs get it from a URL such as "failover:(tcp://a:61616,tcp://b:61616)", through package
// gojms. Use it directly only to put transports of your own in a list:
//
//	transport, err := failover.New(members, failover.Config{Ordered: true})
//	conn, err := jms.NewConnection(transport, jms.Config{})
//
// This package only finds a broker. It is [jms.Connection] that restores consumers and sends
// unanswered messages again.
//
// # Silent brokers
//
// Members are dialled one at a time, because two logins under one name evict each other. So that a
// silent member cannot hold up the rest, a round that takes over a second or so starts probes:
// short logins to every member, under names of their own and with no client id. If one gets
// through, the stalled dial is dropped in favour of that member.
package failover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/gojms/gojms/jms"
)

// Member is one broker of a list.
type Member struct {
	// Address tells members apart, and names the broker in errors. It must hold no password.
	Address string
	// Transport dials the broker, once.
	Transport jms.Transport
	// Priority puts the member ahead of those without it. A connection to one of the others moves
	// back as soon as a priority member is up.
	Priority bool
	// Peer makes a member of a broker that this one names in a cluster update, or reports false to
	// leave it out. If Peer is nil, this member's updates are ignored.
	Peer func(url string) (Member, bool)
}

// Config says how to go through a list. The zero value tries the members in random order, for ever.
// An attempt is one round over all members.
type Config struct {
	// Ordered tries the members in the order given. Either way, the one that just failed goes last.
	Ordered bool

	// InitialDelay is the first wait, after a lost link or a failed attempt. The default is 10 ms.
	InitialDelay time.Duration
	// MaxDelay caps the waits. The default is one second, or InitialDelay if that is longer.
	// Jitter takes up to a fifth off each wait, and never adds to it.
	MaxDelay time.Duration
	// Multiplier makes each wait that many times the one before. The default is 2.
	Multiplier float64

	// StartupAttempts limits the attempts at the first connection, and ReconnectAttempts those at
	// each later one. Zero means no limit.
	StartupAttempts, ReconnectAttempts int
	// NoReconnect gives up as soon as a link is lost. A move to another member still gets one attempt.
	NoReconnect bool

	// Backups is how many other members to stay logged in to. When the link is lost, one of those is
	// dialled first, with no wait.
	Backups int

	// IgnoreUpdates ignores the brokers' lists of cluster members, IgnoreRebalance their requests to
	// spread out over such a list, and IgnoreMoves their requests to move to a given broker.
	IgnoreUpdates, IgnoreRebalance, IgnoreMoves bool
}

// Transport is a [jms.Transport] over a list of them. It remembers which member failed last, so
// give each connection its own.
type Transport struct {
	cfg     Config
	members []Member

	mu       sync.Mutex // never held while calling a member or an event
	cluster  []Member   // from the latest update
	target   *Member    // where the last link was closed to move to
	previous string     // the address of the last link
	spares   map[string]bool
	// unstable paces reconnects while links keep dying young, and unmoved paces moves that keep failing.
	unstable, unmoved backoff.BackOff
}

// stableAfter is how long a link must live for its loss to count as a new outage.
const stableAfter = time.Second

// New returns a transport over members. It does not dial.
func New(members []Member, cfg Config) (*Transport, error) {
	switch {
	case len(members) == 0:
		return nil, errors.New("failover: no members")
	case slices.ContainsFunc(members, func(m Member) bool { return m.Address == "" || m.Transport == nil }):
		return nil, errors.New("failover: each member needs an Address and a Transport")
	case cfg.InitialDelay < 0 || cfg.MaxDelay < 0:
		return nil, errors.New("failover: InitialDelay and MaxDelay must not be negative")
	case cfg.StartupAttempts < 0 || cfg.ReconnectAttempts < 0 || cfg.Backups < 0:
		return nil, errors.New("failover: StartupAttempts, ReconnectAttempts and Backups must not be negative")
	case cfg.Multiplier != 0 && (cfg.Multiplier < 1 || math.IsNaN(cfg.Multiplier)):
		return nil, fmt.Errorf("failover: Multiplier must be at least 1, not %v", cfg.Multiplier)
	}
	cfg.InitialDelay = cmp.Or(cfg.InitialDelay, 10*time.Millisecond)
	cfg.MaxDelay = cmp.Or(cfg.MaxDelay, max(time.Second, cfg.InitialDelay))
	cfg.InitialDelay = min(cfg.InitialDelay, cfg.MaxDelay)
	cfg.Multiplier = cmp.Or(cfg.Multiplier, 2)
	return &Transport{
		cfg:      cfg,
		members:  distinct(slices.Clone(members)),
		spares:   map[string]bool{},
		unstable: delays(cfg.InitialDelay, max(cfg.InitialDelay, time.Second), 2),
		unmoved:  delays(cfg.probeInterval(), max(cfg.probeInterval(), time.Minute), 2),
	}, nil
}

// Dial returns a link to the first member that accepts the login. It calls Events.DialFailed after
// each attempt that reached none, and goes on until ctx ends or the attempts run out.
//
// It also stops at a refusal that waiting cannot cure. At the first connection that is a client id
// in use, or [jms.ErrAuthentication] or [jms.ErrIncompatible] from any member while no other is up.
// Later on it is one of those two from every member, or a failed login at the member last used.
func (t *Transport) Dial(ctx context.Context, hello jms.Hello) (jms.Link, error) {
	s := search{Transport: t, hello: hello, limit: t.cfg.StartupAttempts}
	if !hello.Reconnect {
		return s.run(ctx, 0)
	}
	switch {
	case !t.cfg.NoReconnect:
		s.limit = t.cfg.ReconnectAttempts
	case t.moving():
		s.limit = 1
	default:
		return nil, errors.New("the link was lost, and reconnecting is turned off")
	}
	return s.run(ctx, t.firstWait())
}

// moving reports whether the last link was closed on purpose, in favour of another member.
func (t *Transport) moving() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.target != nil
}

// firstWait returns the wait between a lost link and the first attempt to replace it.
func (t *Transport) firstWait() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	wait := t.unstable.NextBackOff()
	if (t.target != nil || len(t.spares) > 0) && wait <= t.cfg.InitialDelay {
		return 0
	}
	return wait
}

// candidates returns the members in the order in which to try them.
func (t *Transport) candidates() []Member {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := t.known()
	if !t.cfg.Ordered {
		rand.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	rank := func(m Member) int {
		switch {
		case m.Address == t.previous:
			return 3
		case m.Priority:
			return 0
		case t.spares[m.Address]:
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(list, func(a, b Member) int { return rank(a) - rank(b) })
	if t.target != nil {
		list = distinct(slices.Insert(list, 0, *t.target))
	}
	return list
}

// known returns the cluster's members and then the configured ones. The caller holds t.mu.
func (t *Transport) known() []Member { return distinct(slices.Concat(t.cluster, t.members)) }

// distinct keeps the first member with each address.
func distinct(list []Member) []Member {
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(m Member) bool {
		repeat := seen[m.Address]
		seen[m.Address] = true
		return repeat
	})
}

// probeInterval is the time between probes of one member.
func (c Config) probeInterval() time.Duration { return max(c.MaxDelay, time.Second) }

// delays returns an endless series of waits, each from 80% to 100% of its nominal length.
func delays(initial, limit time.Duration, multiplier float64) backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(initial/10*9),
		backoff.WithMaxInterval(limit/10*9),
		backoff.WithRandomizationFactor(0.11),
		backoff.WithMultiplier(multiplier),
		backoff.WithMaxElapsedTime(0),
	)
}

// sleep waits for d, and reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
