package template

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/gojms/gojms/jms"
)

// draft is a message while options work on it.
type draft struct {
	msg *jms.Message
	// schedule is apart because its fields are valid only together.
	schedule    jms.Schedule
	replyTo     jms.Destination // as set by an option
	unconfirmed bool
	// spare is msg, if nothing but the connection will see that.
	spare jms.Message
}

var spareDrafts = sync.Pool{New: func() any { return new(draft) }}

// draft turns value into a message. A caller's own message is copied before anything can change
// it, and always if the message is to be kept, which means used after [draft.discard].
func (t *Template) draft(value any, opts []SendOption, kept bool) (*draft, error) {
	if t.err != nil {
		return nil, t.err
	}
	kept = kept || len(t.middleware) > 0
	d := spareDrafts.Get().(*draft)
	if body, ok := plainBody(value); ok && !kept {
		d.msg = &d.spare
		d.msg.Reset(body)
	} else {
		var err error
		if d.msg, err = Encode(t.converter, value); err != nil {
			return nil, err
		}
		if _, given := value.(*jms.Message); given && (kept || t.model != nil || len(opts) > 0) {
			d.msg = d.msg.Clone()
		}
	}
	if t.model != nil {
		if err := t.model.fill(d.msg); err != nil {
			return nil, err
		}
	}
	return d, d.apply(opts)
}

// confirmedDraft is draft for a call that always waits for the broker's answer.
func (t *Template) confirmedDraft(value any, opts []SendOption, kept bool) (*draft, error) {
	d, err := t.draft(value, opts, kept)
	if err == nil && d.unconfirmed {
		err = errors.New("this call is always confirmed, so it does not take the option Unconfirmed")
	}
	return d, err
}

func (d *draft) apply(opts []SendOption) error {
	if len(opts) == 0 {
		return nil
	}
	d.schedule = d.msg.Schedule()
	for _, opt := range opts {
		if err := opt(d); err != nil {
			return err
		}
	}
	return d.msg.SetSchedule(d.schedule)
}

// discard lets another call use d.
func (d *draft) discard() {
	d.spare.Reset(jms.Body{})
	d.msg, d.replyTo, d.unconfirmed = nil, jms.Destination{}, false
	spareDrafts.Put(d)
}

// model is a template's defaults, applied to an empty message.
type model struct {
	*draft
	properties map[string]any
}

func newModel(opts []SendOption) (*model, error) {
	d := &draft{msg: jms.NewEmptyMessage()}
	if err := d.apply(opts); err != nil {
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
