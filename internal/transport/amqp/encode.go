package amqp

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

// The headers for what AMQP's own fields cannot hold. Brokers store them, so they are final.
const (
	headerPrefix = "x-jms-"
	// These stand in for a field whose value is too long, or of a form that the field lacks.
	headerID            = headerPrefix + "message-id"
	headerCorrelationID = headerPrefix + "correlation-id"
	headerType          = headerPrefix + "type"
	headerReplyTo       = headerPrefix + "reply-to"
	// headerLowest marks a priority of 0, which otherwise looks like none.
	headerLowest = headerPrefix + "lowest-priority"
	// headerBody is the kind of body, where the content type does not tell it.
	headerBody = headerPrefix + "body"
	// headerProperties holds, as an OpenWire map, the properties that cannot be headers.
	headerProperties = headerPrefix + "properties"
	headerSequence   = headerPrefix + "sequence"
	headerOriginal   = headerPrefix + "original-destination"
	// Times are milliseconds since 1970. The name of the timestamp is RabbitMQ's own.
	headerExpiration = headerPrefix + "expiration"
	headerTimestamp  = "timestamp_in_ms"

	// headerDeliveryCount is a quorum queue's count of earlier deliveries.
	headerDeliveryCount = "x-delivery-count"
	// The broker adds these to a dead letter. The list of deaths has the latest first.
	headerDeaths      = "x-death"
	headerDeathQueue  = "x-first-death-queue"
	headerDeathReason = "x-first-death-reason"
)

var contentTypes = [...]string{
	jms.NoBody:     "application/x-jms-empty",
	jms.TextBody:   "text/plain",
	jms.BytesBody:  "application/octet-stream",
	jms.MapBody:    "application/x-jms-map",
	jms.StreamBody: "application/x-jms-stream",
	jms.ObjectBody: "application/x-java-serialized-object",
}

// maxTTL, in milliseconds, is the longest time to live that RabbitMQ takes: 10 years.
const maxTTL = 315_360_000_000

// codec converts between envelopes and AMQP messages.
type codec struct {
	linkName  string
	frameSize int
	limits    openwire.Limits
}

// publication is a message that is ready to publish.
type publication struct {
	amqp091.Publishing
	// address is where it is published, and target is where it ends up. They differ if it is delayed.
	address
	target target
	delay  int64 // in milliseconds
}

func (out *publication) mark() mark { return markOf(out.MessageId, out.Headers) }

func (c *codec) encode(e *jms.Envelope) (out publication, err error) {
	switch s := e.Schedule; {
	case e.GroupID != "" || e.GroupSequence != 0:
		return out, unsupported("message groups")
	case s != nil && (s.Repeat > 0 || s.Cron != ""):
		return out, unsupported("recurring delivery")
	case e.Destination.IsWildcard():
		return out, unsupported("way to send to a wildcard")
	}
	if out.address, err = addressOf(e.Destination); err != nil {
		return out, err
	}
	out.target.address = out.address
	out.Headers = make(amqp091.Table, len(e.Properties)+1)
	c.putHeaders(&out, e)
	if err := c.putBody(&out, &e.Body); err != nil {
		return out, err
	}
	if err := c.putProperties(&out, e); err != nil {
		return out, err
	}
	if err := putTimes(&out, e); err != nil {
		return out, err
	}
	return out, checkFits("properties and headers", out.Headers, c.frameSize)
}

func (c *codec) putHeaders(out *publication, e *jms.Envelope) {
	short := func(value, header string) string {
		if len(value) > maxName {
			out.Headers[header] = value
			return ""
		}
		return value
	}
	id := e.ID
	if id == "" {
		id = c.linkName + ":" + strconv.FormatInt(e.Sequence, 10)
	}
	if out.MessageId = short(id, headerID); out.MessageId == "" || e.ID != "" {
		out.Headers[headerSequence] = e.Sequence
	}
	out.CorrelationId = short(e.CorrelationID, headerCorrelationID)
	out.Type = short(e.Type, headerType)
	if name := e.ReplyTo.Name(); len(name) <= maxName && replyQueue(name) == e.ReplyTo {
		out.ReplyTo = name
	} else {
		out.Headers[headerReplyTo] = e.ReplyTo.String()
	}
	if !e.OriginalDestination.IsZero() {
		out.Headers[headerOriginal] = e.OriginalDestination.String()
	}
	if out.Priority = e.Priority; e.Priority == 0 {
		out.Headers[headerLowest] = true
	}
	out.DeliveryMode = amqp091.Transient
	if e.Persistent {
		out.DeliveryMode = amqp091.Persistent
	}
}

func (c *codec) putBody(out *publication, body *jms.Body) error {
	switch body.Kind {
	case jms.TextBody:
		out.Body = []byte(body.Text)
	case jms.BytesBody, jms.ObjectBody:
		out.Body = body.Bytes
	default: // no format of AMQP's keeps the types in a map or a stream
		var m openwire.Message
		if err := m.SetBody(body, false, nil, c.limits); err != nil {
			return err
		}
		out.Body = m.Content
	}
	out.ContentType = contentTypes[body.Kind]
	return nil
}

func (c *codec) putProperties(out *publication, e *jms.Envelope) error {
	var packed map[string]any
	for name, value := range e.Properties {
		if text, _ := value.(string); text != "" && len(text) <= maxName {
			switch name {
			case rabbitmq.ContentType:
				out.ContentType, out.Headers[headerBody] = text, e.Body.Kind.String()
				continue
			case rabbitmq.ContentEncoding:
				out.ContentEncoding, out.Headers[headerBody] = text, e.Body.Kind.String()
				continue
			}
		}
		if field, ok := toField(value, 1); ok && len(name) <= maxName && !reserved(name) && len(out.Headers) < maxTableEntries {
			out.Headers[name] = field
			continue
		}
		if packed == nil {
			packed = map[string]any{}
		}
		packed[name] = value
	}
	if packed == nil {
		return nil
	}
	data, err := openwire.AppendMap(nil, packed, c.limits)
	if err != nil {
		return fmt.Errorf("properties: %w", err)
	}
	out.Headers[headerProperties] = data
	return nil
}

// reserved reports whether a header of this name would mean something to the broker or to the link.
func reserved(name string) bool {
	return name == "CC" || name == "BCC" || internal(name) || deathRecord(name)
}

// internal reports whether a header is no property of the message.
func internal(name string) bool {
	return name == headerTimestamp || name == headerDeliveryCount ||
		strings.HasPrefix(name, headerPrefix) || strings.HasPrefix(name, headerDelayPrefix)
}

// deathRecord reports whether a header is one that the broker adds when it dead-letters a message.
func deathRecord(name string) bool {
	return name == headerDeaths || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
}

func putTimes(out *publication, e *jms.Envelope) error {
	if !e.Timestamp.IsZero() {
		out.Timestamp, out.Headers[headerTimestamp] = e.Timestamp, e.Timestamp.UnixMilli()
	}
	var delay int64
	if e.Schedule != nil {
		delay = millis(e.Schedule.Delay)
	}
	if !e.Expiration.IsZero() { // as on ActiveMQ, the time to live starts when the delay ends
		out.Headers[headerExpiration] = e.Expiration.UnixMilli() + delay
	}
	if delay > 0 { // a delay queue would apply the expiration field, so that is left to the consumer
		return out.postpone(delay)
	}
	if !e.Expiration.IsZero() {
		if ttl := millis(time.Until(e.Expiration)); ttl <= maxTTL {
			out.Expiration = strconv.FormatInt(max(ttl, 1), 10)
		}
	}
	return nil
}
