package jmsotel

import (
	"context"

	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// Template returns the option for a template on conn. Each call gets a span, which for SendAsync ends
// with the broker's answer, and each message that is sent carries the trace.
func (t *Telemetry) Template(conn *jms.Connection) template.Option {
	var (
		send    = &kind{"send", semconv.MessagingOperationTypeSend, trace.SpanKindProducer, t.sent, t.operationDuration}
		request = &kind{"request", semconv.MessagingOperationTypeSend, trace.SpanKindProducer, t.sent, t.operationDuration}
		receive = &kind{"receive", semconv.MessagingOperationTypeReceive, trace.SpanKindClient, t.consumed, t.operationDuration}
		broker  = new(peer)
	)
	return template.Use(func(next template.Handler) template.Handler {
		return func(ctx context.Context, call *template.Call) error {
			op := &operation{kind: send, conn: conn, peer: broker}
			switch call.Op {
			case template.OpReceive:
				op.kind = receive
				return t.receive(ctx, op, call, next)
			case template.OpRequest:
				op.kind = request
			}
			return t.send(ctx, op, call, next)
		}
	})
}

func (t *Telemetry) send(ctx context.Context, op *operation, call *template.Call, next template.Handler) error {
	n, async := len(call.Messages), call.Op == template.OpSendAsync
	about := trace.WithAttributes(semconv.MessagingBatchMessageCount(n))
	if call.Op != template.OpSendBatch && n == 1 {
		about = trace.WithAttributes(conversation(call.Messages[0])...)
	}
	ctx = t.begin(ctx, op, call.Destination, about)
	t.inject(ctx, call.Messages)
	if done := call.Done; async {
		call.Done = func(err error) {
			op.end(ctx, n, err)
			done(err)
		}
	}
	err := errPanic
	defer func() {
		if err != nil || !async {
			op.end(ctx, n, err)
		}
	}()
	if err = next(ctx, call); err == nil && call.Op == template.OpRequest {
		t.link(ctx, call.Received)
	}
	return err
}

func (t *Telemetry) receive(ctx context.Context, op *operation, call *template.Call, next template.Handler) error {
	ctx = t.begin(ctx, op, call.Destination)
	n, err := 0, errPanic
	defer func() { op.end(ctx, n, err) }()
	if err = next(ctx, call); err == nil {
		n = 1
		trace.SpanFromContext(ctx).SetAttributes(identify(call.Received)...)
		t.link(ctx, call.Received)
	}
	return err
}

// link ties the span in ctx to the one that sent msg.
func (t *Telemetry) link(ctx context.Context, msg *jms.Message) {
	if link := t.linkTo(msg); link.SpanContext.IsValid() {
		trace.SpanFromContext(ctx).AddLink(link)
	}
}

// Listener returns the option for a container or a listener. Each call of a handler gets a span, which
// is in the handler's context and links to the sender of each message. Unless it is for a batch of
// several, it is also the sender's child, and the context has the sender's baggage.
//
// Replies carry the trace if the listener's template, set with [listener.Template], has [Telemetry.Template].
func (t *Telemetry) Listener() listener.Option {
	process := &kind{"process", semconv.MessagingOperationTypeProcess, trace.SpanKindConsumer, t.consumed, t.processDuration}
	return listener.Use(func(next listener.Handler) listener.Handler {
		broker := new(peer)
		return func(ctx context.Context, d listener.Delivery) error {
			op := &operation{kind: process, conn: d.Listener.Connection(), peer: broker}
			if name := d.Listener.Subscription(); name != "" {
				op.labels = append(op.labels, semconv.MessagingDestinationSubscriptionName(name))
			}
			var links []trace.Link
			for _, msg := range d.Messages {
				if link := t.linkTo(msg); link.SpanContext.IsValid() {
					links = append(links, link)
				}
			}
			about := trace.WithAttributes(semconv.MessagingBatchMessageCount(len(d.Messages)))
			if len(d.Messages) == 1 {
				ctx = t.format().Extract(ctx, carrier{d.Message()})
				about = trace.WithAttributes(identify(d.Message())...)
			}
			ctx = t.begin(ctx, op, d.Listener.Destination(), about, trace.WithLinks(links...))
			err := errPanic
			defer func() { op.end(ctx, len(d.Messages), err) }()
			err = next(ctx, d)
			return err
		}
	})
}
