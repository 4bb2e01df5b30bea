package jmsotel_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsotel"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

func Example() {
	ctx, conn, done := bubble.Example()
	defer done()
	provider := sdktrace.NewTracerProvider()

	telemetry := jmsotel.New(jmsotel.WithTracerProvider(provider))
	t := template.New(conn, telemetry.Template(conn))
	c := listener.New(conn, telemetry.Listener(), listener.Template(t))
	defer telemetry.Observe("main", conn, c)()

	traces := make(chan trace.TraceID, 1)
	listener.Handle(c, jms.Queue("orders"), func(ctx context.Context, _ string) error {
		traces <- trace.SpanContextFromContext(ctx).TraceID()
		return nil
	})
	defer func() { _ = c.Stop(ctx) }()

	// The trace of an HTTP request goes on in the handler.
	headers := propagation.MapCarrier{"traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}
	request := propagation.TraceContext{}.Extract(ctx, headers)
	if err := errors.Join(c.Start(ctx), t.Send(request, jms.Queue("orders"), "tea")); err != nil {
		log.Panic(err)
	}
	fmt.Println(<-traces)
	// Output: 4bf92f3577b34da6a3ce929d0e0e4736
}
