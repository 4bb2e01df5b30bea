package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// A referee runs a broker, and has a connection of its own on which to fill and count queues.
type referee struct {
	*servers.Server
	url  string
	conn *jms.Connection
}

func newReferee(ctx context.Context, spec servers.Spec, scheme string) (referee, error) {
	server, err := servers.Launch(spec)
	if err != nil {
		return referee{}, err
	}
	conn, err := gojms.Connect(ctx, server.URL(scheme))
	if err != nil {
		return referee{}, errors.Join(err, server.Close())
	}
	return referee{server, server.URL(scheme), conn}, nil
}

func (r referee) Close() error {
	return errors.Join(r.conn.Close(context.Background()), r.Server.Close())
}

func (r referee) fill(ctx context.Context, queue jms.Destination, body []byte, count int) error {
	const batchBytes = 1 << 20
	return sendBatches(ctx, template.New(r.conn), queue, body, count, min(1000, batchBytes/len(body)+1))
}

func sendBatches[T any](ctx context.Context, t *template.Template, queue jms.Destination, body T, count, size int) error {
	bodies := slices.Repeat([]T{body}, size)
	for ; count > 0; count -= size {
		if err := template.SendBatch(ctx, t, queue, bodies[:min(size, count)]); err != nil {
			return err
		}
	}
	return nil
}

// expect empties the queues, and fails unless they held want messages in all. It consumes each up to
// a marker, the one text message among the bytes messages.
func (r referee) expect(ctx context.Context, queues []jms.Destination, want int) error {
	var got atomic.Int64
	t, c, markers := template.New(r.conn), listener.New(r.conn), newCountdown(len(queues))
	for _, queue := range queues {
		if err := t.Send(ctx, queue, "end"); err != nil {
			return err
		}
		listener.Handle(c, queue, func(_ context.Context, m *jms.Message) error {
			if m.Kind() == jms.TextBody {
				markers.done(nil)
			} else {
				got.Add(1)
			}
			return nil
		})
	}
	if err := whileListening(ctx, c, markers.wait); err != nil {
		return err
	}
	if int(got.Load()) != want {
		return fmt.Errorf("%d messages were left on %s, not %d", got.Load(), queues[0], want)
	}
	return nil
}
