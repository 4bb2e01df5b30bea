package stomp

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gojms/gojms/internal/openwire"
	wire "github.com/gojms/gojms/internal/stomp"
	classic "github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/jms"
)

func (d *driver) dispatch(f *wire.Frame) {
	name := f.Get("subscription")
	if name == echoName {
		d.staged(string(f.Body))
		return
	}
	t := &tag{messageID: f.Get("message-id")}
	if d.version == wire.V12 {
		t.ackID = f.Get("ack")
	}
	var end, drained, hungry bool
	d.mu.Lock()
	s := d.byName[name]
	switch {
	case s == nil:
	case s.browse && t.messageID == "0" && f.Get("browser") == "end": // a sender can set the header, but not the id
		end, s.drained = true, true
		drained = !slices.ContainsFunc(d.subscriptions[s.id], func(part *subscription) bool { return !part.drained })
	default:
		t.subscription, s.unsettled[t] = s, struct{}{}
		hungry = !s.hungry && s.starved()
		s.hungry = s.hungry || hungry
	}
	d.mu.Unlock()
	if hungry {
		d.link.Submit(step(func() { d.feed(s) }), nil)
	}
	switch {
	case s == nil: // it was on its way when the consumer closed, and the broker has it back
	case drained:
		d.events.Drained(s.id)
	case !end:
		d.delivery.Tag, d.delivery.Size, d.delivery.More = t, f.Size, true
		d.incoming(f)
		d.events.Deliver(s.id, &d.delivery)
		d.delivery, f.Body = jms.Delivery{}, nil // an idle link holds no body
	}
}

// incoming fills d.delivery.
func (d *driver) incoming(f *wire.Frame) {
	e := &d.delivery.Envelope
	e.Priority = jms.DefaultPriority
	var stamps wire.Stamps
	for _, h := range f.Headers {
		if setField(e, h.Name, h.Value) || stamps.Take(h.Name, h.Value) || h.Name == "ack" && d.version == wire.V12 {
			continue
		}
		if e.Properties == nil {
			e.Properties = map[string]any{}
		}
		e.Properties[h.Name] = h.Value
	}
	d.setBody(f)
	stamps.Apply(e)
	if decode, entries, depth := d.delivery.DecodeBody, stamps.Entries, d.maxDepth(); entries != "" && e.Body.Kind == jms.MapBody {
		d.delivery.DecodeBody = func() (jms.Body, error) {
			body, err := decode()
			if whole, _ := decodeMap([]byte(entries), depth, false); err == nil {
				maps.Copy(body.Map, whole.Map)
			}
			return body, err
		}
	}
}

// earliestTime is in 1973. A header with a smaller number of milliseconds is some property's.
const earliestTime = 1e11

// setField reports false for a header that is a property. The broker lets the property of a sender
// on another protocol replace the header of its name, so one that makes no sense stays a property.
func setField(e *jms.Envelope, name, value string) bool {
	setTime := func(t *time.Time) bool {
		millis, err := strconv.ParseInt(value, 10, 64)
		if err == nil && millis >= earliestTime {
			*t = time.UnixMilli(millis)
		}
		return value == "0" || !t.IsZero()
	}
	setDestination := func(dest *jms.Destination) bool {
		*dest = temps.chosen(wire.ParseDestination(value))
		return !dest.IsZero()
	}
	switch name {
	case "subscription", "content-length", "amq-msg-type", "transformation":
	case "message-id":
		e.ID = value
	case "destination":
		return setDestination(&e.Destination)
	case "reply-to":
		return setDestination(&e.ReplyTo)
	case wire.HeaderOriginal:
		return setDestination(&e.OriginalDestination)
	case "timestamp":
		return setTime(&e.Timestamp)
	case "expires":
		return setTime(&e.Expiration)
	case "priority":
		if len(value) != 1 || value[0] < '0' || value[0] > '9' {
			return false
		}
		e.Priority = value[0] - '0'
	case "persistent":
		e.Persistent = value == "true"
		return e.Persistent
	case "redelivered":
		if value != "true" {
			return false
		}
		e.Redeliveries = 1
	case "correlation-id":
		e.CorrelationID = value
	case "type":
		e.Type = value
	case "JMSXUserID":
		e.UserID = value
	default:
		return false
	}
	return true
}

func (d *driver) setBody(f *wire.Frame) {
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
	_, counted := f.Lookup("content-length")
	switch transformation := f.Get("transformation"); {
	case counted && !strings.EqualFold(f.Get("amq-msg-type"), "text"):
		out.Body = jms.Body{Kind: jms.BytesBody, Bytes: content}
	case transformation == "jms-advisory-xml" && string(content) == "<null/>":
	case transformation == "jms-advisory-xml", transformation == "jms-map-xml":
		depth := d.maxDepth()
		later(jms.MapBody, func() (jms.Body, error) { return decodeMap(content, depth, transformation == "jms-advisory-xml") })
	case utf8.Valid(content):
		out.Body = jms.Body{Kind: jms.TextBody, Text: string(content)}
	default: // Java's own form, which older brokers pass on
		later(jms.TextBody, func() (jms.Body, error) {
			prefixed := append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)
			return (&openwire.Message{Kind: openwire.TypeTextMessage, Content: prefixed}).Body(openwire.Limits{MaxFrameSize: len(prefixed)})
		})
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
