package jmsotel_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsotel"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

const foreignTrace, foreignSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

// foreign returns a message as OpenTelemetry's Java agent would send it.
func foreign(t *testing.T) *jms.Message {
	msg := jms.NewTextMessage("tea")
	require.NoError(t, msg.SetProperty("traceparent", "00-"+foreignTrace+"-"+foreignSpan+"-01"))
	require.NoError(t, msg.SetProperty("tracestate", "vendor=1"))
	require.NoError(t, msg.SetProperty("baggage", "tenant=acme"))
	return msg
}

func (r *rig) properties(queue jms.Destination) map[string]any {
	msgs, err := r.broker.Take(r.t.Context(), queue, 1)
	require.NoError(r.t, err)
	properties, err := msgs[0].Properties()
	require.NoError(r.t, err)
	return properties
}

func TestATraceContinuesInAndOut(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		listener.Handle(r.container, orders, func(ctx context.Context, order string) error {
			assert.Equal(t, "acme", baggage.FromContext(ctx).Member("tenant").Value())
			return r.template.Send(ctx, invoices, order)
		})
		msg := foreign(t)
		msg.SetID("ID:java-1:1:1:1:1")
		msg.SetCorrelationID("order-7")
		require.NoError(t, r.broker.Publish(orders, msg))

		process, send := r.only("process orders"), r.only("send invoices")
		assert.Equal(t, foreignSpan, process.Parent().SpanID().String())
		assert.Equal(t, foreignSpan, process.Links()[0].SpanContext.SpanID().String())
		assert.Equal(t, process.SpanContext(), send.Parent())
		assert.Equal(t, trace.SpanKindConsumer, process.SpanKind())
		assert.Equal(t, trace.SpanKindProducer, send.SpanKind())
		assert.Equal(t, map[string]any{
			"traceparent": fmt.Sprintf("00-%s-%s-01", foreignTrace, send.SpanContext().SpanID()),
			"tracestate":  "vendor=1",
			"baggage":     "tenant=acme",
		}, r.properties(invoices))

		got := labelsOf(process.Attributes())
		assert.Equal(t, r.broker.Addr(), got["server.address"]+":"+got["server.port"])
		assert.Subset(t, got, labels{
			"messaging.system": "activemq", "messaging.operation.name": "process", "messaging.operation.type": "process",
			"messaging.destination.name": "orders", "messaging.message.id": msg.ID(), "messaging.message.conversation_id": "order-7",
		})
	})
}

func TestAForwardedMessageLosesItsOldTrace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		msg := foreign(t)
		require.NoError(t, r.template.Send(t.Context(), orders, msg))
		span := r.only("send orders").SpanContext()
		assert.Equal(t, map[string]any{"traceparent": fmt.Sprintf("00-%s-%s-01", span.TraceID(), span.SpanID())}, r.properties(orders))
		own, _ := msg.Property("traceparent")
		assert.Contains(t, own, foreignTrace, "the caller's message has changed")
	})
}

func TestWithoutAnSDKATracePassesThrough(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		plain := jmsotel.New()
		tpl := template.New(r.conn, plain.Template(r.conn))
		c := listener.New(r.conn, plain.Listener())
		listener.Handle(c, orders, func(ctx context.Context, order string) error { return tpl.Send(ctx, invoices, order) })
		require.NoError(t, c.Start(t.Context()))
		defer func() { require.NoError(t, c.Stop(t.Context())) }()
		require.NoError(t, r.broker.Publish(orders, foreign(t)))
		assert.Contains(t, r.properties(invoices)["traceparent"], foreignTrace)
	})
}

func TestABadTraceparentStartsANewTrace(t *testing.T) {
	for _, value := range []any{"00-nonsense", int32(7), ""} {
		withRig(t, func(t *testing.T, r *rig) {
			listener.Handle(r.container, orders, accept)
			msg := jms.NewTextMessage("tea")
			require.NoError(t, msg.SetProperty("traceparent", value))
			require.NoError(t, r.broker.Publish(orders, msg))
			span := r.only("process orders")
			assert.False(t, span.Parent().IsValid())
			assert.Empty(t, span.Links())
			assert.Equal(t, codes.Unset, span.Status().Code)
		})
	}
}

// hyphenated is a propagator whose field has hyphens, as B3's do.
type hyphenated struct {
	propagation.TraceContext
	read *[]string
}

func (hyphenated) Inject(_ context.Context, c propagation.TextMapCarrier) { c.Set("X-B3-Sampled", "1") }

