package listener

import (
	"context"
	"fmt"
	"sync"

	"github.com/gojms/gojms/jms"
)

// Listener is one handler on one destination. It is safe for concurrent use.
type Listener struct {
	settings
	container *Container
	dest      jms.Destination
	handler   Handler
	// takesBytes says that the handler gets its body from [jms.Message.TakeBytes].
	takesBytes bool

	mu      sync.Mutex
	state   State
	failure error         // why the state is Failed
	changed chan struct{} // closed when the state changes
	paused  bool          // what Pause and Resume last asked for
	run     *run          // nil unless started
	// past adds up the counters of the subscriptions that have closed.
	past jms.ConsumerStats
}

// State is where a listener is in its life.
type State uint8

// The states of a listener.
const (
	// Idle means that its container has not started.
	Idle State = iota
	// Starting means that it is subscribing, after Start or Resume.
	Starting
	// Running means that it takes messages, whenever the connection is up.
	Running
	// Pausing means that it takes no more messages, and is finishing those that it has.
	Pausing
	// Paused means that it waits for Resume.
	Paused
	// Stopping is to Stopped as Pausing is to Paused.
	Stopping
	// Stopped means that it waits for Start.
	Stopped
	// Failed means that it has a bad option, could not subscribe or has lost its connection for good.
	Failed
)

// String returns the state's name in lower case.
func (s State) String() string {
	if s > Failed {
		return fmt.Sprintf("State(%d)", uint8(s))
	}
	return [...]string{"idle", "starting", "running", "pausing", "paused", "stopping", "stopped", "failed"}[s]
}

// Stats is a snapshot of a listener. Its counters go on across pauses and restarts.
type Stats struct {
	jms.ConsumerStats
	State State
	// Err is why the State is Failed.
	Err error
	// Workers is the present size of the pool.
	Workers int
}

// Name returns what the option [Name] set, or else the default described there.
func (l *Listener) Name() string { return l.name }

// Destination returns what the listener consumes from.
func (l *Listener) Destination() jms.Destination { return l.dest }

// Subscription returns the name of the listener's durable subscription, if it has one.
func (l *Listener) Subscription() string { return l.consumer.Durable }

// Named reports whether the name came from the option [Name], and so does not depend on the order
// in which listeners were added.
func (l *Listener) Named() bool { return l.chosenName }

// Selector returns the listener's selector, if it has one.
func (l *Listener) Selector() string { return l.consumer.Selector }

// AckMode returns the listener's acknowledgement mode.
func (l *Listener) AckMode() jms.AckMode { return l.mode }

// Connection returns the connection that the listener uses.
func (l *Listener) Connection() *jms.Connection { return l.container.conn }

func (l *Listener) defaultName() string {
	if l.consumer.Durable != "" {
		return l.dest.String() + "#" + l.consumer.Durable
	}
	return l.dest.String()
}

// Stats returns the listener's state and counters, without a round trip.
func (l *Listener) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := Stats{State: l.state, Err: l.failure}
	if r := l.run; r != nil {
		if r.consumer != nil {
			s.ConsumerStats = r.consumer.Stats()
		}
		if r.pool != nil {
			s.Workers = int(r.pool.size.Load())
		}
	}
	addCounters(&s.ConsumerStats, l.past)
	return s
}

func addCounters(sum *jms.ConsumerStats, s jms.ConsumerStats) {
	sum.Consumed += s.Consumed
	sum.Failed += s.Failed
	sum.DeadLettered += s.DeadLettered
	sum.Expired += s.Expired
}

// Ready waits until the listener has subscribed, or is paused, and otherwise returns why it has not.
// It is how one that was added to a running container reports back.
func (l *Listener) Ready(ctx context.Context) error {
	var result error
	err := l.await(ctx, func() bool {
		result = l.failure
		if l.state == Stopping || l.state == Stopped {
			result = l.blame(errStopped)
		}
		return l.state != Idle && l.state != Starting
	})
	if err != nil {
		return err
	}
	return result
}

var errStopped = fmt.Errorf("the container has stopped: %w", jms.ErrClosed)

// Pause starts no more handlers, and waits for the running ones, unless ctx belongs to one of them.
// If ctx ends first, the pause goes on without the caller. A listener that is paused before Start
// starts paused.
//
// On a queue or a durable subscription, prefetched messages go back to the broker. On a plain topic
// the subscription stays, and what is published meanwhile is handled after Resume.
func (l *Listener) Pause(ctx context.Context) error { return l.turn(ctx, true, Pausing) }

// Resume undoes Pause, and waits on the same terms until the listener has subscribed.
func (l *Listener) Resume(ctx context.Context) error { return l.turn(ctx, false, Starting) }

func (l *Listener) turn(ctx context.Context, paused bool, passing State) error {
	l.mu.Lock()
	if l.paused != paused && l.run != nil && l.state != Stopping {
		l.run.endShift()
		l.setState(passing)
	}
	l.paused = paused
	l.mu.Unlock()
	if listenerOf(ctx) == l {
		return nil
	}
	if err := l.await(ctx, func() bool { return l.state != passing }); err != nil {
		return err
	}
	return l.Stats().Err
}

// setState needs the lock.
func (l *Listener) setState(s State) {
	l.state = s
	close(l.changed)
	l.changed = make(chan struct{})
}

// await returns once done, which it calls with the lock held, reports true.
func (l *Listener) await(ctx context.Context, done func() bool) error {
	for {
		l.mu.Lock()
		ok, state, changed := done(), l.state, l.changed
		l.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return l.blame(fmt.Errorf("still %v: %w", state, ctx.Err()))
		}
	}
}

func (l *Listener) blame(err error) error { return fmt.Errorf("listener %.200q: %w", l.name, err) }
