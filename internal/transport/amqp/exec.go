package amqp

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

// exec carries out the commands of package rabbitmq.
func (t *topology) exec(cmd jms.Command) error {
	switch c := cmd.(type) {
	case *rabbitmq.DeclareExchange:
		arguments, err := t.arguments(c.Arguments)
		if err := errors.Join(err, required("exchange name", c.Name), checkKind(c.Kind)); err != nil {
			return err
		}
		return t.declareExchange(c.Name, string(c.Kind), arguments)
	case *rabbitmq.DeleteExchange:
		if err := required("exchange name", c.Name); err != nil {
			return err
		}
		return t.call(func(ch *channel) error { return ch.ExchangeDelete(c.Name, false, false) })
	case *rabbitmq.DeclareQueue:
		arguments, err := t.queueArguments(c)
		if err := errors.Join(err, required("queue name", c.Name)); err != nil {
			return err
		}
		return t.createQueue(c.Name, arguments)
	case *rabbitmq.InspectQueue:
		if err := required("queue name", c.Name); err != nil {
			return err
		}
		q, err := t.inspect(c.Name)
		c.Ready, c.Consumers = q.Messages, q.Consumers
		return err
	case *rabbitmq.DeleteQueue:
		if err := required("queue name", c.Name); err != nil {
			return err
		}
		return t.deleteQueue(c.Name)
	case *rabbitmq.Bind:
		if err := checkBinding(*c); err != nil {
			return err
		}
		return t.bind(c.Queue, c.Exchange, c.Key, nil)
	case *rabbitmq.Unbind:
		if err := checkBinding(rabbitmq.Bind(*c)); err != nil {
			return err
		}
		return t.unbind(c.Queue, c.Exchange, c.Key, nil)
	default:
		return unsupported("way to " + cmd.Op())
	}
}

// required checks a name. To AMQP, an empty queue name means the queue that was declared last.
func required(what, name string) error {
	if name == "" {
		return fmt.Errorf("the %s is empty", what)
	}
	return checkName(what, name)
}

func checkBinding(b rabbitmq.Bind) error {
	return errors.Join(required("queue name", b.Queue), required("exchange name", b.Exchange), checkName("binding key", b.Key))
}

// checkKind keeps an unknown kind from the broker, which would close the connection.
func checkKind(kind rabbitmq.ExchangeKind) error {
	if !slices.Contains([]rabbitmq.ExchangeKind{rabbitmq.Fanout, rabbitmq.Direct, rabbitmq.Topic}, kind) {
		return fmt.Errorf("the kind of exchange is %q, and must be fanout, direct or topic", kind)
	}
	return nil
}

func (t *topology) queueArguments(c *rabbitmq.DeclareQueue) (amqp091.Table, error) {
	arguments := rabbitmq.Arguments{}
	if c.Quorum {
		arguments[queueType] = "quorum"
	}
	maps.Copy(arguments, c.Arguments)
	switch kind := arguments[queueType]; {
	case c.Quorum && kind != "quorum":
		return nil, fmt.Errorf("a quorum queue cannot have %s %v", queueType, kind)
	case kind == "stream":
		return nil, fmt.Errorf("%w: a stream is not a queue: consuming a message does not remove it", jms.ErrUnsupported)
	}
	return t.arguments(arguments)
}

func (t *topology) arguments(arguments rabbitmq.Arguments) (amqp091.Table, error) {
	table := make(amqp091.Table, len(arguments))
	for name, value := range arguments {
		field, ok := toField(value, 1)
		if !ok || len(name) > maxName {
			return nil, fmt.Errorf("argument %.80q: AMQP cannot carry this %T under this name", name, value)
		}
		table[name] = field
	}
	return table, checkFits("arguments", table, t.client.Config.FrameSize)
}
