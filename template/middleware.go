package template

import (
	"context"
	"fmt"

	"github.com/gojms/gojms/jms"
)

// Op says which of the template's operations a [Call] is.
type Op uint8

// The operations that middleware wraps. A listener's reply is an OpSend.
const (
	OpSend Op = iota
	OpSendAsync
	OpSendBatch
	// OpRequest covers the send and the wait for the reply.
	OpRequest
	OpReceive
)

// Call is an operation on its way through middleware.
type Call struct {
	Op Op
	// Destination may be changed before the call is passed on.
	Destination jms.Destination
	// Messages is what is to be sent, converted and with options applied: one message, but several for
	// OpSendBatch and none for OpReceive. They are the call's own, and middleware may change them.
	Messages []*jms.Message
	// Done gets the outcome of an OpSendAsync whose handler returned nil, and is nil for the others.
	// Middleware learns that outcome by wrapping it.
	Done func(error)
	// Received is the reply of an OpRequest or the message of an OpReceive, once the next handler
	// has returned nil.
	Received *jms.Message

	unconfirmed bool
	replyQueue  jms.Destination
	via         func(context.Context, jms.Destination, *jms.Message) error
	selector    string
	accept      func(*jms.Message) error
}

// Handler carries out a call.
type Handler func(ctx context.Context, call *Call) error

// Middleware wraps calls, to observe, change, divert or refuse them. One that refuses a send should
// return an error that matches [jms.ErrNotSent].
type Middleware func(next Handler) Handler

// perform is the innermost handler.
func (t *Template) perform(ctx context.Context, call *Call) (err error) {
	switch {
	case call.Op == OpReceive:
		call.Received, err = t.conn.ReceiveOne(ctx, call.Destination, jms.ConsumerConfig{Selector: call.selector}, call.accept)
	case call.Op == OpSendBatch:
		err = t.conn.SendBatch(ctx, call.Destination, call.Messages)
	case len(call.Messages) != 1:
		err = notSent(call.Destination, fmt.Errorf("middleware left %d messages in a call that takes one", len(call.Messages)))
	case call.Op == OpSendAsync:
		err = t.conn.SendAsync(ctx, call.Destination, call.Messages[0], call.Done)
	case call.Op == OpRequest:
		call.Received, err = t.request(ctx, call)
	case call.via != nil:
		err = call.via(ctx, call.Destination, call.Messages[0])
	default:
		err = t.send(ctx, call.Destination, call.Messages[0], call.unconfirmed)
	}
	return err
}
