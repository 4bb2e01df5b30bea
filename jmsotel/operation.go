package jmsotel

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/gojms/gojms/jms"
)

// errPanic is the outcome of an operation that did not return.
var errPanic = errors.New("panic")

// kind is what the operations of one name have in common.
type kind struct {
	name     string
	category attribute.KeyValue
	span     trace.SpanKind
	messages metric.Int64Counter
	duration metric.Float64Histogram
}

// operation is one span, and the measurements that are taken when it ends.
type operation struct {
	*kind
	conn *jms.Connection
	peer *peer

	began  time.Time
	server *server
	// labels are the attributes that metrics may have too, apart from the server's.
	labels []attribute.KeyValue
}

// begin starts the span, which it puts in the context.
func (t *Telemetry) begin(ctx context.Context, op *operation, dest jms.Destination, opts ...trace.SpanStartOption) context.Context {
	label, name := describe(dest)
	op.labels = append(op.labels, label, semconv.MessagingOperationName(op.name), op.category)
	op.server, op.began = op.peer.of(op.conn), time.Now()
	if name != "" {
		name = " " + name
	}
	opts = append(opts, trace.WithSpanKind(op.span), trace.WithAttributes(op.labels...), trace.WithAttributes(op.server.attributes...))
	ctx, _ = t.tracer.Start(ctx, op.name+name, opts...)
	return ctx
}

// end takes the context that begin returned.
func (op *operation) end(ctx context.Context, messages int, err error) {
	span, server := trace.SpanFromContext(ctx), op.server
	if server == unknownServer { // the operation itself may have dialled
		server = op.peer.of(op.conn)
		span.SetAttributes(server.attributes...)
	}
	labels := slices.Concat(op.labels, server.attributes)
	if err != nil {
		failure := errorType(err)
		labels = append(labels, failure)
		span.SetAttributes(failure)
		span.SetStatus(codes.Error, err.Error())
	}
	set := metric.WithAttributeSet(attribute.NewSet(labels...))
	op.duration.Record(ctx, time.Since(op.began).Seconds(), set)
	if messages > 0 {
		op.messages.Add(ctx, int64(messages), set)
	}
	span.End()
}

// identify returns the attributes, for spans only, of a message that was received.
func identify(msg *jms.Message) []attribute.KeyValue {
	return append(conversation(msg), semconv.MessagingMessageID(msg.ID()))
}

func conversation(msg *jms.Message) []attribute.KeyValue {
	if msg.CorrelationID() == "" {
		return nil
	}
	return []attribute.KeyValue{semconv.MessagingMessageConversationID(msg.CorrelationID())}
}
