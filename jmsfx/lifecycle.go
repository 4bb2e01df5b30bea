package jmsfx

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/gojms/gojms/listener"
)

// lifecycle keeps the listeners behind every other hook. Fx runs hooks in the order in which they
// were appended, and cannot say which is the last. So each is followed by a hook for the listeners,
// and all but the latest of those do nothing.
type lifecycle struct {
	inner fx.Lifecycle

	mu sync.Mutex
	// sealed means that the start has begun. Fx runs no hook that comes later, so the next two are fixed.
	sealed  bool
	brokers []*broker
	latest  int
	// disarm and unobserve undo what guard and begin have done.
	disarm    func() bool
	unobserve []func()
}

func newLifecycle(inner fx.Lifecycle) fx.Lifecycle {
	l := &lifecycle{inner: inner, disarm: func() bool { return false }}
	inner.Append(fx.Hook{OnStart: l.begin, OnStop: l.end})
	return l
}

// Append implements fx.Lifecycle.
func (l *lifecycle) Append(hook fx.Hook) {
	l.inner.Append(hook)
	l.moveListenersLast()
}

func (l *lifecycle) add(b *broker) {
	l.mu.Lock()
	l.brokers = append(l.brokers, b)
	l.mu.Unlock()
	l.Append(fx.Hook{OnStart: b.connect, OnStop: b.close})
}

// noticeListener is middleware only so as to be called when a listener is added. By then its handler's
// dependencies have appended their hooks, even those that the decoration of fx.Lifecycle does not reach.
func (l *lifecycle) noticeListener(next listener.Handler) listener.Handler {
	l.moveListenersLast()
	return next
}

func (l *lifecycle) moveListenersLast() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sealed || len(l.brokers) == 0 {
		return
	}
	l.latest++
	n := l.latest
	ifLatest := func(hook func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			if n != l.latest {
				return nil
			}
			return hook(ctx)
		}
	}
	l.inner.Append(fx.Hook{OnStart: ifLatest(l.startListeners), OnStop: ifLatest(l.stopListeners)})
}

// begin is the first start hook, and end the last stop hook.
func (l *lifecycle) begin(ctx context.Context) error {
	l.mu.Lock()
	l.sealed = true
	l.mu.Unlock()
	var stops []func()
	for _, b := range l.brokers {
		stops = append(stops, b.observe())
	}
	l.mu.Lock()
	l.unobserve = stops
	l.mu.Unlock()
	l.guard(ctx)
	return nil
}

func (l *lifecycle) end(context.Context) error {
	l.guard(context.Background())
	l.mu.Lock()
	stops := l.unobserve
	l.unobserve = nil
	l.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
	return nil
}

func (l *lifecycle) startListeners(ctx context.Context) error {
	if err := l.each(ctx, (*broker).listen); err != nil {
		return errors.Join(err, l.each(ctx, (*broker).drain)) // the others have started
	}
	l.guard(context.Background())
	return nil
}

func (l *lifecycle) stopListeners(ctx context.Context) error {
	l.guard(ctx)
	return l.each(ctx, (*broker).drain)
}

// guard has everything shut down if ctx ends before the next call of guard. Once the context of a
// start or a stop has ended, fx runs no more hooks, not even to roll back.
func (l *lifecycle) guard(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.disarm()
	l.disarm = context.AfterFunc(ctx, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fx.DefaultTimeout)
		defer cancel()
		// Fx has already told its caller that the start or the stop failed.
		_ = l.each(ctx, (*broker).drain)
		_ = l.each(ctx, (*broker).close)
		_ = l.end(ctx)
	})
}

// each takes a step on all the brokers at once.
func (l *lifecycle) each(ctx context.Context, step func(*broker, context.Context) error) error {
	ctx, cancel := sparing(ctx)
	defer cancel()
	errs := make([]error, len(l.brokers))
	var steps sync.WaitGroup
	for i, b := range l.brokers {
		steps.Go(func() { errs[i] = step(b, ctx) })
	}
	steps.Wait()
	return errors.Join(errs...)
}

// sparing leaves a tenth of ctx's time unused. A hook that takes it all has its error replaced by
// the context's, and the remaining stop hooks are skipped.
func sparing(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, deadline.Add(-time.Until(deadline)/10))
}
