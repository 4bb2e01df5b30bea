package stomp

import (
	"encoding/binary"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/gojms/gojms/internal/openwire"
	wire "github.com/gojms/gojms/internal/stomp"
	classic "github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/jms"
)

// A body is hidden if the frame does not hold it as its sender gave it. Reading it fails, so that no
// handler or forwarder takes what is left for the message.
var (
	errNoBodyShown = fmt.Errorf("%w: ActiveMQ shows no body over STOMP, so it may be empty, a stream, a map or a Java object: consume it with tcp://", jms.ErrUnsupported)
	errObjectShown = fmt.Errorf("%w: ActiveMQ shows a Java object over STOMP only as XML: consume it with tcp://", jms.ErrUnsupported)
)

// setBody fills the body of d.delivery.
func (d *driver) setBody(f *wire.Frame, t *tag) {
	out, content := &d.delivery, f.Body
	later := func(kind jms.BodyKind, decode func() (jms.Body, error)) {
		out.Body.Kind = kind
		out.DecodeBody = func() (jms.Body, error) {
			body, err := decode()
			if err != nil {
				body = jms.Body{Kind: jms.BytesBody, Bytes: content}
			}
			return body, err
		}
	}
	hide := func(kind jms.BodyKind, why error) {
		t.hidden = true
		later(kind, func() (jms.Body, error) { return jms.Body{}, why })
	}
	_, counted := f.Lookup("content-length")
	switch shown := f.Get("transformation"); {
	case counted && !strings.EqualFold(f.Get("amq-msg-type"), "text"):
		out.Body = jms.Body{Kind: jms.BytesBody, Bytes: content}
	case len(content) == 0 && !wire.MarkedEmpty(f) && (t.subscription.bare || !sentOverSTOMP(f)):
		hide(jms.TextBody, errNoBodyShown)
	case shown == "jms-object-xml":
		hide(jms.ObjectBody, errObjectShown)
	case shown == "jms-advisory-xml" && string(content) == "<null/>":
	case shown == "jms-advisory-xml", shown == "jms-map-xml":
		depth := d.maxDepth()
		later(jms.MapBody, func() (jms.Body, error) { return decodeMap(content, depth, shown == "jms-advisory-xml") })
	case utf8.Valid(content):
		out.Body = jms.Body{Kind: jms.TextBody, Text: string(content)}
	default: // Java's own form, which older brokers pass on
		later(jms.TextBody, func() (jms.Body, error) {
			prefixed := append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)
			return (&openwire.Message{Kind: openwire.TypeTextMessage, Content: prefixed}).Body(openwire.Limits{MaxFrameSize: len(prefixed)})
		})
	}
}

// sentOverSTOMP looks at the stamp too, since the scheduler gives its repeats new ids.
func sentOverSTOMP(f *wire.Frame) bool {
	return strings.Contains(f.Get("message-id"), wire.ProducerPart) || strings.Contains(f.Get(wire.HeaderID), wire.ProducerPart)
}

// restoreEntries lays the entries that a sender kept safe over those of the map in d.delivery.
func (d *driver) restoreEntries(entries string) {
	decode, depth := d.delivery.DecodeBody, d.maxDepth()
	d.delivery.DecodeBody = func() (jms.Body, error) {
		body, err := decode()
		if whole, _ := decodeMap([]byte(entries), depth, false); err == nil {
			maps.Copy(body.Map, whole.Map)
		}
		return body, err
	}
}

func (d *driver) maxDepth() int { return wire.MapDepth(d.options.MaxNesting) }

func decodeMap(document []byte, maxDepth int, advisory bool) (jms.Body, error) {
	body := jms.Body{Kind: jms.MapBody}
	element, err := wire.ParseXML(document, maxDepth)
	switch {
	case err != nil:
	case advisory:
		body.Map = classic.Advisory(element.Advisory())
	default:
		body.Map, err = element.Map()
	}
	return body, err
}
