package listener

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/jms"
)

// run is a listener's life from a start to a stop. One goroutine supervises it, in shifts: each
// Pause, Resume and Stop ends a shift, and the next one does what is then wanted.
type run struct {
	listener *Listener
	// intake ends at Stop, and grace with Stop's context. handlers, the parent of the handlers'
	// contexts, ends only after the consumer, so that being cancelled costs no message an attempt.
	intake, grace, handlers          context.Context
	endIntake, endGrace, endHandlers context.CancelFunc
	// started gets the result of the first subscription, and done is closed at the end.
	started  chan error
	done     chan struct{}
	closeErr error

	// start is the context of a Start that waits for its answer, and otherwise nil.
	start   context.Context
	session *jms.Session
	// The supervisor changes these under the listener's lock.
	endShift context.CancelFunc
	consumer *jms.Consumer
	pool     *pool
}

// start begins a run, unless there is one, and returns a function that waits for the outcome.
// If that is to be called, ctx bounds the first subscription.
func (l *Listener) start(ctx context.Context, awaited bool) (wait func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run != nil {
		return func() error { return l.Ready(ctx) }
	}
	r := &run{listener: l, started: make(chan error, 1), done: make(chan struct{}), endShift: func() {}}
	if awaited {
		r.start = ctx
	}
	r.intake, r.endIntake = context.WithCancel(context.Background())
	r.grace, r.endGrace = context.WithCancel(context.Background())
	r.handlers, r.endHandlers = context.WithCancel(context.Background())
	l.run, l.failure = r, nil
	l.setState(Starting)
	go r.supervise()
	return func() error { return <-r.started }
}

// halt ends the listener's intake, and returns the run that has yet to finish, if any.
func (l *Listener) halt() *run {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run != nil {
		l.run.endIntake()
		l.setState(Stopping)
	}
	return l.run
}

// wait waits for a halted run to finish, and cuts it short when ctx ends.
func (r *run) wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, r.endGrace)()
	<-r.done
	if r.closeErr == nil {
		return nil
	}
	if ctx.Err() != nil {
		return r.listener.blame(fmt.Errorf("stop: gave up waiting, so unfinished messages will come again: %w", ctx.Err()))
	}
	return r.listener.blame(fmt.Errorf("stop: %w", r.closeErr))
}

func (r *run) supervise() {
	l := r.listener
	err := l.invalid
	for err == nil && r.intake.Err() == nil {
		err = r.shift()
	}
	r.closeErr = r.unsubscribe()
	r.endIntake()
	r.endGrace()
	r.endHandlers()

	state, result := Stopped, l.blame(errStopped)
	if err != nil {
		err = l.blame(err)
		state, result = Failed, err
	}
	l.mu.Lock()
	l.run, l.failure = nil, err
	l.setState(state)
	l.mu.Unlock()
	close(r.done)
	switch {
	case r.start != nil:
		r.started <- result
	case err != nil && !errors.Is(err, jms.ErrClosed): // the program closed the connection itself
		l.report(context.Background(), nil, err)
	}
}

// shift does what is wanted until that changes.
func (r *run) shift() error {
	l := r.listener
	shift, end := context.WithCancel(r.intake)
	defer end()
	l.mu.Lock()
	paused := l.paused
	r.endShift = end
	l.mu.Unlock()

	if l.keepsSubscription() {
		if !r.drain(r.intake) {
			return nil
		}
	} else if err := r.unsubscribe(); err != nil {
		if r.intake.Err() != nil {
			r.closeErr = err
			return nil
		}
		l.report(r.handlers, nil, l.blame(fmt.Errorf("pause: %w", err)))
	}
	if r.consumer == nil && (!paused || l.keepsSubscription()) {
		if err := r.subscribe(shift); err != nil && shift.Err() == nil {
			return err
		}
	}

	l.mu.Lock()
	switch {
	case shift.Err() != nil:
		l.mu.Unlock()
		return nil
	case paused:
		l.setState(Paused)
	default:
		r.pool = startPool(shift, r.handlers, l, r.consumer)
		l.setState(Running)
	}
	l.mu.Unlock()
	if r.start != nil {
		r.start = nil
		r.started <- nil
	}
	return r.watch(shift)
}

// watch waits for the end of the shift, or of the connection.
func (r *run) watch(shift context.Context) error {
	var ended <-chan struct{}
	if r.consumer != nil {
		ended = r.consumer.Done()
	}
	select {
	case <-shift.Done():
		return nil
	case <-ended:
	}
	err := r.consumer.Err()
	select {
	case r.listener.container.lost <- r.listener.blame(err):
	default:
	}
	return err
}

// keepsSubscription reports whether messages would be missed without one.
func (l *Listener) keepsSubscription() bool {
	for _, member := range l.dest.Members() {
		if !member.IsQueue() && l.consumer.Durable == "" {
			return true
		}
	}
	return false
}

// subscribe tries once for Start. With nobody to report to, it outwaits an outage.
func (r *run) subscribe(shift context.Context) error {
	if r.start != nil {
		ctx, cancel := context.WithCancel(r.start)
		defer cancel()
		defer context.AfterFunc(shift, cancel)()
		return r.open(ctx)
	}
	for {
		err := r.open(shift)
		outage := errors.Is(err, jms.ErrDisconnected) || errors.Is(err, context.DeadlineExceeded)
		if !outage || r.listener.connectionEnded() {
			return err
		}
		select {
		case <-shift.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

func (r *run) open(ctx context.Context) error {
	l, conn := r.listener, r.listener.Connection()
	session, err := conn.NewSession(l.mode)
	if err != nil {
		return err
	}
	cfg := l.consumer
	cfg.OnError = func(err error) { l.report(r.handlers, nil, l.blame(err)) }
	consumer, err := session.NewConsumer(ctx, l.dest, cfg)
	if err != nil {
		_ = session.Close(ctx) // it has nothing to close
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r.session, r.consumer = session, consumer
	return nil
}

// unsubscribe closes the consumer, which waits for the running handlers until the grace ends.
func (r *run) unsubscribe() error {
	if r.consumer == nil {
		return r.closeErr
	}
	err := errors.Join(r.consumer.Close(r.grace), r.session.Close(r.grace))
	if r.listener.connectionEnded() {
		r.endHandlers() // nothing that the handlers finish can be acknowledged
	}
	if !r.drain(r.grace) && err == nil {
		err = r.grace.Err()
	}
	l := r.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	addCounters(&l.past, r.consumer.Stats())
	r.session, r.consumer, r.pool = nil, nil, nil
	return err
}

func (l *Listener) connectionEnded() bool {
	state := l.Connection().Status().State
	return state == jms.GivenUp || state == jms.Closed
}

// drain waits for the last shift's workers to leave, and reports false if ctx ends first.
func (r *run) drain(ctx context.Context) bool {
	if r.pool == nil {
		return true
	}
	select {
	case <-r.pool.done:
	case <-ctx.Done():
	}
	return r.pool.busy.Load() == 0
}
