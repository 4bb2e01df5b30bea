package stomp

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// tag is a [jms.Tag].
type tag struct {
	subscription *subscription
	messageID    string // as the broker shows it
	ackID        string // under 1.2
	lentIn       int64  // the round in which it last earned credit; it belongs to the writer
	// hidden says that the frame lacked the message's body, and deadLetter that such a message is one.
	hidden, deadLetter bool
}

var (
	errConsumerClosed = fmt.Errorf("the consumer has closed: %w", jms.ErrStale)
	errForeignTag     = errors.New("the message was not delivered by a STOMP link")
)

// checkTag says why a message cannot be acknowledged. Classic looks it up by parsing the id that it
// showed. That fails for an id that another client chose over OpenWire or AMQP, and unless the id ends in
// three numbers, the broker closes the socket over it.
func checkTag(t jms.Tag) error {
	own, ok := t.(*tag)
	if !ok {
		return errForeignTag
	}
	rest := own.messageID
	if own.ackID != "" && !strings.HasPrefix(rest, "ID:") { // a property has replaced the header
		return nil
	}
	for range 3 {
		var number string
		rest, number, _ = strings.CutLast(rest, ":")
		if _, err := strconv.ParseInt(number, 10, 64); err != nil {
			return fmt.Errorf("%w: over STOMP, ActiveMQ takes no acknowledgement of message %.100q, whose sender chose its id: consume it with tcp://",
				jms.ErrUnsupported, own.messageID)
		}
	}
	return nil
}

func (d *driver) ackFrame(verb string, t *tag, tx string, done func(error)) {
	if d.version == wire.V12 && t.lentIn == d.round { // its ack id is spent
		d.reclaim()
	}
	d.out.Command(verb)
	if d.version == wire.V12 {
		d.out.Header("id", t.ackID)
	} else {
		d.out.Header("subscription", t.subscription.name)
	}
	if d.version != wire.V12 || tx != "" || t.subscription.queues { // under 1.2 it only makes an error name the message
		d.out.Header("message-id", t.messageID)
	}
	d.out.Optional("transaction", tx)
	d.finish(done)
}

// acknowledge asks for one receipt at most, since the broker syncs its journal for each.
func (d *driver) acknowledge(cmd *jms.Ack, done func(error)) {
	parts := d.parts(cmd.Subscription)
	if parts == nil { // the broker would ignore it, and say that all is well
		d.refuse(errConsumerClosed)
		return
	}
	// The dead letter that was made of a hidden body lacks it, so the broker must keep the original.
	first, _ := cmd.Tags[0].(*tag)
	keep := cmd.Cause != "" && first != nil && first.hidden
	if keep && first.deadLetter { // a NACK would discard it
		d.events.Fault(fmt.Errorf("dead letter %.100q stays where it is: %w", first.messageID, errNoBodyShown))
		d.barrier(done)
		return
	}
	verb := "ACK"
	if (keep || cmd.Kind != jms.Consumed) && !parts[0].browse { // the only way to the broker's dead-letter queue
		verb = "NACK"
	}
	var (
		last    *tag
		skipped error
	)
	acks := []jms.Ack{*cmd}
	answered := done
	if done != nil {
		check := d.watch(acks)
		answered = func(err error) { done(cmp.Or(d.unwatch(check), err, skipped)) }
	}
	for _, t := range cmd.Tags {
		if err := checkTag(t); err != nil {
			skipped = notSent(err)
			continue
		}
		if last != nil {
			d.ackFrame(verb, last, "", nil)
		}
		last = t.(*tag)
	}
	if last != nil {
		d.ackFrame(verb, last, "", answered)
	} else {
		d.barrier(answered)
	}
	if done == nil {
		d.complete(nil, skipped)
	}
	d.retire(cmd, false)
	d.settled(acks)
}