func (h hyphenated) Extract(ctx context.Context, c propagation.TextMapCarrier) context.Context {
	*h.read = append(c.Keys(), c.Get("X-B3-Sampled"))
	return ctx
}

func TestHyphensAreSpeltAsInJava(t *testing.T) {
	var read []string
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, template.SendBatch(t.Context(), r.template, orders, []string{"tea", "jam"}))
		assert.Equal(t, map[string]any{"X__dash__B3__dash__Sampled": "1"}, r.properties(orders))
		_, err := template.Receive[string](t.Context(), r.template, orders)
		require.NoError(t, err)
		assert.Equal(t, []string{"X-B3-Sampled", "1"}, read)
	}, jmsotel.WithPropagator(hyphenated{read: &read}))
}

func TestBatchesLinkToEverySender(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, template.SendBatch(t.Context(), r.template, orders, []string{"tea", "jam"}))
		require.NoError(t, r.broker.Publish(orders, foreign(t)))
		listener.HandleBatch(r.container, orders, func(context.Context, []string) error { return nil }, listener.Batch(3, time.Hour))

		send, process := r.only("send orders"), r.only("process orders")
		assert.Equal(t, "2", labelsOf(send.Attributes())["messaging.batch.message_count"])
		assert.Equal(t, "3", labelsOf(process.Attributes())["messaging.batch.message_count"])
		assert.False(t, process.Parent().IsValid())
		var linked []string
		for _, link := range process.Links() {
			linked = append(linked, link.SpanContext.SpanID().String())
		}
		sender := send.SpanContext().SpanID().String()
		assert.Equal(t, []string{sender, sender, foreignSpan}, linked)
		assert.Equal(t, map[string]float64{"orders": 2}, r.by("messaging.client.sent.messages", "messaging.destination.name"))
		assert.Equal(t, map[string]float64{"orders": 3}, r.by("messaging.client.consumed.messages", "messaging.destination.name"))
	})
}

func TestAReceiveLinksToTheSender(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.broker.Publish(orders, foreign(t)))
		_, err := template.Receive[string](t.Context(), r.template, orders)
		require.NoError(t, err)
		span := r.only("receive orders")
		assert.Equal(t, trace.SpanKindClient, span.SpanKind())
		assert.Equal(t, foreignSpan, span.Links()[0].SpanContext.SpanID().String())

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = template.Receive[string](ctx, r.template, orders)
		require.Error(t, err)
		assert.Equal(t, map[string]float64{"": 1}, r.by("messaging.client.consumed.messages", "error.type"))
		assert.Equal(t, map[string]float64{"": 0, "timeout": 1}, r.by("messaging.client.operation.duration", "error.type"))
	})
}

func TestAnAsynchronousSpanEndsWithTheAnswer(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.template.Send(t.Context(), invoices, "opens the link"))
		r.broker.RefuseNextSend(orders, "full")
		resume := r.broker.StallLinks()
		require.NoError(t, r.template.SendAsync(t.Context(), orders, "tea", nil))
		assert.Empty(t, r.ended("send orders"))
		resume()
		synctest.Wait()
		require.ErrorIs(t, r.template.Flush(t.Context()), jms.ErrRefused)
		assert.Equal(t, codes.Error, r.only("send orders").Status().Code)

		require.NoError(t, r.conn.Close(t.Context()))
		require.Error(t, r.template.SendAsync(t.Context(), orders, "jam", nil))
		assert.Equal(t, map[string]float64{"": 1, "refused": 1, "not_sent": 1}, r.by("messaging.client.sent.messages", "error.type"))
		assert.Equal(t, map[string]float64{"activemq": 3}, r.by("messaging.client.sent.messages", "messaging.system"))
	})
}

func TestAPanicEndsTheSpan(t *testing.T) {
	inMiddleware := listener.Use(func(listener.Handler) listener.Handler {
		return func(context.Context, listener.Delivery) error { panic("oops") }
	})
	for _, opt := range []listener.Option{listener.Options(), inMiddleware} {
		withRig(t, func(t *testing.T, r *rig) {
			listener.Handle(r.container, orders, func(context.Context, string) error { panic("oops") }, opt)
			bubble.Publish(t, r.broker, orders, "tea")
			span := r.only("process orders")
			assert.Equal(t, codes.Error, span.Status().Code)
			assert.Equal(t, "panic", labelsOf(span.Attributes())["error.type"])
		})
	}
}
