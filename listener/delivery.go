package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/gojms/gojms/jms"
)

// Delivery is what middleware sees of one call of a handler.
type Delivery struct {
	Listener *Listener
	// Messages has one element, unless the listener takes batches. The slice is valid only during the
	// call. Middleware may pass on a new one with fewer; those left out share the fate of the rest.
	Messages []*jms.Message
}

// Message returns the first of the messages.
func (d Delivery) Message() *jms.Message { return d.Messages[0] }

// Handler decodes a delivery, calls the user's function and sends any reply. A panic in there
// comes out as a [*PanicError].
type Handler func(ctx context.Context, d Delivery) error

// Middleware wraps a listener's handler. It is called once for each listener.
type Middleware func(next Handler) Handler

// PanicError is the failure of a handler or middleware that panicked.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// call is the context of one delivery. Each has its own, since a handler may keep it to acknowledge later.
type call struct {
	context.Context
	listener *Listener
	first    *jms.Message
	batch    *[]*jms.Message // nil unless the listener takes batches
	// failed is the context in which the handler failed, with what middleware added to it.
	failed atomic.Pointer[context.Context]
}

type callKey struct{}

func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

func listenerOf(ctx context.Context) *Listener {
	if c := callOf(ctx); c != nil {
		return c.listener
	}
	return nil
}

// Message returns the message of the handler whose context this is, or the first of its batch.
// It is nil for any other context. A []byte handler that changes its argument, and wants the body as
// it came, must call this before it returns.
func Message(ctx context.Context) *jms.Message {
	c := callOf(ctx)
	if c == nil {
		return nil
	}
	if c.listener.takesBytes && c.first.Kind() == jms.BytesBody {
		_, _ = c.first.Body() // see [jms.Message.TakeBytes]
	}
	return c.first
}

// Messages is [Message] for a batch handler. It is in the order of the handler's values.
func Messages(ctx context.Context) []*jms.Message {
	switch c := callOf(ctx); {
	case c == nil:
		return nil
	case c.batch == nil:
		return []*jms.Message{Message(ctx)}
	default:
		return *c.batch
	}
}

// wrap puts the middleware around handler.
func (l *Listener) wrap(handler Handler) Handler {
	if len(l.middleware) == 0 {
		return handler
	}
	wrapped := Handler(func(ctx context.Context, d Delivery) error {
		c := callOf(ctx)
		switch {
		case len(d.Messages) == 0:
			return nil
		case c == nil || c.first != d.Message() || c.batch != nil && !slices.Equal(*c.batch, d.Messages):
			ctx = l.newCall(ctx, d.Messages) // middleware has changed what Message is to return
		}
		err := protect(ctx, handler, d)
		if err != nil && c != nil {
			c.failed.Store(new(ctx))
		}
		return err
	})
	for _, build := range slices.Backward(l.middleware) {
		middleware, err := build(l)
		if err != nil || middleware == nil {
			l.refuse(cmp.Or(err, errors.New("a middleware is nil")))
			return nil
		}
		wrapped = middleware(wrapped)
	}
	return wrapped
}

func (l *Listener) newCall(ctx context.Context, msgs []*jms.Message) *call {
	c := &call{Context: ctx, listener: l, first: msgs[0]}
	if l.consumer.BatchSize > 0 {
		c.batch = new(slices.Clone(msgs))
	}
	return c
}

// deliver runs the handler, and reports its failure.
func (l *Listener) deliver(ctx context.Context, msgs []*jms.Message, tx *jms.Tx) error {
	if tx != nil {
		ctx = tx.Bind(ctx)
	}
	if l.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, l.timeout)
		defer cancel()
	}
	c := l.newCall(ctx, msgs)
	err := protect(c, l.handler, Delivery{Listener: l, Messages: msgs})
	if err == nil {
		return nil
	}
	if ctx = c; c.failed.Load() != nil {
		ctx = *c.failed.Load()
	}
	if len(msgs) == 1 {
		l.report(ctx, msgs[0], err)
	} else {
		l.report(ctx, nil, l.blame(fmt.Errorf("a batch of %d failed, and will be tried one by one: %w", len(msgs), err)))
	}
	return err
}

func protect(ctx context.Context, handler Handler, d Delivery) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &PanicError{Value: v, Stack: debug.Stack()}
		}
	}()
	return handler(ctx, d)
}

// report gives a failure to the error hook, or else to the logger. msg may be nil.
func (l *Listener) report(ctx context.Context, msg *jms.Message, err error) {
	conn := l.Connection()
	ctx = context.WithoutCancel(conn.WithoutTx(ctx))
	if l.onError != nil {
		err = protect(ctx, func(ctx context.Context, _ Delivery) error {
			l.onError(ctx, msg, err)
			return nil
		}, Delivery{})
	}
	if err == nil {
		return
	}
	attrs := []any{"listener", l.name, "error", err}
	if p, ok := errors.AsType[*PanicError](err); ok {
		attrs = append(attrs, "stack", string(p.Stack))
	}
	if msg == nil || l.onError != nil {
		conn.Logger().ErrorContext(ctx, "gojms: listener failure", attrs...)
		return
	}
	conn.Logger().WarnContext(ctx, "gojms: a handler failed", append(attrs,
		"message_id", msg.ID(), "attempt", msg.Attempt(), "final", msg.FinalAttempt() || jms.IsPermanent(err))...)
}
