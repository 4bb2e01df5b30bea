package amqp

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"
)

const (
	// queueType is the argument that makes a queue "classic" or "quorum". Without it, the virtual host decides.
	queueType          = "x-queue-type"
	deadLetterExchange = "x-dead-letter-exchange"
)

// createQueue declares a queue that may be a quorum queue, and returns once it would survive the
// broker's being killed.
//
// RabbitMQ has a classic queue, an exchange or a binding on disk before it answers. But for a second,
// it has the name of a new quorum queue's log only in the write cache of a table (names.dets). Killed
// in that second, it comes back with the queue empty and without a leader, until someone deletes it.
func (t *topology) createQueue(name string, arguments amqp091.Table) error {
	if arguments[queueType] == "classic" {
		return t.declareQueue(name, arguments)
	}
	_, absence := t.inspect(name)
	if err := t.declareKeeping(name, arguments); err != nil || absence == nil {
		return err
	}
	return t.saveNames(name)
}

// declareKeeping lifts RabbitMQ 4's default limit on deliveries, unless the arguments provide for it. A
// quorum queue would drop a message that has come back 20 times, even if it was only ever prefetched.
func (t *topology) declareKeeping(name string, arguments amqp091.Table) error {
	const limit = "x-delivery-limit"
	version, _ := t.client.Properties["version"].(string)
	if strings.HasPrefix(version, "3.") || arguments[limit] != nil || arguments[deadLetterExchange] != nil {
		return t.declareQueue(name, arguments)
	}
	unlimited := amqp091.Table{limit: int32(-1)}
	maps.Copy(unlimited, arguments)
	err := t.declareQueue(name, unlimited)
	if refusedAs(err, preconditionFailed) { // it exists without the argument, or is a classic queue
		return t.declareQueue(name, arguments)
	}
	return err
}

// nameSaveTime is how long RabbitMQ takes to save a name by itself, and half as much again.
const nameSaveTime = 1500 * time.Millisecond

// saveNames makes the broker write out that cache, as it does to look up a name that is not in it.
// So this creates another quorum queue, and deletes it. The name starts with the new queue's, for
// which the user has permission. If the broker will not have it, saveNames waits instead.
func (t *topology) saveNames(queue string) error {
	scratch := fmt.Sprintf("%.50s.gojms-%s", queue, rand.Text())
	if t.declareQueue(scratch, amqp091.Table{queueType: "quorum"}) == nil {
		return t.deleteQueue(scratch)
	}
	select {
	case <-time.After(nameSaveTime):
	case <-t.dead:
	}
	return t.call((*channel).sync) // which shows that the broker has lived that long
}
