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

// maxOrigins bounds how many a link remembers.
const maxOrigins = 256

// origin is what many deliveries have in common.
type origin struct {
	originKey
	destination jms.Destination // sentTo
	idPrefix    string          // without a textView, the part before the sequence number
}

type originKey struct {
	producer wire.ProducerID
	textView string
	// source is where the subscription found them, and sentTo what they name themselves.
	source, sentTo wire.Destination
}

// tagger makes a link's tags.
type tagger struct {
	last    *origin
	origins map[originKey]*origin
	tags    []tag
}

// tagOf returns the tag for the message of md.
func (g *tagger) tagOf(md *wire.MessageDispatch) *tag {
	m := md.Message
	id := &m.MessageID
	if key := (originKey{id.ProducerID, id.TextView, cmp.Or(md.Destination, m.Destination), m.Destination}); g.last == nil || g.last.originKey != key {
		g.last = g.origin(key)
	}
	if len(g.tags) == cap(g.tags) {
		g.tags = make([]tag, 0, tagsAtOnce)
	}
	g.tags = append(g.tags, tag{g.last, id.ProducerSequenceID, id.BrokerSequenceID})
	return &g.tags[len(g.tags)-1]
}

func (g *tagger) origin(key originKey) *origin {
	if o := g.origins[key]; o != nil {
		return o
	}
	o := &origin{originKey: key, destination: key.sentTo.JMS()}
	if key.textView != "" { // that is one message's alone
		return o
	}
	o.idPrefix = strings.TrimSuffix(wire.MessageID{ProducerID: key.producer}.String(), "0")
	if g.origins == nil || len(g.origins) == maxOrigins {
		g.origins = map[originKey]*origin{}
	}
	g.origins[key] = o
	return o
}

func (t *tag) id() wire.MessageID {
	return wire.MessageID{TextView: t.textView, ProducerID: t.producer, ProducerSequenceID: t.sequence, BrokerSequenceID: t.brokerSequence}
}

// messageID returns the JMSMessageID, as [jms.Delivery.NumberedID] describes.
func (t *tag) messageID() (id string, numbered bool) {
	if t.textView != "" {
		return t.id().String(), false
	}
	return t.idPrefix, true
}
