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
		colon := strings.LastIndexByte(rest, ':')
		if _, err := strconv.ParseInt(rest[colon+1:], 10, 64); err != nil || colon < 0 {
			return fmt.Errorf("%w: over STOMP, ActiveMQ takes no acknowledgement of message %.100q, whose sender chose its id: consume it with tcp://",
				jms.ErrUnsupported, own.messageID)
		}
		rest = rest[:colon]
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
	verb := "ACK"
	if cmd.Kind != jms.Consumed && !parts[0].browse { // the only way to the dead-letter queue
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

// ackCheck catches the errors of ACK frames that asked for no receipt. The converter sends them at
// once, so they come before the receipt of any later frame.
type ackCheck struct {
	acks []jms.Ack
	err  error
}

func (d *driver) watch(acks []jms.Ack) *ackCheck {
	check := &ackCheck{acks: acks}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.checks[check] = struct{}{}
	return check
}

func (d *driver) unwatch(check *ackCheck) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.checks, check)
	return check.err
}

// blameAck gives an error to the checks that cover the message, and reports whether there were any.
func (d *driver) blameAck(messageID string, err error) (blamed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for check := range d.checks {
		for _, ack := range check.acks {
			for _, t := range ack.Tags {
				if own, ok := t.(*tag); ok && own.messageID == messageID {
					check.err, blamed = err, true
				}
			}
		}
	}
	return blamed
}

// maxReturned bounds the ids that freeCopy remembers.
const maxReturned = 1 << 12

// freeCopy deals with a refused ACK that may be for a second copy of a message on a wildcard. That
// copy would take up the window for good, so the subscription ends and the broker delivers it again.
// If that has not helped once, the cause is another.
func (d *driver) freeCopy(messageID string, cause error) {
	if d.returned[messageID] {
		return
	}
	if len(d.returned) == maxReturned {
		clear(d.returned)
	}
	d.returned[messageID] = true
	var ids []uint64
	d.mu.Lock()
	for _, s := range d.byName {
		if s.queues && !s.browse {
			ids = append(ids, s.id)
		}
	}
	d.mu.Unlock()
	for _, id := range ids {
		d.link.Submit(step(func() { d.cancel(d.forget(id), cause) }), nil)
	}
}
