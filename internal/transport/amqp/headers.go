package amqp

import (
	"strings"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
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

type headers amqp091.Table

func (h headers) text(name string) string {
	s, _ := h[name].(string)
	return s
}

// lastDeath returns the broker's record of why the message is a dead letter, or nil if it is none.
func (h headers) lastDeath() headers {
	deaths, _ := h[headerDeaths].([]any)
	if len(deaths) == 0 {
		return nil
	}
	last, _ := deaths[0].(amqp091.Table)
	if strings.HasPrefix(headers(last).text("queue"), delayPrefix) {
		return nil
	}
	return headers(last)
}

func (h headers) number(name string) int64 {
	n, _ := h[name].(int64)
	return n
}

func (h headers) time(name string) time.Time {
	if ms := h.number(name); ms != 0 {
		return time.UnixMilli(ms)
	}
	return time.Time{}
}

func (h headers) destination(name string) jms.Destination {
	if s := h.text(name); s != "" {
		if d, err := jms.ParseDestination(s); err == nil {
			return d
		}
	}
	return jms.Destination{}
}
