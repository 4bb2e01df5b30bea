package jmsotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

const (
	connectionKey = attribute.Key("gojms.connection.name")
	eventKey      = attribute.Key("gojms.event")
	listenerKey   = attribute.Key("gojms.listener.name")
)

// Observe reports the state of conn and of the listeners in containers, until stop is called.
// The name tells the connection from the program's others.
func (t *Telemetry) Observe(name string, conn *jms.Connection, containers ...*listener.Container) (stop func()) {
	g, err := newGauges(t.meter)
	if err != nil {
		report(err)
		return func() {}
	}
	label := connectionKey.String(name)
	registration, err := t.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		status := conn.Status()
		o.ObserveInt64(g.up, oneIf(status.State == jms.Connected), metric.WithAttributes(label))
		o.ObserveInt64(g.blocked, oneIf(status.Blocked), metric.WithAttributes(label))
		for _, c := range containers {
			for _, l := range c.Listeners() {
				g.observeListener(o, label, l)
			}
		}
		return nil
	}, g.up, g.blocked, g.workers, g.buffered, g.deadLetters)
	if err != nil {
		report(err)
		return func() {}
	}
	unwatch := conn.Watch(func(e jms.Event) {
		g.events.Add(context.Background(), 1, metric.WithAttributes(label, eventKey.String(e.Kind.String())))
	})
	return func() {
		unwatch()
		report(registration.Unregister())
	}
}

// gauges are the instruments for which the conventions have no name.
type gauges struct {
	up, blocked, workers, buffered metric.Int64ObservableUpDownCounter
	deadLetters                    metric.Int64ObservableCounter
	events                         metric.Int64Counter
}

func newGauges(meter metric.Meter) (g gauges, _ error) {
	var errs []error
	level := func(name, unit, description string) metric.Int64ObservableUpDownCounter {
		instrument, err := meter.Int64ObservableUpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return instrument
	}
	g.up = level("gojms.connection.up", "{connection}", "1 while the connection has a broker.")
	g.blocked = level("gojms.connection.blocked", "{connection}", "1 while the broker holds back senders.")
	g.workers = level("gojms.listener.workers", "{worker}", "The size of the listener's pool.")
	g.buffered = level("gojms.listener.buffered", "{message}", "Messages that wait for a worker or for their next attempt.")
	var deadLettersErr, eventsErr error
	g.deadLetters, deadLettersErr = meter.Int64ObservableCounter("gojms.listener.dead_letters",
		metric.WithUnit("{message}"), metric.WithDescription("Messages that the listener has given up on."))
	g.events, eventsErr = meter.Int64Counter("gojms.connection.events",
		metric.WithUnit("{event}"), metric.WithDescription("Interruptions, reconnections and the connection's other events."))
	return g, errors.Join(append(errs, deadLettersErr, eventsErr)...)
}

func (g gauges) observeListener(o metric.Observer, connection attribute.KeyValue, l *listener.Listener) {
	if _, name := describe(l.Destination()); name == "" && !l.Named() {
		return // its default name holds that of a temporary destination
	}
	stats, labels := l.Stats(), metric.WithAttributes(connection, listenerKey.String(l.Name()))
	o.ObserveInt64(g.workers, int64(stats.Workers), labels)
	o.ObserveInt64(g.buffered, int64(stats.Buffered), labels)
	o.ObserveInt64(g.deadLetters, int64(stats.DeadLettered), labels)
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
