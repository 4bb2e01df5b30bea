package amqp

import (
	"errors"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
)

// tempLease is how long a temporary queue outlives a link that ends without a goodbye. An exclusive
// queue would go at once, but the link's siblings could not consume from it.
const tempLease = 5 * time.Minute

// createTemp has nothing to do for a topic, which is only a routing key.
func (t *topology) createTemp(d jms.Destination) error {
	if _, err := addressOf(d); err != nil || d.IsTopic() {
		return err
	}
	err := t.leaseTemp(d.Name())
	if err == nil {
		t.temps[d.Name()] = struct{}{}
	}
	return err
}

func (t *topology) leaseTemp(name string) error {
	return t.declareQueue(name, amqp091.Table{queueType: "classic", "x-expires": tempLease.Milliseconds()})
}

func (t *topology) renewTemps() (err error) {
	for name := range t.temps {
		err = errors.Join(err, t.leaseTemp(name))
	}
	return err
}

func (t *topology) deleteTemp(d jms.Destination) error {
	if _, ok := t.temps[d.Name()]; !ok {
		return nil
	}
	delete(t.temps, d.Name())
	return t.deleteQueue(d.Name())
}

func (t *topology) deleteTemps() {
	for name := range t.temps {
		_ = t.deleteQueue(name) // its lease runs out otherwise
	}
}
