package jms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/internal/schedule"
)

// outgoing is the connection's own copy of a message to send.
type outgoing struct {
	Send
	// size is about what the broker charges for the message, which includes 1 KiB for the headers.
	size      int
	scheduled bool
	brokerID  *atomic.Pointer[string] // the message's, if its id was chosen
	spare
}

// spare backs a body of bytes, a map body and the properties, and is used again.
type spare struct {
	buffer          []byte
	entries, fields map[string]any
}

var spareOutgoing = sync.Pool{New: func() any { return new(outgoing) }}

const headerSize = 1024

// Prepare checks msg as a send to dest would, with no need of a broker, and returns what would be
// sent. It is for programs that store a message to send later, through [NewMessage].
func (c *Connection) Prepare(dest Destination, msg *Message) (Envelope, error) {
	o := new(outgoing)
	if err := c.snapshot(o, dest, msg, time.Now()); err != nil {
		return Envelope{}, err
	}
	return o.Envelope, nil
}

// snapshot checks msg and copies it into o, so that the caller may change or reuse what it passed.
// It overwrites all that an earlier message has left in o.
func (c *Connection) snapshot(o *outgoing, dest Destination, msg *Message, now time.Time) error {
	if msg == nil {
		return errors.New("the message is nil")
	}
	e := &o.Envelope
	if err := msg.copyTo(e); err != nil {
		return err
	}
	if o.brokerID = nil; !msg.keepID {
		e.ID = ""
	} else if e.ID != "" {
		o.brokerID = msg.brokerID
	}
	if !e.Destination.IsZero() { // received, and now starts a new journey
		e.OriginalDestination = Destination{}
	}
	e.Destination, e.Sequence, e.Redeliveries, e.UserID, e.GroupFirst = dest.bare(), 0, 0, "", false
	e.Timestamp = now
	if msg.ttl > 0 {
		e.Expiration = now.Add(msg.ttl)
	}
	if c.cfg.NoTimestamps && e.Expiration.IsZero() {
		e.Timestamp = time.Time{}
	}
	if err := cmp.Or(dest.validate(), dest.checkOptions(), checkHeaders(e)); err != nil {
		return err
	}
	return o.copyContents()
}

func checkHeaders(e *Envelope) error {
	if !e.ReplyTo.IsZero() {
		if err := e.ReplyTo.validate(); err != nil {
			return fmt.Errorf("reply-to: %w", err)
		}
	}
	if len(e.ID)+len(e.CorrelationID)+len(e.Type)+len(e.GroupID) == 0 {
		return nil
	}
	return cmp.Or(
		checkHeader("message id", e.ID), checkHeader("correlation id", e.CorrelationID),
		checkHeader("type", e.Type), checkHeader("group id", e.GroupID))
}

func (o *outgoing) copyContents() (err error) {
	cp := copier{size: headerSize}
	o.entries, o.fields = emptied(o.entries), emptied(o.fields)
	if data := o.Body.Bytes; o.Body.Kind == BytesBody && len(data) > 0 {
		o.buffer = refill(o.buffer, data)
		o.Body, cp.size = Body{Kind: BytesBody, Bytes: o.buffer}, cp.size+len(data)
	} else {
		o.buffer = refill(o.buffer, nil)
		if o.Body, err = cp.body(o.Body, o.entries); err != nil {
			return err
		}
		o.entries = o.Body.Map
	}
	o.scheduled = o.Schedule != nil
	if len(o.Properties) == 0 {
		o.Properties = nil // an empty map is still the sender's
	} else {
		if o.fields, err = cp.fields(o.fields, o.Properties, 1); err != nil {
			return fmt.Errorf("property %w", err)
		}
		o.Properties = o.fields
		err = o.checkScheduleProperties()
	}
	o.size = cp.size
	return err
}

// checkScheduleProperties deals with a schedule that was written as properties, as Java programs do.
func (o *outgoing) checkScheduleProperties() (err error) {
	for _, name := range [...]string{schedule.Delay, schedule.Period, schedule.Repeat, schedule.Cron} {
		if value := o.Properties[name]; value != nil && value != "" {
			if o.Properties[name], err = schedule.PropertyValue(name, fmt.Sprint(value)); err != nil {
				return err
			}
			o.scheduled = true
		}
	}
	if o.scheduled { // left over from an earlier schedule, it would make the broker skip this one
		delete(o.Properties, schedule.JobID)
	}
	return nil
}

// number returns o with the channel's next sequence number. A link may still be reading one that was
// numbered before, so that one is copied.
func (ch *channel) number(o *outgoing) *outgoing {
	if o.Sequence != 0 {
		o = new(*o)
		o.spare = spare{}
	}
	ch.sequence++
	o.Sequence = ch.sequence
	if brokerID := ch.link.info.BrokerID; brokerID != nil && o.brokerID != nil {
		o.brokerID.Store(new(brokerID(o.Sequence)))
	}
	return o
}

// check reports what the broker cannot do with the message.
func (o *outgoing) check(caps *Capabilities) error {
	s := o.Schedule
	switch kind := o.Body.Kind; {
	case caps.MaxMessageSize > 0 && o.size-headerSize > caps.MaxMessageSize:
		return fmt.Errorf("the message takes %d bytes, and the frame size limit is %d", o.size-headerSize, caps.MaxMessageSize)
	case kind == MapBody && !caps.MapBodies, kind == StreamBody && !caps.StreamBodies, kind == ObjectBody && !caps.ObjectBodies:
		return caps.lacks(kind.String() + " messages")
	case !caps.Composites && o.Destination.IsComposite():
		return caps.lacks("composite destinations")
	case o.scheduled && !caps.Delay:
		return caps.lacks("delayed delivery")
	case o.scheduled && !caps.Recurring && (s == nil || s.Repeat > 0 || s.Cron != ""):
		return caps.lacks("recurring delivery")
	}
	return nil
}

func (caps *Capabilities) lacks(feature string) error {
	return fmt.Errorf("%w: %s over %s has no %s", ErrUnsupported, caps.System, caps.Protocol, feature)
}

// vet refuses a message that the present broker cannot take. It waits for a broker only if the
// message is scheduled, since one whose scheduler is off would deliver it at once.
func (c *Connection) vet(ctx context.Context, o *outgoing) error {
	l := c.main.link
	if l != nil {
		if err := o.check(&l.info.Capabilities); err != nil || l.schedulerOK {
			return err
		}
	}
	if !o.scheduled {
		return nil
	}
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	for {
		l, err := c.await(ctx, c.main)
		if err != nil {
			return err
		}
		if err = o.check(&l.info.Capabilities); err == nil {
			err = l.call(ctx, &CheckScheduler{})
		}
		if err == nil || !l.ended() {
			l.schedulerOK = err == nil
			return err
		}
	}
}
