package openwire

import (
	"cmp"
	"strings"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// tag is a [jms.Tag].
type tag struct {
	*origin
	sequence, brokerSequence int64
}

// tagsAtOnce is how many tags share an allocation.
const tagsAtOnce = 21

// origin is what a run of deliveries has in common.
type origin struct {
	producer wire.ProducerID
	textView string
	// source is where the subscription found them, and sentTo what they name themselves.
	source, sentTo wire.Destination

	destination jms.Destination // sentTo
	idPrefix    string          // without a textView, the part before the sequence number
}

// tagOf returns the tag for the message of md.
func (d *driver) tagOf(md *wire.MessageDispatch) *tag {
	m, o := md.Message, d.origin
	id, source := &m.MessageID, cmp.Or(md.Destination, m.Destination)
	if o == nil || o.producer != id.ProducerID || o.textView != id.TextView || o.source != source || o.sentTo != m.Destination {
		o = &origin{producer: id.ProducerID, textView: id.TextView, source: source, sentTo: m.Destination, destination: m.Destination.JMS()}
		o.idPrefix = strings.TrimSuffix(wire.MessageID{ProducerID: o.producer}.String(), "0")
		d.origin = o
	}
	if len(d.tags) == cap(d.tags) {
		d.tags = make([]tag, 0, tagsAtOnce)
	}
	d.tags = append(d.tags, tag{o, id.ProducerSequenceID, id.BrokerSequenceID})
	return &d.tags[len(d.tags)-1]
}

func (t *tag) id() wire.MessageID {
	return wire.MessageID{TextView: t.textView, ProducerID: t.producer, ProducerSequenceID: t.sequence, BrokerSequenceID: t.brokerSequence}
}

// name sets the id of the tag's message.
func (t *tag) name(d *jms.Delivery) {
	if d.ID, d.NumberedID = t.idPrefix, t.textView == ""; !d.NumberedID {
		d.ID = t.id().String()
	}
}
