package amqp

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

// decode fills in from a message that came to a consumer of from. Any AMQP client may have sent it,
// so a header of the wrong type counts as absent.
func (c *codec) decode(d *amqp091.Delivery, from jms.Destination, in *jms.Delivery) {
	h := headers(d.Headers)
	*in = jms.Delivery{
		Tag: d.DeliveryTag, Size: len(d.Body) + fieldSize(d.Headers),
		ID:            cmp.Or(d.MessageId, h.text(headerID)),
		CorrelationID: cmp.Or(d.CorrelationId, h.text(headerCorrelationID)),
		Type:          cmp.Or(d.Type, h.text(headerType)),
		ReplyTo:       cmp.Or(replyQueue(d.ReplyTo), h.destination(headerReplyTo)),
		UserID:        d.UserId,
		Persistent:    d.DeliveryMode == amqp091.Persistent,
		Priority:      min(d.Priority, 9),
		Redeliveries:  int(max(h.number(headerDeliveryCount), 0)),
		Timestamp:     timestamp(d),
		Expiration:    h.time(headerExpiration),
	}
	if d.Priority == 0 && h[headerLowest] == nil {
		in.Priority = jms.DefaultPriority
	}
	if d.Redelivered {
		in.Redeliveries = max(in.Redeliveries, 1)
	}
	death := h.lastDeath()
	if h[headerDelayTarget] != nil { // the delay queues have left records of their own
		maps.DeleteFunc(h, func(name string, _ any) bool { return deathRecord(name) })
		if death != nil {
			h[headerDeathQueue], h[headerDeathReason] = death["queue"], death["reason"]
		}
	}
	if death != nil { // the broker has removed the time to live, or else the dead letter would expire too
		in.Expiration = time.Time{}
	}
	in.Destination, in.OriginalDestination = arrival(d, from), cmp.Or(h.destination(headerOriginal), origin(d, from))
	c.takeBody(d, in)
	c.takeProperties(d, in)
}

// timestamp takes the milliseconds from the header, or from an id that ends with a time in the right second.
func timestamp(d *amqp091.Delivery) time.Time {
	if t := headers(d.Headers).time(headerTimestamp); !t.IsZero() {
		return t
	}
	if t, own := timeInID(d.MessageId, d.Timestamp); own {
		return t
	}
	return d.Timestamp
}

// timeInID returns the time at the end of an id, and whether [codec.newID] has made that id for a message
// with that timestamp.
func timeInID(id string, timestamp time.Time) (_ time.Time, own bool) {
	rest, millis, _ := strings.CutLast(id, ":")
	name, sequence, _ := strings.CutLast(rest, ":")
	if !strings.HasPrefix(name, "ID:") || strings.Trim(sequence, "0123456789") != "" {
		return time.Time{}, false
	}
	ms, err := strconv.ParseInt(millis, 10, 64)
	t := time.UnixMilli(ms)
	return t, err == nil && !timestamp.IsZero() && t.Unix() == timestamp.Unix()
}

// arrival returns the destination on which a message was received, with any wildcard filled in.
func arrival(d *amqp091.Delivery, from jms.Destination) jms.Destination {
	if r, ok := rabbitmq.RouteOf(from); ok && r.Key != d.RoutingKey {
		return rabbitmq.Exchange(r.Exchange, d.RoutingKey)
	}
	if from.Kind() == jms.KindTopic {
		return jms.Topic(d.RoutingKey)
	}
	return from
}

// origin returns where a queue's message was sent, if that was not the queue.
func origin(d *amqp091.Delivery, from jms.Destination) jms.Destination {
	h, exchange := headers(d.Headers), d.Exchange
	if strings.HasPrefix(exchange, delayPrefix) {
		var ok bool
		if exchange, ok = strings.CutPrefix(h.text(headerDelayTarget), dueToExchange); !ok {
			exchange = ""
		}
	}
	switch queue := h.text(headerDeathQueue); {
	case queue != "":
		return jms.Queue(queue)
	case from == jms.Queue(undelivered) && exchange == "":
		return jms.Queue(d.RoutingKey)
	case !from.IsQueue(), exchange == "":
		return jms.Destination{}
	case exchange == topicExchange:
		return jms.Topic(d.RoutingKey)
	default:
		return rabbitmq.Exchange(exchange, d.RoutingKey)
	}
}

func (c *codec) takeBody(d *amqp091.Delivery, in *jms.Delivery) {
	data, kind := d.Body, bodyKind(d)
	in.Body.Kind = kind
	switch kind {
	case jms.NoBody:
	case jms.TextBody:
		in.Body.Text = string(data)
	case jms.BytesBody, jms.ObjectBody:
		in.Body.Bytes = data
	default:
		in.DecodeBody = func() (jms.Body, error) {
			m := openwire.Message{Kind: openwire.TypeMapMessage, Content: data}
			if kind == jms.StreamBody {
				m.Kind = openwire.TypeStreamMessage
			}
			body, err := m.Body(c.limits)
			if err != nil {
				body = jms.Body{Kind: jms.BytesBody, Bytes: data}
			}
			return body, err
		}
	}
}

// bodyKind takes a body for text if it can be, unless the sender has said that it is something else.
func bodyKind(d *amqp091.Delivery) jms.BodyKind {
	kind := jms.BytesBody
	if i := slices.Index(contentTypes[:], d.ContentType); i >= 0 {
		kind = jms.BodyKind(i)
	} else if textual(d) {
		kind = jms.TextBody
	}
	if name := headers(d.Headers).text(headerBody); name != "" {
		for k := range jms.BodyKind(len(contentTypes)) {
			if k.String() == name {
				kind = k
			}
		}
	}
	if kind == jms.TextBody && !utf8.Valid(d.Body) || kind == jms.NoBody && len(d.Body) > 0 {
		return jms.BytesBody
	}
	return kind
}

func textual(d *amqp091.Delivery) bool {
	if d.ContentType == "" {
		return !impliesBytes(d.MessageId, d.Timestamp)
	}
	contentType := strings.ToLower(d.ContentType)
	return strings.HasPrefix(contentType, "text/") || strings.Contains(contentType, "json") || strings.Contains(contentType, "xml")
}

// takeProperties comes last, since it uses up the headers.
func (c *codec) takeProperties(d *amqp091.Delivery, in *jms.Delivery) {
	table := d.Headers
	packed, _ := table[headerProperties].([]byte)
	contentType, encoding := d.ContentType, d.ContentEncoding
	if contentType == contentTypes[in.Body.Kind] {
		contentType = ""
	}
	maps.DeleteFunc(table, func(name string, _ any) bool { return internal(name) })
	if len(table) == 0 && packed == nil && contentType == "" && encoding == "" {
		return
	}
	in.DecodeProperties = func() (map[string]any, error) {
		properties, err := openwire.DecodeMap(packed, c.limits)
		if properties == nil {
			properties = make(map[string]any, len(table))
		}
		if contentType != "" {
			properties[rabbitmq.ContentType] = fromField(contentType)
		}
		if encoding != "" {
			properties[rabbitmq.ContentEncoding] = fromField(encoding)
		}
		return fromTable(table, properties), err
	}
}
