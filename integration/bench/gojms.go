package main

import (
	"context"
	"errors"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// gojmsClient runs jobs with default settings. Each workload is the twin of one in
// peers/java/Bench.java.
func gojmsClient(broker referee) client {
	return labelled("gojms", func(ctx context.Context, j job) (t times, err error) {
		var options []gojms.Option
		if j.Certs != "" {
			options = append(options, gojms.WithTLS(broker.Certificates().ClientConfig()))
		}
		conn, err := gojms.Connect(ctx, j.URL, options...)
		if err != nil {
			return times{}, err
		}
		switch {
		case j.Order != nil:
			t, err = runGojms(ctx, conn, j, *j.Order, func(o order) int { return len(o.Lines) })
		case j.Map != nil:
			t, err = runGojms(ctx, conn, j, j.Map, func(m map[string]any) int { return len(m) })
		default:
			t, err = runGojms(ctx, conn, j, j.Body, func(b []byte) int { return len(b) })
		}
		return t, errors.Join(err, conn.Close(ctx))
	})
}

type gojmsTrial[T any] struct {
	*trial
	template  *template.Template
	container *listener.Container
	in        jms.Destination
	out       []jms.Destination
	value     T
	length    func(T) int
}

func runGojms[T any](ctx context.Context, conn *jms.Connection, j job, value T, length func(T) int) (times, error) {
	g := &gojmsTrial[T]{newTrial(j), template.New(conn), listener.New(conn), jms.Queue(j.In), queues(j.Out...), value, length}
	if j.Topic {
		g.in = jms.Topic(j.In)
	}
	return g.measure(ctx, map[kind]func(context.Context) error{
		send: g.send, async: g.async, batch: g.batch, drain: g.drain,
		forward: g.forward, stream: g.stream, request: g.request,
	}[j.Kind])
}

func (g *gojmsTrial[T]) send(ctx context.Context) error {
	return g.inParallel(ctx, func(ctx context.Context, i int) error {
		return g.template.Send(ctx, g.out[i%len(g.out)], g.value)
	})
}

func (g *gojmsTrial[T]) async(ctx context.Context) error {
	answered := g.pending.done
	for range g.Count {
		if err := g.template.SendAsync(ctx, g.out[0], g.value, answered); err != nil {
			return err
		}
	}
	return g.pending.wait(ctx)
}

func (g *gojmsTrial[T]) batch(ctx context.Context) error {
	return sendBatches(ctx, g.template, g.out[0], g.value, g.Count, g.Batch)
}

func (g *gojmsTrial[T]) drain(ctx context.Context) error {
	listener.Handle(g.container, g.in, g.consume, listener.Concurrency(g.Workers, g.Workers))
	return whileListening(ctx, g.container, g.pending.wait)
}

func (g *gojmsTrial[T]) forward(ctx context.Context) error {
	listener.Handle(g.container, g.in, func(ctx context.Context, v T) error {
		err := g.template.Send(ctx, g.out[0], v)
		g.pending.done(err)
		return err
	}, listener.Concurrency(g.Workers, g.Workers), listener.Transacted())
	return whileListening(ctx, g.container, g.pending.wait)
}

func (g *gojmsTrial[T]) stream(ctx context.Context) error {
	options := []template.SendOption{template.NonPersistent(), template.Unconfirmed()}
	for name, value := range g.Properties {
		options = append(options, template.Property(name, value))
	}
	listener.Handle(g.container, g.in, g.consume, listener.Concurrency(g.Workers, g.Workers))
	return whileListening(ctx, g.container, func(ctx context.Context) error {
		for range g.Count {
			if err := g.template.Send(ctx, g.in, g.value, options...); err != nil {
				return err
			}
		}
		return g.pending.wait(ctx)
	})
}

func (g *gojmsTrial[T]) request(ctx context.Context) error {
	echo := func(_ context.Context, v T) (T, error) { return v, nil }
	listener.HandleRequest(g.container, g.in, echo, listener.Concurrency(g.Responders, g.Responders))
	return whileListening(ctx, g.container, func(ctx context.Context) error {
		return g.inParallel(ctx, func(ctx context.Context, _ int) error {
			reply, err := template.Request[T](ctx, g.template, g.in, g.value)
			if err != nil {
				return err
			}
			return sameLength(g.length(reply), g.length(g.value))
		})
	})
}

func (g *gojmsTrial[T]) consume(ctx context.Context, v T) error {
	err := sameLength(g.length(v), g.length(g.value))
	for name, want := range g.Properties {
		if got, _ := listener.Message(ctx).Property(name); got != want {
			err = errors.New("a wrong value for property " + name)
		}
	}
	g.pending.done(err)
	return nil
}

// whileListening runs work between a container's start and its stop, which waits for the broker to
// take the last acks and commits.
func whileListening(ctx context.Context, c *listener.Container, work func(context.Context) error) error {
	if err := c.Start(ctx); err != nil {
		return err
	}
	return errors.Join(work(ctx), c.Stop(ctx))
}
