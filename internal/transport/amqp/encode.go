package amqp

import (
	"fmt"
	"strconv"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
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

// setHeader makes the table when it is first needed. Even one header costs the broker a twentieth
// of its rate, so an ordinary message has none.
func (out *publication) setHeader(name string, value any) {
	if out.Headers == nil {
		out.Headers = amqp091.Table{}
	}
	out.Headers[name] = value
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
	c.putHeaders(&out, e)
	if err := c.putBody(&out, &e.Body); err != nil {
		return out, err
	}
	if err := c.putProperties(&out, e); err != nil {
		return out, err
	}
	if err := putDeadlines(&out, e); err != nil {
		return out, err
	}
	return out, checkFits("properties and headers", out.Headers, c.frameSize)
}

func (c *codec) putHeaders(out *publication, e *jms.Envelope) {
	short := func(value, header string) string {
		if len(value) > maxName {
			out.setHeader(header, value)
			return ""
		}
		return value
	}
	id := e.ID
	if id == "" {
		id = c.newID(e)
	}
	out.MessageId, out.Timestamp = short(id, headerID), e.Timestamp
	if out.MessageId == "" || e.ID != "" {
		out.setHeader(headerSequence, e.Sequence)
		if !e.Timestamp.IsZero() {
			out.setHeader(headerTimestamp, e.Timestamp.UnixMilli())
		}
	}
	out.CorrelationId = short(e.CorrelationID, headerCorrelationID)
	out.Type = short(e.Type, headerType)
	if name := e.ReplyTo.Name(); len(name) <= maxName && replyQueue(name) == e.ReplyTo {
		out.ReplyTo = name
	} else {
		out.setHeader(headerReplyTo, e.ReplyTo.String())
	}
	if !e.OriginalDestination.IsZero() {
		out.setHeader(headerOriginal, e.OriginalDestination.String())
	}
	if out.Priority = e.Priority; e.Priority == 0 {
		out.setHeader(headerLowest, true)
	}
	out.DeliveryMode = amqp091.Transient
	if e.Persistent {
		out.DeliveryMode = amqp091.Persistent
	}
}

// newID returns the id of a message whose sender chose none. It ends with the timestamp in
// milliseconds, since AMQP's own field has whole seconds.
func (c *codec) newID(e *jms.Envelope) string {
	id := append(make([]byte, 0, maxName), c.linkName...)
	id = strconv.AppendInt(append(id, ':'), e.Sequence, 10)
	if !e.Timestamp.IsZero() {
		id = strconv.AppendInt(append(id, ':'), e.Timestamp.UnixMilli(), 10)
	}
	return string(id)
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
	if body.Kind != jms.BytesBody || !impliesBytes(out.MessageId, out.Timestamp) {
		out.ContentType = contentTypes[body.Kind]
	}
	return nil
}

// impliesBytes reports whether a message with no content type is one of bytes, since its id and timestamp
// show that gojms sent it. To name the type would cost the broker a twentieth of its rate.
func impliesBytes(id string, timestamp time.Time) bool {
	_, own := timeInID(id, timestamp)
	return own
}

func (c *codec) putProperties(out *publication, e *jms.Envelope) error {
	var packed map[string]any
	for name, value := range e.Properties {
		if text, _ := value.(string); text != "" && len(text) <= maxName {
			switch name {
			case rabbitmq.ContentType:
				out.ContentType = text
				out.setHeader(headerBody, e.Body.Kind.String())
				continue
			case rabbitmq.ContentEncoding:
				out.ContentEncoding = text
				out.setHeader(headerBody, e.Body.Kind.String())
				continue
			}
		}
		if field, ok := toField(value, 1); ok && len(name) <= maxName && !reserved(name) && len(out.Headers) < maxTableEntries {
			out.setHeader(name, field)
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
	out.setHeader(headerProperties, data)
	return nil
}

func putDeadlines(out *publication, e *jms.Envelope) error {
	var delay int64
	if e.Schedule != nil {
		delay = millis(e.Schedule.Delay)
	}
	if !e.Expiration.IsZero() { // as on ActiveMQ, the time to live starts when the delay ends
		out.setHeader(headerExpiration, e.Expiration.UnixMilli()+delay)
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
