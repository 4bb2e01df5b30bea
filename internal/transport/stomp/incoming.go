package stomp

import (
	"slices"
	"strconv"
	"time"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// endsBrowse looks at the id too, since a sender can set the header.
func endsBrowse(f *wire.Frame) bool { return f.Get("browser") == "end" && f.Get("message-id") == "0" }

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
	case s.browse && endsBrowse(f):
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
		d.incoming(f, t)
		d.nudges.backlog = s.base >= backlogWindow && time.Since(d.delivery.Timestamp) > backlogAge
		d.events.Deliver(s.id, &d.delivery)
		d.delivery, f.Body = jms.Delivery{}, nil // an idle link holds no body
	}
}

// incoming fills d.delivery.
func (d *driver) incoming(f *wire.Frame, t *tag) {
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
	d.setBody(f, t)
	stamps.Apply(e)
	if e.Body.Kind == jms.NoBody { // its stamp says so
		d.delivery.DecodeBody, t.hidden = nil, false
	}
	if stamps.Entries != "" && e.Body.Kind == jms.MapBody {
		d.restoreEntries(stamps.Entries)
	}
	t.deadLetter = t.hidden && (e.Destination == jms.DefaultDeadLetterQueue() || e.Properties["originalExpiration"] != nil)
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
