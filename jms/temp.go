package jms

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// TempQueue creates a queue that lasts until the connection closes or [Connection.DeleteTemp] is
// called. Anyone may send to it, and only this connection may consume from it. After a reconnect it
// is there again, but the messages that it held are gone.
func (c *Connection) TempQueue(ctx context.Context) (Destination, error) {
	return c.createTemp(ctx, KindTempQueue)
}

// TempTopic creates a topic on the terms of [Connection.TempQueue].
func (c *Connection) TempTopic(ctx context.Context) (Destination, error) {
	return c.createTemp(ctx, KindTempTopic)
}

func (c *Connection) createTemp(ctx context.Context, kind DestinationKind) (Destination, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		l, err := c.await(ctx, c.main)
		if err != nil {
			return Destination{}, fmt.Errorf("create a %s: %w", kind, err)
		}
		temp := Destination{kind: kind, text: c.main.name + ":" + strconv.FormatInt(c.lastID.Add(1), 10)}
		err = l.call(ctx, &CreateTemp{Destination: temp})
		switch {
		case l.ended(): // and took the destination with it
		case err == nil:
			c.temps[temp] = struct{}{}
			return temp, nil
		default:
			l.submit(&DeleteTemp{Destination: temp}, func(error) {}) // in case the answer is only late
			return Destination{}, err
		}
	}
}

// DeleteTemp deletes a temporary destination of this connection, which must have no consumer.
func (c *Connection) DeleteTemp(ctx context.Context, temp Destination) error {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	temp = temp.bare()
	if _, ok := c.temps[temp]; !ok {
		return fmt.Errorf("delete %s: %w", temp, errForeignTemp)
	}
	for _, ch := range c.channels {
		for k := range ch.consumers {
			if k.dest == temp {
				return fmt.Errorf("delete %s: it still has a consumer", temp)
			}
		}
	}
	delete(c.temps, temp)
	if l := c.main.link; l != nil {
		if err := l.call(ctx, &DeleteTemp{Destination: temp}); !l.ended() {
			return err
		}
	}
	return nil
}

var errForeignTemp = errors.New("it is not a temporary destination of this connection")

// Unsubscribe deletes the durable subscription of that name, with the messages that wait for it.
// It must have no consumer.
func (c *Connection) Unsubscribe(ctx context.Context, name string) error {
	if c.cfg.ClientID == "" {
		return fmt.Errorf("unsubscribe %q: %w", name, errNoClientID)
	}
	return c.Exec(ctx, &DeleteDurable{Name: name})
}

var errNoClientID = errors.New("a durable subscription needs a client id to be found by: use gojms.WithClientID, or jms.clientID in the URL")
