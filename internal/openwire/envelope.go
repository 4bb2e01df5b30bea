package openwire

import (
	"maps"
	"math"
	"time"

	"github.com/gojms/gojms/internal/schedule"
	"github.com/gojms/gojms/jms"
)

// The properties that ActiveMQ's scheduler reads.
const (
	ScheduledDelay  = schedule.Delay
	ScheduledPeriod = schedule.Period
	ScheduledRepeat = schedule.Repeat
	ScheduledCron   = schedule.Cron
	ScheduledJobID  = schedule.JobID
)

// SetHeaders makes x a message with the headers that a sender sets in e, and nothing else. The id is
// not one of them.
func (x *Message) SetHeaders(e *jms.Envelope) {
	*x = Message{
		MessageID:           MessageID{ProducerSequenceID: e.Sequence},
		Destination:         DestinationOf(e.Destination),
		ReplyTo:             DestinationOf(e.ReplyTo),
		OriginalDestination: DestinationOf(e.OriginalDestination),
		CorrelationID:       e.CorrelationID,
		JMSType:             e.Type,
		GroupID:             e.GroupID,
		GroupSequence:       e.GroupSequence,
		Persistent:          e.Persistent,
		Priority:            e.Priority,
		Timestamp:           toMillis(e.Timestamp),
		Expiration:          toMillis(e.Expiration),
	}
	if x.Expiration == x.Timestamp && e.Expiration.After(e.Timestamp) {
		x.Expiration++
	}
}

// Headers returns the message without its properties, and with only the kind of its body.
func (x *Message) Headers() jms.Envelope {
	return jms.Envelope{
		ID:                  x.MessageID.String(),
		Sequence:            x.MessageID.ProducerSequenceID,
		Destination:         x.Destination.JMS(),
		ReplyTo:             x.ReplyTo.JMS(),
		OriginalDestination: x.OriginalDestination.JMS(),
		CorrelationID:       x.CorrelationID,
		Type:                x.JMSType,
		GroupID:             x.GroupID,
		GroupSequence:       x.GroupSequence,
		GroupFirst:          x.GroupFirstForConsumer,
		UserID:              x.UserID,
		Persistent:          x.Persistent,
		Priority:            x.Priority,
		Redeliveries:        int(x.RedeliveryCounter),
		Timestamp:           fromMillis(x.Timestamp),
		Expiration:          fromMillis(x.Expiration),
		Body:                jms.Body{Kind: x.BodyKind()},
	}
}

// Scheduled returns the properties with s among them, in the types that the scheduler insists on.
func Scheduled(properties map[string]any, s *jms.Schedule) map[string]any {
	if s == nil {
		return properties
	}
	all := make(map[string]any, len(properties)+4)
	maps.Copy(all, properties)
	delete(all, ScheduledJobID) // the mark of an earlier job would make the scheduler let it pass
	if s.Delay > 0 {
		all[ScheduledDelay] = wholeMillis(s.Delay)
	}
	if s.Period > 0 {
		all[ScheduledPeriod] = wholeMillis(s.Period)
	}
	if s.Repeat != 0 {
		all[ScheduledRepeat] = int32(min(s.Repeat, math.MaxInt32))
	}
	if s.Cron != "" {
		all[ScheduledCron] = s.Cron
	}
	return all
}

// wholeMillis rounds a positive duration up, so that nothing comes early.
func wholeMillis(d time.Duration) int64 { return (d - 1).Milliseconds() + 1 }

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
