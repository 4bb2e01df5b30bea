// Package jmsotel gives OpenTelemetry spans and metrics for sends, receives and handlers, under
// version 1.44 of the messaging conventions.
//
//	telemetry := jmsotel.New()
//	t := template.New(conn, telemetry.Template(conn))
//	c := listener.New(conn, telemetry.Listener())
//	defer telemetry.Observe("main", conn, c)()
//
// Under fx, jmsfx.WithTelemetry(jmsotel.New()) does all that for each broker.
//
// The trace travels in the string properties traceparent and tracestate, as it does between Java
// services that run OpenTelemetry's agent. No metric has a message id or the name of a temporary
// destination among its attributes. The spans and metrics are listed in docs/wiring.md.
package jmsotel

import (
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/semconv/v1.44.0/messagingconv"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/gojms/gojms/jmsotel"

// Telemetry holds a tracer and instruments. It is safe for concurrent use, and one serves any number
// of connections.
type Telemetry struct {
	tracer     trace.Tracer
	meter      metric.Meter
	propagator propagation.TextMapPropagator // nil for the default

	sent, consumed                     metric.Int64Counter
	operationDuration, processDuration metric.Float64Histogram
}

type settings struct {
	tracers    trace.TracerProvider
	meters     metric.MeterProvider
	propagator propagation.TextMapPropagator
}

// Option is a setting for [New].
type Option func(*settings)

// WithTracerProvider sets where spans go. The default is the global provider.
func WithTracerProvider(p trace.TracerProvider) Option { return func(s *settings) { s.tracers = p } }

// WithMeterProvider sets where metrics go. The default is the global provider.
func WithMeterProvider(p metric.MeterProvider) Option { return func(s *settings) { s.meters = p } }

// WithPropagator sets how a trace is written to a message and read from it. The default is the
// global propagator or, while none is set, W3C's trace context and baggage.
func WithPropagator(p propagation.TextMapPropagator) Option {
	return func(s *settings) { s.propagator = p }
}

// New returns the telemetry for a program. Failures to make or record it go to [otel.Handle], and
// never fail a message.
func New(opts ...Option) *Telemetry {
	s := settings{tracers: otel.GetTracerProvider(), meters: otel.GetMeterProvider()}
	for _, opt := range opts {
		opt(&s)
	}
	meter := s.meters.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	buckets := metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10)
	sent, sentErr := messagingconv.NewClientSentMessages(meter)
	consumed, consumedErr := messagingconv.NewClientConsumedMessages(meter)
	operation, operationErr := messagingconv.NewClientOperationDuration(meter, buckets)
	process, processErr := messagingconv.NewProcessDuration(meter, buckets)
	report(errors.Join(sentErr, consumedErr, operationErr, processErr))
	return &Telemetry{
		tracer:     s.tracers.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		meter:      meter,
		propagator: s.propagator,

		sent: sent.Inst(), consumed: consumed.Inst(),
		operationDuration: operation.Inst(), processDuration: process.Inst(),
	}
}

func report(err error) {
	if err != nil {
		otel.Handle(err)
	}
}
