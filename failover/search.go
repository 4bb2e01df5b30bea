package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/gojms/gojms/jms"
)

const (
	// patience is how long a round and the wait before it may take before probes start. It outlasts
	// the second that ActiveMQ can spend evicting the link's previous socket.
	patience = 1250 * time.Millisecond
	// minPatience is the least time that any dial is given.
	minPatience = 400 * time.Millisecond
)

// search is one call of Dial. Its fields belong to the goroutine of that call.
type search struct {
	*Transport
	hello jms.Hello
	limit int // of rounds, or 0

	delays   backoff.BackOff
	rounds   int // that have failed
	began    time.Time
	queue    []Member // still to be dialled in this round
	current  *attempt // nil between rounds
	failures failures
	// abandoned holds the members where a slow dial has failed, and may have logged in all the same.
	abandoned map[string]bool

	probing  bool
	answered *Member       // passed a probe, and is dialled next
	grace    time.Duration // for the next dial that a probe prompts

	nextRound, nextProbes, dropCurrent *time.Timer

	dialled, probed chan outcome
	workers         sync.WaitGroup
}

// attempt is the one dial under the caller's name that is under way.
type attempt struct {
	address string
	began   time.Time
	safe    time.Time // until then, no probe displaces it
	cancel  context.CancelFunc
}

type outcome struct {
	member Member
	began  time.Time
	link   *link
	err    error
}

func (s *search) run(ctx context.Context, wait time.Duration) (jms.Link, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer s.workers.Wait()
	defer cancel()

	s.delays = delays(s.cfg.InitialDelay, s.cfg.MaxDelay, s.cfg.Multiplier)
	s.grace, s.abandoned = 2*patience, map[string]bool{}
	s.dialled, s.probed = make(chan outcome, 1), make(chan outcome)
	s.nextRound, s.nextProbes, s.dropCurrent = time.NewTimer(wait), stoppedTimer(), stoppedTimer()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-s.nextRound.C:
			s.beginRound(ctx, wait)
		case o := <-s.dialled:
			if o.err == nil {
				return o.link.start(), nil
			}
			var err error
			if wait, err = s.dialFailed(ctx, o); err != nil {
				return nil, err
			}
		case <-s.nextProbes.C:
			s.probeAll(ctx)
		case o := <-s.probed:
			s.probeEnded(o)
		case <-s.dropCurrent.C:
			s.current.cancel()
		}
	}
	if s.current != nil {
		if o := <-s.dialled; o.err == nil { // its events may have reached the caller already
			return o.link.start(), nil
		}
	}
	if len(s.failures) == 0 {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("%w; last tried %w", ctx.Err(), s.failures.asError())
}

func (s *search) beginRound(ctx context.Context, waited time.Duration) {
	s.began, s.queue = time.Now(), s.candidates()
	loneTry := s.limit == 1 && len(s.queue) == 1
	if !s.probing && !loneTry {
		s.nextProbes.Reset(max(patience-waited, minPatience))
	}
	s.dialNext(ctx)
}

func (s *search) dialNext(ctx context.Context) {
	var m Member
	grace := minPatience
	if s.answered != nil {
		// The grace doubles so that a login that is always slower than a probe still gets through.
		m, grace, s.answered, s.grace = *s.answered, s.grace, nil, min(2*s.grace, time.Hour)
	} else {
		m = s.queue[0]
	}
	s.queue = slices.DeleteFunc(s.queue, func(q Member) bool { return q.Address == m.Address })

	ctx, cancel := context.WithCancel(ctx)
	now := time.Now()
	s.current = &attempt{address: m.Address, began: now, safe: now.Add(grace), cancel: cancel}
	s.workers.Go(func() {
		defer cancel()
		l, err := dialMember(ctx, s.Transport, m, s.hello)
		if err != nil && ctx.Err() != nil {
			err = errSilent
		}
		s.dialled <- outcome{member: m, link: l, err: err}
	})
}

// dialFailed moves on to the next member or round. It returns the wait before that, or why to give up.
func (s *search) dialFailed(ctx context.Context, o outcome) (time.Duration, error) {
	if time.Since(s.current.began) >= minPatience && !errors.Is(o.err, jms.ErrRefused) {
		s.abandoned[o.member.Address] = true
	}
	s.current = nil
	s.dropCurrent.Stop()
	s.failures = s.failures.with(o.member.Address, o.err)
	switch {
	case ctx.Err() != nil:
		return 0, nil //nolint:nilerr // run sees it too, and adds what was tried
	case !s.hello.Reconnect && !s.abandoned[o.member.Address] && clientIDInUse(o.err):
		// After a lost link or a dropped dial, the id's holder may be this very client.
		return 0, failures{}.with(o.member.Address, o.err).asError()
	case len(s.queue) > 0 || s.answered != nil:
		s.dialNext(ctx)
		return 0, nil
	}

	s.rounds++
	switch {
	case s.hopeless(), s.limit == 1:
		return 0, s.failures.asError()
	case s.rounds == s.limit:
		return 0, fmt.Errorf("gave up after %d attempts: %w", s.rounds, s.failures.asError())
	}
	s.hello.Events.DialFailed(s.failures.asError())
	if time.Since(s.began) < minPatience {
		s.probing = false
		s.nextProbes.Stop()
	}
	wait := s.delays.NextBackOff()
	s.nextRound.Reset(wait)
	return wait, nil
}

// probeAll reports what the earlier probes found, and probes every member again.
func (s *search) probeAll(ctx context.Context) {
	if s.probing && s.current != nil && time.Since(s.current.began) > patience {
		s.failures = s.failures.with(s.current.address, errSilent)
		if s.hopeless() && s.answered == nil {
			s.current.cancel()
			s.queue = nil // the round ends with the dial, which may yet succeed
		} else {
			s.hello.Events.DialFailed(s.failures.asError())
		}
	}
	s.probing = true
	s.nextProbes.Reset(s.cfg.probeInterval())
	for _, m := range s.candidates() {
		s.workers.Go(func() {
			o := outcome{member: m, began: time.Now()}
			o.err = probe(ctx, m, s.hello.Name)
			select {
			case s.probed <- o:
			case <-ctx.Done():
			}
		})
	}
}

func (s *search) probeEnded(o outcome) {
	switch {
	case errors.Is(o.err, context.DeadlineExceeded):
		// Later probes have fresher news.
	case o.err != nil:
		s.failures = s.failures.with(o.member.Address, o.err)
	case s.answered != nil:
	case s.current == nil:
		s.answered = &o.member
		s.nextRound.Reset(0)
	case s.current.address != o.member.Address || !o.began.Before(s.current.began):
		s.answered = &o.member
		s.dropCurrent.Reset(time.Until(s.current.safe))
	}
}

// hopeless reports whether the members' latest answers are ones that waiting cannot cure.
func (s *search) hopeless() bool {
	if !s.hello.Reconnect {
		// In a master/slave pair only the master can say what is wrong.
		return incurable(s.failures.asError())
	}
	// These settings have worked, so one bad member is no reason to abandon the others.
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Is(s.failures.of(s.previous), jms.ErrAuthentication) ||
		!slices.ContainsFunc(s.known(), func(m Member) bool { return !incurable(s.failures.of(m.Address)) })
}

func stoppedTimer() *time.Timer {
	t := time.NewTimer(time.Hour)
	t.Stop()
	return t
}
