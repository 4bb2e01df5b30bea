package jmsotel

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

// peer remembers a connection's latest broker, so that failures in an outage keep its attributes.
type peer struct {
	latest atomic.Pointer[server]
}

type server struct {
	address    string
	attributes []attribute.KeyValue
}

var unknownServer = &server{attributes: []attribute.KeyValue{semconv.MessagingSystemJMS}}

func (p *peer) of(conn *jms.Connection) *server {
	status, latest := conn.Status(), p.latest.Load()
	if latest == nil {
		latest = unknownServer
	}
	if status.Address == "" || status.Address == latest.address {
		return latest
	}
	s := &server{status.Address, []attribute.KeyValue{semconv.MessagingSystemKey.String(status.Capabilities.System)}}
	if u, err := url.Parse(status.Address); err == nil {
		port, _ := strconv.Atoi(u.Port()) // an address always has one
		s.attributes = append(s.attributes, semconv.ServerAddress(u.Hostname()), semconv.ServerPort(port))
	}
	p.latest.Store(s)
	return s
}

// describe returns a destination's attribute, and its name unless that is made up anew for each
// connection or request.
func describe(dest jms.Destination) (_ attribute.KeyValue, name string) {
	switch name, members := dest.Name(), dest.Members(); {
	case slices.ContainsFunc(members, jms.Destination.IsTemporary):
		return semconv.MessagingDestinationTemporary(true), ""
	case strings.HasPrefix(name, "amq.gen-") || strings.HasPrefix(name, "amq.rabbitmq.reply-to."): // named by RabbitMQ
		return semconv.MessagingDestinationAnonymous(true), ""
	default:
		return semconv.MessagingDestinationName(name), name
	}
}

// failures names the errors that say the most, first. Their Go types would say nothing.
var failures = []struct {
	err  error
	name string
}{
	{jms.ErrOutcomeUnknown, "outcome_unknown"},
	{jms.ErrRefused, "refused"},
	{jms.ErrNotSent, "not_sent"},
	{jms.ErrRolledBack, "rolled_back"},
	{jms.ErrUnsupported, "unsupported"},
	{jms.ErrDisconnected, "disconnected"},
	{jms.ErrClosed, "closed"},
	{context.DeadlineExceeded, "timeout"},
	{context.Canceled, "canceled"},
	{errPanic, "panic"},
}

func errorType(err error) attribute.KeyValue {
	if _, ok := errors.AsType[*listener.PanicError](err); ok {
		err = errPanic
	}
	for _, f := range failures {
		if errors.Is(err, f.err) {
			return semconv.ErrorTypeKey.String(f.name)
		}
	}
	return semconv.ErrorType(err)
}
