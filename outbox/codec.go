package outbox

import (
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// A stored message is an OpenWire primitive map, which has exactly the types of JMS. Its keys and the
// numbers of the body kinds belong to the table's format. An absent key is the zero value.

// limits allows for the level that the stored map adds to those of the message.
var limits = openwire.Limits{MaxNesting: openwire.DefaultMaxNesting + 1}

func encode(e jms.Envelope) ([]byte, error) {
	fields := map[string]any{"kind": int8(e.Body.Kind)}
	put(fields, "persistent", e.Persistent)
	put(fields, "priority", int8(e.Priority))
	put(fields, "replyTo", e.ReplyTo.String())
	put(fields, "originalDestination", e.OriginalDestination.String())
	put(fields, "correlationID", e.CorrelationID)
	put(fields, "type", e.Type)
	put(fields, "groupID", e.GroupID)
	put(fields, "groupSequence", e.GroupSequence)
	if !e.Expiration.IsZero() {
		fields["expiration"] = e.Expiration.UnixMilli()
	}
	if s := e.Schedule; s != nil {
		put(fields, "delay", int64(s.Delay))
		put(fields, "period", int64(s.Period))
		put(fields, "repeat", int64(s.Repeat))
		put(fields, "cron", s.Cron)
	}
	if len(e.Properties) > 0 {
		fields["properties"] = e.Properties
	}
	switch b := e.Body; b.Kind {
	case jms.TextBody:
		fields["text"] = b.Text
	case jms.BytesBody, jms.ObjectBody:
		fields["bytes"] = b.Bytes
	case jms.MapBody:
		fields["map"] = b.Map
	case jms.StreamBody:
		fields["stream"] = b.Stream
	}
	return openwire.AppendMap(make([]byte, 0, 256+len(e.Body.Text)+len(e.Body.Bytes)), fields, limits)
}

func put[T comparable](fields map[string]any, key string, value T) {
	if value != *new(T) {
		fields[key] = value
	}
}

func decode(id string, data []byte) (*jms.Message, error) {
	fields, err := openwire.DecodeMap(data, limits)
	if _, ok := fields["kind"]; err == nil && !ok {
		err = errors.New("it has no kind of body")
	}
	r := &reader{fields, err}
	msg := jms.NewMessage(jms.Envelope{
		ID:                  id,
		Persistent:          r.get[bool]("persistent"),
		Priority:            uint8(r.get[int8]("priority")),
		ReplyTo:             r.destination("replyTo"),
		OriginalDestination: r.destination("originalDestination"),
		CorrelationID:       r.get[string]("correlationID"),
		Type:                r.get[string]("type"),
		GroupID:             r.get[string]("groupID"),
		GroupSequence:       r.get[int32]("groupSequence"),
		Expiration:          r.time("expiration"),
		Properties:          r.get[map[string]any]("properties"),
		Body: jms.Body{
			Kind:   jms.BodyKind(r.get[int8]("kind")),
			Text:   r.get[string]("text"),
			Bytes:  r.get[[]byte]("bytes"),
			Map:    r.get[map[string]any]("map"),
			Stream: r.get[[]any]("stream"),
		},
	})
	r.note(msg.SetSchedule(jms.Schedule{
		Delay:  time.Duration(r.get[int64]("delay")),
		Period: time.Duration(r.get[int64]("period")),
		Repeat: int(r.get[int64]("repeat")),
		Cron:   r.get[string]("cron"),
	}))
	if r.err != nil {
		return nil, fmt.Errorf("the stored message is damaged: %w", r.err)
	}
	return msg, nil
}

// reader keeps the first error in a stored message.
type reader struct {
	fields map[string]any
	err    error
}

func (r *reader) note(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) get[T any](key string) T {
	value, ok := r.fields[key].(T)
	if !ok && r.fields[key] != nil {
		r.note(fmt.Errorf("its %q is a %T", key, r.fields[key]))
	}
	return value
}

func (r *reader) destination(key string) jms.Destination {
	name := r.get[string](key)
	if name == "" {
		return jms.Destination{}
	}
	dest, err := jms.ParseDestination(name)
	r.note(err)
	return dest
}

func (r *reader) time(key string) time.Time {
	if millis := r.get[int64](key); millis != 0 {
		return time.UnixMilli(millis)
	}
	return time.Time{}
}
