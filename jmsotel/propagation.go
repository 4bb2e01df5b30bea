package jmsotel

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/gojms/gojms/jms"
)

var w3c = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})

// format looks the global propagator up each time, since a program may set it after [New].
func (t *Telemetry) format() propagation.TextMapPropagator {
	if t.propagator != nil {
		return t.propagator
	}
	if global := otel.GetTextMapPropagator(); len(global.Fields()) > 0 {
		return global
	}
	return w3c
}

// inject writes the trace in ctx to msgs. A forwarded message loses all of its earlier one, unless
// there is none to take its place.
func (t *Telemetry) inject(ctx context.Context, msgs []*jms.Message) {
	format := t.format()
	var stale []string
	if trace.SpanContextFromContext(ctx).IsValid() {
		stale = format.Fields()
	}
	for _, msg := range msgs {
		for _, field := range stale {
			msg.DeleteProperty(propertyName(field))
		}
		format.Inject(ctx, carrier{msg})
	}
}

// linkTo returns a link to the span that sent msg. It is not valid if msg names none.
func (t *Telemetry) linkTo(msg *jms.Message) trace.Link {
	return trace.LinkFromContext(t.format().Extract(context.Background(), carrier{msg}))
}

// dash stands for a hyphen, which JMS allows in no name. The spelling is that of OpenTelemetry's Java agent.
const dash = "__dash__"

func propertyName(field string) string { return strings.ReplaceAll(field, "-", dash) }

// carrier shows a message's string properties to a propagator.
type carrier struct{ msg *jms.Message }

func (c carrier) Set(field, value string) { report(c.msg.SetProperty(propertyName(field), value)) }

func (c carrier) Get(field string) string {
	value, _ := c.msg.Property(propertyName(field))
	text, _ := value.(string)
	return text
}

func (c carrier) Keys() []string {
	properties, _ := c.msg.Properties() // unreadable ones carry no trace
	fields := make([]string, 0, len(properties))
	for name := range properties {
		fields = append(fields, strings.ReplaceAll(name, dash, "-"))
	}
	return fields
}
