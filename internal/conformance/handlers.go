package conformance

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

var errHandler = errors.New("out of stock: naïve\nguess")

// handler is a listener's function for text messages.
type handler = func(ctx context.Context, body string) error

// call is one call of a handler.
type call struct {
	body                string
	attempt, deliveries int
	final               bool
	at                  time.Time
}

// service is a container with one listener, whose calls it records.
type service struct {
	*listener.Listener
	container *listener.Container
	calls     journal[call]
	r         *rig
}

// container returns a container that the test's cleanup stops. Its background errors are the rig's faults.
func (r *rig) container(conn *jms.Connection) *listener.Container {
	c := listener.New(conn, listener.OnError(func(ctx context.Context, msg *jms.Message, err error) {
		if msg == nil && listener.Message(ctx) == nil {
			r.faults.add(err)
		}
	}))
	r.closeLater(c.Stop)
	return c
}

// ignoreErrors is for a listener whose background errors are part of the test.
var ignoreErrors = listener.OnError(func(context.Context, *jms.Message, error) {})

// listen starts a listener on the test's own connection. A nil fn succeeds.
func (r *rig) listen(dest jms.Destination, fn handler, opts ...listener.Option) *service {
	r.Helper()
	return must(r.tryListen(r.conn, dest, fn, opts...))(r)
}

func (r *rig) tryListen(conn *jms.Connection, dest jms.Destination, fn handler, opts ...listener.Option) (*service, error) {
	s := &service{container: r.container(conn), r: r}
	s.Listener = listener.Handle(s.container, dest, func(ctx context.Context, body string) error {
		msg := listener.Message(ctx)
		s.calls.add(call{body, msg.Attempt(), msg.DeliveryCount(), msg.FinalAttempt(), time.Now()})
		if fn == nil {
			return nil
		}
		return fn(ctx, body)
	}, opts...)
	return s, s.container.Start(r.ctx)
}

// called waits until the handler has been called n times, and returns the bodies of all its calls.
func (s *service) called(n int) []string {
	s.r.Helper()
	return each(s.calls.await(s.r, n), func(c call) string { return c.body })
}

// finish stops the container once the handler has been called n times, and returns the bodies of all its calls.
func (s *service) finish(n int) []string {
	s.r.Helper()
	s.called(n)
	s.r.ok(s.container.Stop(s.r.ctx))
	return s.called(n)
}

// failOn returns a handler that fails for one body. It acknowledges the others itself if mode needs that.
func failOn(bad string, mode jms.AckMode) handler {
	return func(ctx context.Context, body string) error {
		switch {
		case body == bad:
			return errHandler
		case mode == jms.ClientAck, mode == jms.IndividualAck:
			return listener.Message(ctx).Ack(ctx)
		}
		return nil
	}
}

func failAlways(context.Context, string) error { return errHandler }

// gate holds handlers up until it is opened, which the test's cleanup does at the latest.
type gate struct {
	opened chan struct{}
	open   func()
}

func (r *rig) gate() gate {
	opened := make(chan struct{})
	g := gate{opened, sync.OnceFunc(func() { close(opened) })}
	context.AfterFunc(r.ctx, g.open)
	return g
}

// pass is a handler that succeeds once the gate is open.
func (g gate) pass(context.Context, string) error {
	<-g.opened
	return nil
}

// template returns a template that marks its messages as this test's.
func (r *rig) template(conn *jms.Connection, opts ...template.Option) *template.Template {
	return template.New(conn, append(opts, template.Property(ownerProperty, r.id))...)
}

// cuttable returns a connection, and the proxy that can damage its links.
func (r *rig) cuttable() (*jms.Connection, *proxy.Proxy) {
	r.Helper()
	p := proxy.New(r, nil, 0)
	return r.connect(gojms.WithDialer(p)), p
}
