package amqp

import (
	"fmt"

	amqp091 "github.com/rabbitmq/amqp091-go"
)

// channel is an AMQP channel that remembers why the broker closed it.
type channel struct {
	*amqp091.Channel
	closes chan *amqp091.Error
	cause  *amqp091.Error
}

func openChannel(client *amqp091.Connection) (*channel, error) {
	ch, err := client.Channel()
	if err != nil {
		return nil, fmt.Errorf("open a channel: %w", err)
	}
	return &channel{Channel: ch, closes: ch.NotifyClose(make(chan *amqp091.Error, 1))}, nil
}

func (c *channel) usable() bool { return c != nil && !c.IsClosed() }

// explain replaces the error of a call on a closed channel with the broker's reason for closing it.
func (c *channel) explain(err error) error {
	if err == nil || !c.IsClosed() {
		return err
	}
	if c.cause == nil {
		c.cause = <-c.closes
	}
	if c.cause == nil || !c.cause.Server {
		return err
	}
	return refusal(c.cause)
}

// sync returns once the broker has acted on all that was written to the channel. The call that it
// makes for that concerns only consumers yet to start, and each of those sets its own prefetch.
func (c *channel) sync() error { return c.explain(c.Qos(1, 0, false)) }
