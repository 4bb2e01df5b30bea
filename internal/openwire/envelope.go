package openwire

import (
	"maps"
	"math"
	"time"

	"github.com/gojms/gojms/internal/schedule"
	"github.com/gojms/gojms/jms"
)

// SetHeaders makes x a message with the headers that a sender sets in e, and nothing else. The id is
// not one of them.
func (x *Message) SetHeaders(e *jms.Envelope) {
	*x = Message{} // field by field, here and below, since a literal this large is built elsewhere and copied
	x.MessageID.ProducerSequenceID = e.Sequence
	x.Destination, x.ReplyTo = DestinationOf(e.Destination), DestinationOf(e.ReplyTo)
	x.OriginalDestination = DestinationOf(e.OriginalDestination)
	x.CorrelationID, x.JMSType = e.CorrelationID, e.Type
	x.GroupID, x.GroupSequence = e.GroupID, e.GroupSequence
	x.Persistent, x.Priority = e.Persistent, e.Priority
	x.Timestamp, x.Expiration = toMillis(e.Timestamp), toMillis(e.Expiration)
	if x.Expiration == x.Timestamp && e.Expiration.After(e.Timestamp) {
		x.Expiration++
	}
}

// Headers returns the message without its properties, and with only the kind of its body.
func (x *Message) Headers() (e jms.Envelope) {
	x.CopyHeaders(&e)
	e.ID, e.Destination = x.MessageID.String(), x.Destination.JMS()
	return e
}

// CopyHeaders is [Message.Headers] into a zero envelope, but for the id and the destination, which
// a caller may have a quicker way to.
func (x *Message) CopyHeaders(e *jms.Envelope) {
	e.Sequence = x.MessageID.ProducerSequenceID
	e.ReplyTo, e.OriginalDestination = x.ReplyTo.JMS(), x.OriginalDestination.JMS()
	e.CorrelationID, e.Type, e.UserID = x.CorrelationID, x.JMSType, x.UserID
	e.GroupID, e.GroupSequence, e.GroupFirst = x.GroupID, x.GroupSequence, x.GroupFirstForConsumer
	e.Persistent, e.Priority, e.Redeliveries = x.Persistent, x.Priority, int(x.RedeliveryCounter)
	e.Timestamp, e.Expiration = fromMillis(x.Timestamp), fromMillis(x.Expiration)
	e.Body.Kind = x.BodyKind()
}

// Scheduled returns the properties with s among them, in the types that the scheduler insists on.
func Scheduled(properties map[string]any, s *jms.Schedule) map[string]any {
	if s == nil {
		return properties
	}
	all := make(map[string]any, len(properties)+4)
	maps.Copy(all, properties)
	delete(all, schedule.JobID) // the mark of an earlier job would make the scheduler let it pass
	if s.Delay > 0 {
		all[schedule.Delay] = wholeMillis(s.Delay)
	}
	if s.Period > 0 {
		all[schedule.Period] = wholeMillis(s.Period)
	}
	if s.Repeat != 0 {
		all[schedule.Repeat] = int32(min(s.Repeat, math.MaxInt32))
	}
	if s.Cron != "" {
		all[schedule.Cron] = s.Cron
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
