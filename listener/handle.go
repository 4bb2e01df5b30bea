package listener

import (
	"context"
	"errors"
	"fmt"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// Handle adds a listener that calls fn with each message of dest, as a T. A message that is no T
// is dead-lettered at once. If the container is running, the listener starts in the background:
// see [Listener.Ready].
func Handle[T any](c *Container, dest jms.Destination, fn func(context.Context, T) error, opts ...Option) *Listener {
	l := c.newListener(dest, fn != nil, opts)
	var own settings
	if Options(opts...)(&own); own.consumer.BatchSize != 0 {
		l.refuse(errors.New("the option Batch is for HandleBatch"))
	}
	l.consumer.BatchSize, l.consumer.BatchWait = 0, 0
	if fn, ok := any(fn).(func(context.Context, []byte) error); ok && len(l.middleware) == 0 {
		l.takesBytes = true
		return c.add(l, func(ctx context.Context, d Delivery) error { return takeAndCall(ctx, d.Message(), fn) })
	}
	return c.add(l, func(ctx context.Context, d Delivery) error { return decodeAndCall(ctx, l.converter, d.Message(), fn) })
}

func decodeAndCall[T any](ctx context.Context, c template.Converter, msg *jms.Message, fn func(context.Context, T) error) error {
	value, err := template.Decode[T](c, msg)
	if err != nil {
		return Permanent(err)
	}
	return fn(ctx, value)
}

// takeAndCall is decodeAndCall for bytes, when nobody can have msg but through [Message].
func takeAndCall(ctx context.Context, msg *jms.Message, fn func(context.Context, []byte) error) error {
	if msg.Kind() == jms.BytesBody {
		if body, err := msg.TakeBytes(); err == nil {
			return fn(ctx, body)
		}
	}
	return decodeAndCall(ctx, nil, msg, fn)
}

// HandleBatch is [Handle] for several messages at a time, as [Batch] sets. They are acknowledged
// together. After a failure they come again one by one, at no cost in attempts, so that only those
// at fault are dead-lettered.
func HandleBatch[T any](c *Container, dest jms.Destination, fn func(context.Context, []T) error, opts ...Option) *Listener {
	l := c.newListener(dest, fn != nil, opts)
	return c.add(l, func(ctx context.Context, d Delivery) error {
		values := make([]T, len(d.Messages))
		for i, msg := range d.Messages {
			var err error
			if values[i], err = template.Decode[T](l.converter, msg); err != nil {
				return Permanent(fmt.Errorf("message %s: %w", msg.ID(), err))
			}
		}
		return fn(ctx, values)
	})
}

func (c *Container) newListener(dest jms.Destination, hasHandler bool, opts []Option) *Listener {
	l := &Listener{settings: defaultSettings(), container: c, dest: dest, changed: make(chan struct{})}
	Options(c.defaults...)(&l.settings)
	Options(opts...)(&l.settings)
	if !hasHandler {
		l.refuse(errors.New("the handler is nil"))
	}
	if l.template == nil {
		l.template = template.New(c.conn, template.WithConverter(l.converter))
	}
	if l.template.Connection() != c.conn {
		l.refuse(errors.New("its template is on another connection"))
	}
	l.refuse(l.template.Err())
	if l.converter == nil {
		l.converter = l.template.Converter()
	}
	return l
}

// Permanent marks an error as one that another attempt cannot cure, so that the message is
// dead-lettered at once. Permanent(nil) is nil.
func Permanent(err error) error { return jms.Permanent(err) }
