package template

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/internal/timeout"
	"github.com/gojms/gojms/jms"
)

// defaultWait bounds a call that waits for an answer, if its context has no deadline.
const defaultWait = 30 * time.Second

// Request sends request, waits for the reply and returns it as a T. If ctx has no deadline it waits
// 30 s at most, and a reply that comes too late is dropped. It never joins a transaction, since
// nobody could answer before the commit.
//
// All requests on a connection share one temporary reply queue, or the [ReplyQueue] that they name.
// The responder may copy the request's message id or its correlation id into the reply's correlation
// id. If the request is sent over STOMP, though, a responder that is not gojms must copy the
// correlation id, as Spring's listeners do. A [CorrelationID] of the caller's own must differ from
// those of the other requests that are waiting.
func Request[T any](ctx context.Context, t *Template, dest jms.Destination, request any, opts ...RequestOption) (T, error) {
	var zero T
	var s requestSettings
	for _, opt := range opts {
		opt.applyToRequest(&s)
	}
	d, err := t.draft(request, s.send, true)
	if err != nil {
		return zero, notSent(dest, err)
	}
	defer d.discard()
	id := t.conn.NewID()
	d.msg.SetID(id)
	d.msg.SetCorrelationID(cmp.Or(d.msg.CorrelationID(), id))
	call := &Call{
		Op: OpRequest, Destination: dest, Messages: []*jms.Message{d.msg},
		unconfirmed: t.unconfirmed(d), replyQueue: cmp.Or(s.replyQueue, d.replyTo, t.replyQueue),
	}
	if err := t.handle(t.conn.WithoutTx(ctx), call); err != nil {
		return zero, err
	}
	reply, err := Decode[T](t.converter, call.Received)
	if err != nil {
		return zero, fmt.Errorf("reply from %s: %w", dest, err)
	}
	return reply, nil
}

func (t *Template) request(ctx context.Context, call *Call) (*jms.Message, error) {
	ctx, cancel := timeout.Default(ctx, cmp.Or(t.wait, defaultWait))
	defer cancel()
	msg := call.Messages[0]
	if msg.ID() == "" || msg.CorrelationID() == "" {
		return nil, notSent(call.Destination, errors.New("middleware took away the request's ids"))
	}
	box, err := inboxOf(ctx, inboxKey{t.conn, call.replyQueue})
	if err != nil {
		return nil, notSent(call.Destination, fmt.Errorf("open the reply queue: %w", err))
	}
	reply, forget, err := box.expect(ctx, msg)
	if err != nil {
		return nil, notSent(call.Destination, err)
	}
	defer forget()

	msg.SetReplyTo(box.queue)
	if err := t.send(ctx, call.Destination, msg, call.unconfirmed); err != nil {
		return nil, err
	}
	select {
	case msg := <-reply:
		return msg, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-box.consumer.Done():
		err = box.consumer.Err()
	}
	return nil, fmt.Errorf("request to %s: no reply: %w", call.Destination, err)
}
