package amqp

import (
	"fmt"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
)

// outlet is a channel for sending, with its returns.
type outlet struct {
	channel *channel
	returns returns
}

// open replaces the channel unless it is usable, and has setUp choose the new one's mode.
func (o *outlet) open(client *amqp091.Connection, setUp func(*channel) error) error {
	if o.channel.usable() {
		return nil
	}
	ch, err := openChannel(client)
	if err != nil {
		return err
	}
	o.channel, o.returns = ch, returns{ch.NotifyReturn(make(chan amqp091.Return, 64)), map[mark]error{}}
	return ch.explain(setUp(ch))
}

// mark tells a returned message from the others in flight.
type mark struct {
	id       string
	sequence int64 // set if the sender chose the id, which then need not be unique
}

func markOf(id string, headers amqp091.Table) mark {
	sequence, _ := headers[headerSequence].(int64)
	return mark{id, sequence}
}

// returns gathers the messages that the broker sends back on a channel, because they reached no queue.
type returns struct {
	incoming chan amqp091.Return // nil once the channel has closed
	refusals map[mark]error
}

// note takes the result of a receive from incoming.
func (rs *returns) note(r amqp091.Return, ok bool) {
	if !ok {
		rs.incoming = nil
		return
	}
	text := fmt.Sprintf("no queue is bound to exchange %q for key %q", r.Exchange, r.RoutingKey)
	if r.Exchange == "" {
		text = fmt.Sprintf("there is no queue %q", r.RoutingKey)
	}
	rs.refusals[markOf(r.MessageId, r.Headers)] = &jms.BrokerError{Class: r.ReplyText, Text: text}
}

// collect notes the returns that have come so far.
func (rs *returns) collect() {
	for len(rs.incoming) > 0 {
		rs.note(<-rs.incoming, true)
	}
}

// take returns the refusal for a message, or nil if it has not come back.
func (rs *returns) take(m mark) error {
	err := rs.refusals[m]
	delete(rs.refusals, m)
	return err
}
