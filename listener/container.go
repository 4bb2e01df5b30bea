// Package listener runs typed handlers on pools of workers, as Spring's listener container does.
//
//	c := listener.New(conn)
//	listener.Handle(c, jms.Queue("orders"), func(ctx context.Context, o Order) error {
//		return store.Save(ctx, o)
//	}, listener.Concurrency(2, 16))
//	err := c.Run(ctx)
//
// A message is acknowledged after its handler returns nil, so a crash repeats it and never loses
// it. After an error or a panic it is tried again under the [Redelivery] policy, and then
// dead-lettered. Bodies convert as in package template.
package listener

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gojms/gojms/jms"
)

// Container holds listeners, and starts and stops them together. It is safe for concurrent use.
type Container struct {
	conn     *jms.Connection
	defaults []Option
	// lost tells Run that the connection has ended under a listener.
	lost chan error

	mu        sync.Mutex // taken before a listener's
	listeners []*Listener
	names     map[string]*Listener
	running   bool
}

// New returns an empty container. Its options come before each listener's own.
func New(conn *jms.Connection, defaults ...Option) *Container {
	return &Container{conn: conn, defaults: slices.Clone(defaults), lost: make(chan error, 1), names: map[string]*Listener{}}
}

// Connection returns the connection that c's listeners use.
func (c *Container) Connection() *jms.Connection { return c.conn }

// add registers l, and starts it if the container is running.
func (c *Container) add(l *Listener, handler Handler) *Listener {
	c.register(l)
	l.handler = l.wrap(handler) // runs users' middleware, so no lock is held
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, l)
	if c.running {
		l.start(context.Background(), false)
	}
	return l
}

// register gives l a name that no other listener has.
func (c *Container) register(l *Listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.name == "" {
		l.name = l.defaultName()
		for n := 2; c.names[l.name] != nil; n++ {
			l.name = fmt.Sprintf("%s#%d", l.defaultName(), n)
		}
	}
	if c.names[l.name] != nil {
		l.refuse(errors.New("another listener has that name"))
		return
	}
	c.names[l.name] = l
}

// Listeners returns the listeners, in the order in which they were added.
func (c *Container) Listeners() []*Listener {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.listeners)
}

// Listener returns the listener of that name, or nil.
func (c *Container) Listener(name string) *Listener {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.names[name]
}

// Start starts the listeners that are not running, and returns once they have subscribed. ctx
// bounds only that wait. The error names each listener that has a bad option, or that the broker
// refused; the others run nonetheless, until Stop.
func (c *Container) Start(ctx context.Context) error {
	starting := c.Listeners()
	for _, l := range starting { // let an earlier Stop finish
		if err := l.await(ctx, func() bool { return l.state != Stopping }); err != nil {
			return err
		}
	}
	c.mu.Lock()
	c.running = true
	starting = slices.Clone(c.listeners)
	waits := make([]func() error, len(starting))
	for i, l := range starting {
		waits[i] = l.start(ctx, true)
	}
	c.mu.Unlock()

	var err error
	for _, wait := range waits {
		err = errors.Join(err, wait())
	}
	return err
}

// Stop takes no more messages, waits for the running handlers, acknowledges what they finish and
// gives the rest back to the broker. If ctx ends first, it cancels the handlers' contexts and
// returns an error; their messages will come again.
//
// It may be called twice, or before Start, and Start may follow it. Called with the context of one
// of c's handlers, it begins the stop and does not wait. The connection stays open.
func (c *Container) Stop(ctx context.Context) error {
	if l := listenerOf(ctx); l != nil && l.container == c {
		c.halt()
		return nil
	}
	return c.stop(func(r *run) error { return r.wait(ctx) })
}

// halt ends every listener's intake, and returns the runs that have yet to finish.
func (c *Container) halt() []*run {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
	var runs []*run
	for _, l := range c.listeners {
		if r := l.halt(); r != nil {
			runs = append(runs, r)
		}
	}
	return runs
}

func (c *Container) stop(wait func(*run) error) error {
	runs := c.halt()
	errs := make([]error, len(runs))
	var waiting sync.WaitGroup
	for i, r := range runs {
		waiting.Go(func() { errs[i] = wait(r) })
	}
	waiting.Wait()
	return errors.Join(errs...)
}

// Run starts the container, waits for ctx to end and stops it, allowing the handlers their
// [StopTimeout]. It returns nil after a clean stop. It stops early, with the reason, if Start fails
// or the connection ends.
func (c *Container) Run(ctx context.Context) error {
	select {
	case <-c.lost: //nolint:errcheck // it is of an earlier start
	default:
	}
	err := c.Start(ctx)
	if err == nil {
		select {
		case <-ctx.Done():
		case err = <-c.lost:
		}
	} else if ctx.Err() == context.Canceled && errors.Is(err, context.Canceled) {
		err = nil // asked to stop while starting
	}
	return errors.Join(err, c.stop(func(r *run) error {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.listener.stopTimeout)
		defer cancel()
		return r.wait(grace)
	}))
}
