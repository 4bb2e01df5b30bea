package template

import (
	"context"
	"iter"

	"github.com/gojms/gojms/internal/timeout"
	"github.com/gojms/gojms/jms"
)

// Receive waits, until ctx ends, for one message, and returns it as a T. It acknowledges only after
// the conversion, so a message that is no T stays on the broker. It prefetches nothing, and on a
// topic sees only what is published while it waits; for a flow of messages, see package listener.
func Receive[T any](ctx context.Context, t *Template, dest jms.Destination, opts ...ReceiveOption) (T, error) {
	var value, zero T
	if t.err != nil {
		return zero, t.err
	}
	ctx, cancel := timeout.Default(ctx, t.wait)
	defer cancel()
	var accepted *jms.Message
	call := &Call{Op: OpReceive, Destination: dest, selector: selectorOf(opts)}
	call.accept = func(msg *jms.Message) (err error) {
		accepted = msg
		value, err = Decode[T](t.converter, msg)
		return err
	}
	if err := t.handle(ctx, call); err != nil {
		return zero, err
	}
	if call.Received != accepted { // middleware put another in its place
		return Decode[T](t.converter, call.Received)
	}
	return value, nil
}

// Browse yields the messages that wait on a queue, and leaves them there. An error ends it.
func (t *Template) Browse(ctx context.Context, queue jms.Destination, opts ...ReceiveOption) iter.Seq2[*jms.Message, error] {
	if t.err != nil {
		return func(yield func(*jms.Message, error) bool) { yield(nil, t.err) }
	}
	return t.conn.Browse(ctx, queue, selectorOf(opts))
}

func selectorOf(opts []ReceiveOption) string {
	var s receiveSettings
	for _, opt := range opts {
		opt(&s)
	}
	return s.selector
}
