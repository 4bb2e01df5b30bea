package openwire

import (
	"fmt"
	"maps"
	"time"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// The properties that ActiveMQ's scheduler reads.
const (
	scheduledDelay  = "AMQ_SCHEDULED_DELAY"
	scheduledPeriod = "AMQ_SCHEDULED_PERIOD"
	scheduledRepeat = "AMQ_SCHEDULED_REPEAT"
	scheduledCron   = "AMQ_SCHEDULED_CRON"
	scheduledJobID  = "scheduledJobId"
)

// outgoing converts a message. The result is valid until the next call.
func (d *driver) outgoing(e *jms.Envelope, tx wire.TransactionID) *wire.Message {
	m := &d.message
	*m = wire.Message{
		ProducerID:          d.producer,
		MessageID:           wire.MessageID{TextView: e.ID, ProducerID: d.producer, ProducerSequenceID: e.Sequence},
		TransactionID:       tx,
		Destination:         d.destination(e.Destination),
		OriginalDestination: wire.DestinationOf(e.OriginalDestination),
		CorrelationID:       e.CorrelationID,
		JMSType:             e.Type,
		GroupID:             e.GroupID,
		GroupSequence:       e.GroupSequence,
		Persistent:          e.Persistent,
		Priority:            e.Priority,
		Timestamp:           toMillis(e.Timestamp),
		Expiration:          toMillis(e.Expiration),
	}
	if !e.ReplyTo.IsZero() {
		m.ReplyTo = d.destination(e.ReplyTo)
	}
	if m.Expiration == m.Timestamp && e.Expiration.After(e.Timestamp) {
		m.Expiration++
	}

	var err error
	if d.props, err = wire.AppendMap(recycle(d.props), scheduled(e.Properties, e.Schedule), d.limits); err != nil {
		d.refuse(fmt.Errorf("property %w", err))
	} else if len(d.props) > 0 {
		m.Properties = d.props
	}
	d.refuse(m.SetBody(&e.Body, d.options.Compress, d.content, d.limits))
	if m.Content != nil {
		d.content = recycle(m.Content)
	}
	return m
}

// recycle empties a buffer for its next use, or drops it if it is too large to keep.
func recycle(buf []byte) []byte {
	if cap(buf) > socket.MaxIdleBuffer {
		return nil
	}
	return buf[:0]
}

// scheduled returns the properties with s among them, in the types that the scheduler insists on.
func scheduled(properties map[string]any, s *jms.Schedule) map[string]any {
	if s == nil {
		return properties
	}
	all := make(map[string]any, len(properties)+4)
	maps.Copy(all, properties)
	delete(all, scheduledJobID) // the mark of an earlier job would make the scheduler let it pass
	if s.Delay > 0 {
		all[scheduledDelay] = wholeMillis(s.Delay)
	}
	if s.Period > 0 {
		all[scheduledPeriod] = wholeMillis(s.Period)
	}
	if s.Repeat != 0 {
		all[scheduledRepeat] = clamp(s.Repeat)
	}
	if s.Cron != "" {
		all[scheduledCron] = s.Cron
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
