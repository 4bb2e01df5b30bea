package jmsotel_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsotel"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var orders, invoices = jms.Queue("orders"), jms.Queue("invoices")

func accept(context.Context, string) error { return nil }

// recorder keeps what its telemetry reports.
type recorder struct {
	*jmsotel.Telemetry
	t      *testing.T
	spans  *tracetest.SpanRecorder
	reader *sdkmetric.ManualReader
}

func newRecorder(t *testing.T, opts ...jmsotel.Option) *recorder {
	r := &recorder{t: t, spans: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader()}
	r.Telemetry = jmsotel.New(append(opts,
		jmsotel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r.spans))),
		jmsotel.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.reader))))...)
	return r
}

// rig is a template and a running container with telemetry, on a fake clock.
type rig struct {
	*recorder
	broker    *mqtest.Broker
	conn      *jms.Connection
	template  *template.Template
	container *listener.Container
}

func withRig(t *testing.T, test func(*testing.T, *rig), opts ...jmsotel.Option) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		r := &rig{recorder: newRecorder(t, opts...), broker: b, conn: conn}
		r.template = template.New(conn, r.Template(conn))
		r.container = listener.New(conn, r.Listener(), listener.Template(r.template))
		require.NoError(t, r.container.Start(t.Context()))
		defer func() { require.NoError(t, r.container.Stop(t.Context())) }()
		test(t, r)
	})
}

// ended returns the spans of that name, once all has come to rest.
func (r *recorder) ended(name string) (spans []sdktrace.ReadOnlySpan) {
	synctest.Wait()
	for _, span := range r.spans.Ended() {
		if span.Name() == name {
			spans = append(spans, span)
		}
	}
	return spans
}

func (r *recorder) only(name string) sdktrace.ReadOnlySpan {
	r.t.Helper()
	spans := r.ended(name)
	require.Len(r.t, spans, 1, name)
	return spans[0]
}

type labels = map[string]string

func labelsOf(attributes []attribute.KeyValue) labels {
	l := labels{}
	for _, kv := range attributes {
		l[string(kv.Key)] = kv.Value.String()
	}
	return l
}

// point is a counter's value, or the sum of a histogram.
type point struct {
	labels labels
	value  float64
}

func (r *recorder) metrics() map[string][]point {
	synctest.Wait()
	var collected metricdata.ResourceMetrics
	require.NoError(r.t, r.reader.Collect(r.t.Context(), &collected))
	points := map[string][]point{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, p := range data.DataPoints {
					points[m.Name] = append(points[m.Name], point{labelsOf(p.Attributes.ToSlice()), float64(p.Value)})
				}
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					require.Equal(r.t, 0.005, p.Bounds[0])
					points[m.Name] = append(points[m.Name], point{labelsOf(p.Attributes.ToSlice()), p.Sum})
				}
			}
		}
	}
	return points
}

// by adds a metric up for each value of one attribute.
func (r *recorder) by(metric, key string) map[string]float64 {
	sums := map[string]float64{}
	for _, p := range r.metrics()[metric] {
		sums[p.labels[key]] += p.value
	}
	return sums
}
