package jms

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DefaultDeadLetterQueue returns ActiveMQ.DLQ, where dead letters go unless the consumer or the broker
// is set otherwise. The name is the same on RabbitMQ.
func DefaultDeadLetterQueue() Destination { return Queue("ActiveMQ.DLQ") }

// The properties that ActiveMQ gives a dead letter.
const (
	propFailureCause       = "dlqDeliveryFailureCause"
	propOriginalExpiration = "originalExpiration"
)

// DeadLetter says how a message came to be on a dead-letter queue.
type DeadLetter struct {
	// Source is the queue or topic on which it failed.
	Source Destination
	// Cause is the text of the last failure.
	Cause string
	// Attempts is how often it was tried, or 0 if the broker or another client gave it up.
	Attempts int
}

var verdictPattern = regexp.MustCompile(`^(?:java\.lang\.Throwable: )?after (\d+) attempts?: `)

func verdict(attempts int, cause error) string {
	noun := "attempts"
	if attempts == 1 {
		noun = "attempt"
	}
	return strings.ToValidUTF8(fmt.Sprintf("after %d %s: %.2000v", attempts, noun, cause), "\uFFFD")
}

// DeadLetter returns what a dead letter records of its failure. It reports false for any other message.
func (m *Message) DeadLetter() (DeadLetter, bool) {
	value, _ := m.Property(propFailureCause)
	cause, ok := value.(string)
	if !ok {
		return DeadLetter{}, false
	}
	letter := DeadLetter{Source: m.env.OriginalDestination, Cause: cause}
	if match := verdictPattern.FindStringSubmatch(cause); match != nil {
		letter.Attempts, _ = strconv.Atoi(match[1])
		letter.Cause = cause[len(match[0]):]
	}
	return letter, true
}

// deadLetter disposes of a message whose setback has a verdict.
func (k *Consumer) deadLetter(d *delivery) {
	b := d.setback
	d.set(settling)
	switch {
	case b.copying:
	case b.copied:
		k.bury(d, Consumed)
	case k.brokerKeeps(d):
		k.bury(d, Poison)
	case d.env.Destination == k.deadLetterQueue(): // it will come straight back, and must not be taken for this one
		k.conn.setbacks.forget(b)
		k.copyLater(d)
	default:
		k.copy(d)
	}
}

func (k *Consumer) deadLetterQueue() Destination {
	return cmp.Or(k.cfg.DeadLetter, DefaultDeadLetterQueue())
}

// brokerKeeps reports whether a poison acknowledgement is sure to make a dead letter. ActiveMQ
// discards a message that is not persistent or not a queue's, and one whose id it has dead-lettered
// before, as it may have if the message is a copy.
func (k *Consumer) brokerKeeps(d *delivery) bool {
	e := &d.env
	return d.tag != nil && k.subscription.link.info.Capabilities.PoisonAck && k.cfg.DeadLetter.IsZero() &&
		k.dest.kind == KindQueue && e.Persistent && e.OriginalDestination.IsZero() && !e.Destination.IsComposite() &&
		e.Destination != DefaultDeadLetterQueue()
}

// bury sends the acknowledgement that completes a dead letter, and waits for the broker's answer.
func (k *Consumer) bury(d *delivery, kind AckKind) {
	done := func(err error) {
		switch {
		case err == nil:
			k.totals.DeadLettered++
			k.conn.setbacks.forget(d.setback)
			d.set(settled)
		case d.state != settling:
		case kind == Poison:
			k.copy(d)
		default:
			k.resubscribe(err)
		}
	}
	if d.tag == nil {
		done(nil)
		return
	}
	s := &k.subscription
	s.link.submit(&Ack{Subscription: s.id, Kind: kind, Tags: []Tag{d.tag}, Cause: d.setback.verdict}, done)
	if k.volatile() { // it would be an orphan, waiting for an answer that a lost link never gives
		d.set(settled)
	}
}

// copy sends the dead letter itself, and acknowledges the original only once the broker has it.
func (k *Consumer) copy(d *delivery) {
	c, b := k.conn, d.setback
	b.copying = true
	o := d.deadCopy(k.deadLetterQueue())
	j := &job{sends: []*outgoing{o}, dest: o.Destination, size: o.size, queued: time.Now(), patient: true}
	j.then = func(err error) {
		b.copying, b.copied = false, err == nil
		switch d := b.holder; {
		case d == nil:
		case err == nil:
			d.consumer.bury(d, Consumed)
		default:
			d.consumer.report(fmt.Errorf("dead-letter %s: %w", &d.Message, err))
			d.consumer.copyLater(d)
		}
	}
	c.sends.enqueue(c.sends.lane(j), j)
}

func (k *Consumer) copyLater(d *delivery) {
	d.set(stuck)
	d.park()
	d.later(retryEvery, func() {
		d.set(settling)
		k.copy(d)
	})
}

func (d *delivery) deadCopy(to Destination) *outgoing {
	e, _ := d.Envelope() // a body that cannot be decoded goes as it came
	properties := map[string]any{}
	maps.Copy(properties, e.Properties)
	properties[propFailureCause] = d.setback.verdict
	if !e.Expiration.IsZero() {
		properties[propOriginalExpiration] = e.Expiration.UnixMilli()
	}
	if e.Destination != to {
		e.OriginalDestination = e.Destination
	}
	e.Destination, e.Properties, e.Persistent, e.Expiration = to, properties, true, time.Time{}
	e.Sequence, e.Redeliveries, e.UserID, e.GroupFirst = 0, 0, "", false
	return &outgoing{Send: Send{e}, size: d.size + len(d.setback.verdict)}
}
