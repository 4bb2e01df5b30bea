// Package amqp is the transport for RabbitMQ, over AMQP 0-9-1.
//
// RabbitMQ answers most faults by closing the channel, so a link keeps apart what must not fail
// together: each subscription has a channel, and there is one each for single sends, for
// transactions and for declarations. One goroutine, the worker, makes all the library's calls that
// wait, in the order of submission.
package amqp

import (
	"cmp"
	"context"

	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// Options say how to reach one RabbitMQ node. Without a User, the login is RabbitMQ's own default.
// The heartbeat that is offered is half of MaxInactivity, in whole seconds.
type Options struct {
	socket.Options
	// VirtualHost is "/" by default.
	VirtualHost string
}

// New returns a transport that dials one RabbitMQ node.
func New(o Options) jms.Transport {
	o.VirtualHost = cmp.Or(o.VirtualHost, "/")
	if o.User == "" {
		o.User, o.Password = "guest", cmp.Or(o.Password, "guest")
	}
	return transport{Options: o}
}

// Capabilities returns what RabbitMQ can do, apart from the size limit, which is an option.
func Capabilities() jms.Capabilities {
	return jms.Capabilities{
		System: "rabbitmq", Protocol: "amqp",
		ConsumerPriority: true, Pull: true, Delay: true,
		TypedProperties: true, MapBodies: true, StreamBodies: true, ObjectBodies: true,
	}
}

type transport struct {
	Options
	// clientID is that of the link whose siblings this transport dials.
	clientID string
}

func (t transport) Dial(ctx context.Context, hello jms.Hello) (jms.Link, error) {
	t.clientID = cmp.Or(hello.ClientID, t.clientID)
	var w *wire
	c, err := socket.Dial(ctx, t.Options.Options, socket.AMQP, func(c *socket.Conn) (err error) {
		if w, err = t.login(c, hello.Name); err != nil || hello.ClientID == "" {
			return err
		}
		return claimClientID(w.client, hello.ClientID)
	})
	if err != nil {
		return nil, err
	}
	info := jms.LinkInfo{Address: c.Options.Address, Capabilities: Capabilities(), Sibling: t}
	info.Capabilities.MaxMessageSize = c.Options.MaxFrameSize
	return startLink(w, info, hello, t.clientID), nil
}
