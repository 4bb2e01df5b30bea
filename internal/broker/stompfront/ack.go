package stompfront

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
)

// delivery is a message that waits for the client's ACK.
type delivery struct {
	subscription *subscription
	message      openwire.MessageID
	ackID        string
	transacted   bool
}

// key is the id that the broker made. Classic looks an ACK up by the id that it showed the client,
// so a message whose sender chose another cannot be acknowledged.
func (d *delivery) key() string {
	id := d.message
	id.TextView = ""
	return id.String()
}

func (d *delivery) forget() {
	s := d.subscription
	if place := s.byMessage[d.key()]; place != nil {
		s.unsettled.Remove(place)
		delete(s.byMessage, d.key())
	}
}

func (d *delivery) ack(kind openwire.AckType, tx openwire.TransactionID) *openwire.MessageAck {
	s := d.subscription
	ack := &openwire.MessageAck{
		AckType: kind, ConsumerID: s.consumer, Destination: s.destination, TransactionID: tx,
		LastMessageID: d.message, MessageCount: 1,
	}
	if kind == openwire.AckIndividual || kind == openwire.AckPoison {
		ack.FirstMessageID = d.message
	}
	return ack
}

// settle spends a delivery's ack id, and reports whether this is the first that is heard of it.
func (c *converter) settle(d *delivery, tx openwire.TransactionID) bool {
	delete(c.byAckID, d.ackID)
	switch {
	case tx.IsZero():
		d.forget()
	case d.transacted:
		return false
	default:
		d.transacted = true
		c.transacted = append(c.transacted, d)
	}
	return true
}

func (c *converter) ack(f *stomp.Frame) error {
	d, tx, err := c.target(f, "ACK")
	if err != nil {
		return err
	}
	if d.subscription.ackMode == ackIndividual {
		c.settle(d, tx)
		c.pass(d.ack(openwire.AckIndividual, tx), f)
		return nil
	}
	ack := d.ack(openwire.AckStandard, tx)
	if ack.MessageCount = 0; !tx.IsZero() {
		ack.AckType = openwire.AckDelivered // the commit consumes them
	}
	var covered *delivery
	for place := d.subscription.unsettled.Front(); covered != d; {
		covered, place = place.Value.(*delivery), place.Next()
		if c.settle(covered, tx) {
			ack.MessageCount++
		}
	}
	c.pass(ack, f)
	return nil
}

func (c *converter) nack(f *stomp.Frame) error {
	if c.reader.Version == stomp.V10 {
		return refuse("NACK received but connection is in v1.0 mode.")
	}
	d, tx, err := c.target(f, "NACK")
	if err != nil {
		return err
	}
	if d.subscription.browser {
		return refuse("Cannot Nack a message on a Queue Browser Subscription.")
	}
	c.settle(d, tx)
	c.pass(d.ack(openwire.AckPoison, tx), f)
	return nil
}

// target finds the delivery and the transaction that an ACK or NACK names.
func (c *converter) target(f *stomp.Frame, verb string) (_ *delivery, tx openwire.TransactionID, err error) {
	messageID, hasMessage := f.Lookup("message-id")
	name, named := f.Lookup("subscription")
	ackID, hasAckID := f.Lookup("id")
	switch version := c.reader.Version; {
	case !hasMessage && version != stomp.V12:
		return nil, tx, refuse("%s received without a message-id to acknowledge!", verb)
	case !named && version == stomp.V11:
		return nil, tx, refuse("%s received without a subscription id for acknowledge!", verb)
	case !hasAckID && version == stomp.V12:
		return nil, tx, refuse("%s received without a ack id for acknowledge!", verb)
	case !hasMessage:
		messageID = "null"
	}
	if tx, err = c.transaction(f); err != nil {
		return nil, tx, err
	}
	var s *subscription
	switch {
	case hasAckID:
		if d := c.byAckID[ackID]; d != nil {
			s, messageID = d.subscription, d.message.String()
		}
	case named:
		s = c.byName[name]
	default:
		s = c.first(func(s *subscription) bool { return s.byMessage[messageID] != nil })
	}
	if s != nil {
		if place := s.byMessage[messageID]; place != nil {
			return place.Value.(*delivery), tx, nil
		}
		_, number, _ := strings.CutLast(messageID, ":")
		if _, err := strconv.ParseInt(number, 10, 64); err != nil {
			return nil, tx, fmt.Errorf("message id %.80q does not end in a colon and a number", messageID)
		}
	}
	return nil, tx, refuse("Unexpected %s received for message-id [%s]", verb, messageID)
}
