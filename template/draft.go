package template

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gojms/gojms/jms"
)

// draft is a message while options work on it.
type draft struct {
	msg *jms.Message
	// schedule is apart because its fields are valid only together.
	schedule    jms.Schedule
	replyTo     jms.Destination // as set by an option
	unconfirmed bool
}

// draft turns value into a message. A caller's own message is copied before anything can change
// it, and always if private is set.
func (t *Template) draft(value any, opts []SendOption, private bool) (draft, error) {
	if t.err != nil {
		return draft{}, t.err
	}
	msg, err := Encode(t.converter, value)
	if err != nil {
		return draft{}, err
	}
	if _, given := value.(*jms.Message); given && (private || t.model != nil || len(opts) > 0 || len(t.middleware) > 0) {
		msg = msg.Clone()
	}
	if t.model != nil {
		if err := t.model.fill(msg); err != nil {
			return draft{}, err
		}
	}
	if len(opts) == 0 {
		return draft{msg: msg}, nil
	}
	return apply(msg, opts)
}

func apply(msg *jms.Message, opts []SendOption) (draft, error) {
	d := draft{msg: msg, schedule: msg.Schedule()}
	for _, opt := range opts {
		if err := opt(&d); err != nil {
			return draft{}, err
		}
	}
	if err := msg.SetSchedule(d.schedule); err != nil {
		return draft{}, err
	}
	return d, nil
}

func (d draft) mustConfirm() error {
	if d.unconfirmed {
		return errors.New("this call is always confirmed, so it does not take the option Unconfirmed")
	}
	return nil
}

// model is a template's defaults, applied to an empty message.
type model struct {
	draft
	properties map[string]any
}

func newModel(opts []SendOption) (*model, error) {
	d, err := apply(jms.NewEmptyMessage(), opts)
	if err != nil {
		return nil, fmt.Errorf("the template's defaults: %w", err)
	}
	properties, err := d.msg.Properties()
	return &model{draft: d, properties: properties}, err
}

// fill gives msg the defaults for whatever it has left unset.
func (m *model) fill(msg *jms.Message) (err error) {
	from := m.msg
	msg.SetPersistent(msg.Persistent() && from.Persistent())
	msg.SetCorrelationID(cmp.Or(msg.CorrelationID(), from.CorrelationID()))
	msg.SetReplyTo(cmp.Or(msg.ReplyTo(), from.ReplyTo()))
	msg.SetType(cmp.Or(msg.Type(), from.Type()))
	msg.SetGroupID(cmp.Or(msg.GroupID(), from.GroupID()))
	msg.SetGroupSequence(cmp.Or(msg.GroupSequence(), from.GroupSequence()))
	if msg.Priority() == jms.DefaultPriority {
		err = msg.SetPriority(from.Priority())
	}
	if msg.TTL() == 0 && msg.Expiration().IsZero() {
		err = cmp.Or(err, msg.SetTTL(from.TTL()))
	}
	if none := (jms.Schedule{}); m.schedule != none && msg.Schedule() == none {
		err = cmp.Or(err, msg.SetSchedule(m.schedule))
	}
	for name, value := range m.properties {
		if _, has := msg.Property(name); !has {
			err = cmp.Or(err, msg.SetProperty(name, value))
		}
	}
	return err
}
