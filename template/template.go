// Package template sends and receives Go values, as Spring's JmsTemplate does for Java.
//
//	t := template.New(conn)
//	err := t.Send(ctx, jms.Queue("orders"), order, template.TTL(time.Minute))
//
// A string travels as a text message, a []byte as bytes, a map[string]any as a map, and a
// *jms.Message as it is. Any other value goes through a [Converter], by default to JSON text.
//
// Sends and receives join the transaction in their context: see package txmanager.
package template

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/jms"
)

// Template sends and receives over one connection. It is safe for concurrent use, and needs no
// closing: what it opens ends with the connection.
type Template struct {
	conn       *jms.Connection
	converter  Converter
	middleware []Middleware
	// handle is perform inside the middleware.
	handle Handler

	defaults   []SendOption
	model      *model // nil without defaults
	replyQueue jms.Destination
	wait       time.Duration // for a message or a reply, or 0 for the default
	err        error

	unreported atomic.Pointer[error] // see sendAsyncWrapped
}

// New returns a template. A [SendOption] or [ReplyQueue] among opts is a default for every call.
// A bad option fails each call; [Template.Err] reports it sooner.
func New(conn *jms.Connection, opts ...Option) *Template {
	t := &Template{conn: conn}
	for _, opt := range opts {
		opt.applyToTemplate(t)
	}
	if len(t.defaults) > 0 {
		t.model, t.err = newModel(t.defaults)
	}
	if t.wait < 0 {
		t.err = fmt.Errorf("the receive timeout must not be negative, as %v is", t.wait)
	}
	t.handle = t.perform
	for _, wrap := range slices.Backward(t.middleware) {
		t.handle = wrap(t.handle)
	}
	return t
}

// Connection returns the connection that t uses.
func (t *Template) Connection() *jms.Connection { return t.conn }

// Converter returns what [WithConverter] set, or else the default.
func (t *Template) Converter() Converter { return orJSON(t.converter) }

// Err reports a bad option that was given to [New].
func (t *Template) Err() error { return t.err }

// NewMessage returns the message that Send would make of value and opts, before any middleware.
// It is the caller's to change.
func (t *Template) NewMessage(value any, opts ...SendOption) (*jms.Message, error) {
	d, err := t.draft(value, opts, true)
	if err != nil {
		return nil, err
	}
	defer d.discard()
	return d.msg, nil
}

// Send sends value and returns nil once the broker has it, on disk unless it is [NonPersistent].
// An error matches [jms.ErrNotSent], [jms.ErrRefused] or [jms.ErrOutcomeUnknown]. If ctx has no
// deadline it waits 30 s at most.
func (t *Template) Send(ctx context.Context, dest jms.Destination, value any, opts ...SendOption) error {
	if body, ok := plainBody(value); ok && len(opts)+len(t.defaults)+len(t.middleware) == 0 && t.err == nil {
		var msg jms.Message // on the stack, since each of a crowd of callers would hold a draft while it waits
		msg.Reset(body)
		return t.conn.Send(ctx, dest, &msg)
	}
	d, err := t.draft(value, opts, false)
	if err != nil {
		return notSent(dest, err)
	}
	defer d.discard()
	if len(t.middleware) == 0 {
		return t.send(ctx, dest, d.msg, t.unconfirmed(d))
	}
	return t.handle(ctx, &Call{Op: OpSend, Destination: dest, Messages: []*jms.Message{d.msg}, unconfirmed: t.unconfirmed(d)})
}

// SendVia is Send, converter and middleware included, with deliver in place of the connection.
// It is for code that stores a message to send later.
func (t *Template) SendVia(ctx context.Context, deliver func(context.Context, jms.Destination, *jms.Message) error,
	dest jms.Destination, value any, opts ...SendOption,
) error {
	d, err := t.confirmedDraft(value, opts, true)
	if err != nil {
		return notSent(dest, err)
	}
	defer d.discard()
	return t.handle(ctx, &Call{Op: OpSend, Destination: dest, Messages: []*jms.Message{d.msg}, via: deliver})
}

func (t *Template) unconfirmed(d *draft) bool {
	return d.unconfirmed || t.model != nil && t.model.unconfirmed
}

func (t *Template) send(ctx context.Context, dest jms.Destination, msg *jms.Message, unconfirmed bool) error {
	if unconfirmed {
		return t.conn.SendUnconfirmed(ctx, dest, msg)
	}
	return t.conn.Send(ctx, dest, msg)
}

// SendAsync encodes value and queues it. It waits only for room in the send window, and ctx bounds
// that wait alone. Messages to one destination arrive in the order of the calls.
//
// If it returns nil, done is called exactly once, with what Send would have returned. Callbacks run
// one at a time. They may send, but must not wait for Flush. With a nil done, a failure is
// returned by the next Flush.
func (t *Template) SendAsync(ctx context.Context, dest jms.Destination, value any, done func(error), opts ...SendOption) error {
	d, err := t.confirmedDraft(value, opts, false)
	if err != nil {
		return notSent(dest, err)
	}
	defer d.discard()
	if len(t.middleware) == 0 {
		return t.conn.SendAsync(ctx, dest, d.msg, done)
	}
	return t.sendAsyncWrapped(ctx, &Call{Op: OpSendAsync, Destination: dest, Messages: []*jms.Message{d.msg}}, done)
}

// sendAsyncWrapped gives middleware a callback to wrap even if the caller has none, and then keeps
// the failure for Flush, as the connection would have.
func (t *Template) sendAsyncWrapped(ctx context.Context, call *Call, done func(error)) error {
	if call.Done = done; done == nil {
		call.Done = func(err error) {
			if err != nil {
				t.keepForFlush(err)
			}
		}
	}
	return t.handle(ctx, call)
}

// keepForFlush also logs the failure that it keeps, since a program may close without a Flush.
func (t *Template) keepForFlush(err error) {
	if t.unreported.CompareAndSwap(nil, &err) {
		t.conn.Logger().Error("gojms: an asynchronous send failed", "error", err)
	}
}

// Flush waits until every earlier SendAsync on the connection has had its callback, and the broker
// has read every earlier [Unconfirmed] send. It returns the first failure, since the last Flush, of
// a send that had no callback.
func (t *Template) Flush(ctx context.Context) error {
	err := t.conn.Flush(ctx)
	if unreported := t.unreported.Swap(nil); unreported != nil {
		return errors.Join(*unreported, err)
	}
	return err
}

// SendBatch sends all of values or none, and otherwise behaves as [Template.Send].
func SendBatch[T any](ctx context.Context, t *Template, dest jms.Destination, values []T, opts ...SendOption) error {
	if len(values) == 0 {
		return nil
	}
	msgs, drafts := make([]*jms.Message, len(values)), make([]*draft, len(values))
	for i, value := range values {
		d, err := t.confirmedDraft(value, opts, false)
		if err != nil {
			return notSent(dest, fmt.Errorf("message %d of %d: %w", i+1, len(values), err))
		}
		msgs[i], drafts[i] = d.msg, d
	}
	err := t.handle(ctx, &Call{Op: OpSendBatch, Destination: dest, Messages: msgs})
	for _, d := range drafts {
		d.discard()
	}
	return err
}

func notSent(dest jms.Destination, cause error) error {
	if errors.Is(cause, jms.ErrNotSent) {
		return fmt.Errorf("send to %.200s: %w", dest, cause)
	}
	return fmt.Errorf("send to %.200s: %w: %w", dest, jms.ErrNotSent, cause)
}
