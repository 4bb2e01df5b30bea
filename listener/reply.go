package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// HandleRequest is [Handle] for a function that answers, on the terms of [Replying].
func HandleRequest[Q, R any](c *Container, dest jms.Destination, fn func(context.Context, Q) (R, error), opts ...Option) *Listener {
	return Handle(c, dest, Replying(fn), opts...)
}

// Replying makes a handler of a function that answers. The reply goes to the request's JMSReplyTo,
// or else to the listener's [ReplyTo]; with neither, the request is dead-lettered unhandled. It
// carries the request's correlation id, or else its message id. A nil interface or *jms.Message is
// no reply. It answers one request, so it fails a batch of more.
//
// The broker has the reply before the request is acknowledged, and in a transaction they commit
// together. A temporary destination is the exception, since it may have gone with its owner: its
// reply follows the commit, and is dropped if the broker refuses it.
func Replying[Q, R any](fn func(context.Context, Q) (R, error)) func(context.Context, Q) error {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, request Q) error {
		c := callOf(ctx)
		if c == nil {
			return errNoListener
		}
		if c.batch != nil && len(*c.batch) > 1 {
			return errors.New("a batch has no one requester to reply to")
		}
		dest := cmp.Or(c.first.ReplyTo(), c.listener.replyTo)
		if dest.IsZero() {
			return Permanent(errors.New("the request has no JMSReplyTo, and the listener has no ReplyTo"))
		}
		reply, err := fn(ctx, request)
		if msg, ok := any(reply).(*jms.Message); err != nil || any(reply) == nil || ok && msg == nil {
			return err
		}
		return c.listener.reply(ctx, dest, reply, cmp.Or(c.first.CorrelationID(), c.first.ID()))
	}
}

var errNoListener = errors.New("the context is not that of a listener's handler")

func (l *Listener) reply(ctx context.Context, dest jms.Destination, value any, correlationID string) error {
	if !dest.IsTemporary() {
		return l.template.Send(ctx, dest, value, template.CorrelationID(correlationID))
	}
	// A temporary destination keeps nothing on disk, so a persistent reply would only be slower.
	msg, err := l.template.NewMessage(value, template.CorrelationID(correlationID), template.NonPersistent())
	if err != nil {
		return fmt.Errorf("reply: %w", err)
	}
	conn := l.Connection()
	tx := conn.Tx(ctx)
	if tx == nil {
		return l.sendToTemporary(ctx, dest, msg)
	}
	if err := tx.SendsForbidden(); err != nil {
		return fmt.Errorf("reply: %w", err)
	}
	tx.OnEnd(func(outcome error) {
		if outcome != nil {
			return
		}
		if err := l.sendToTemporary(context.WithoutCancel(conn.WithoutTx(ctx)), dest, msg); err != nil {
			l.report(ctx, nil, l.blame(fmt.Errorf("reply: %w", err)))
		}
	})
	return nil
}

func (l *Listener) sendToTemporary(ctx context.Context, dest jms.Destination, msg *jms.Message) error {
	err := l.template.Send(ctx, dest, msg)
	if errors.Is(err, jms.ErrRefused) {
		l.Connection().Logger().InfoContext(ctx, "gojms: dropped a reply that could not reach its requester", "listener", l.name, "error", err)
		return nil
	}
	return err
}
