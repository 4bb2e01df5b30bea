package template

import (
	"time"

	"github.com/gojms/gojms/jms"
)

// Option is a setting for [New]: one of those that return it, a [RequestOption] or a [SendOption].
type Option interface{ applyToTemplate(*Template) }

type templateOption func(*Template)

func (o templateOption) applyToTemplate(t *Template) { o(t) }

// WithConverter has c convert the values that are not a string, []byte, map[string]any or
// *jms.Message. The default is the zero [JSON].
func WithConverter(c Converter) Option {
	return templateOption(func(t *Template) { t.converter = c })
}

// Use wraps every send, request and receive in middleware. The first is the outermost.
func Use(middleware ...Middleware) Option {
	return templateOption(func(t *Template) { t.middleware = append(t.middleware, middleware...) })
}

// ReceiveTimeout bounds a [Receive] or [Request] whose context has no deadline. By default Receive
// waits without limit, and Request for 30 s.
func ReceiveTimeout(d time.Duration) Option { return templateOption(func(t *Template) { t.wait = d }) }

// RequestOption is a setting for [Request]: [ReplyQueue], or any [SendOption].
type RequestOption interface {
	Option
	applyToRequest(*requestSettings)
}

type requestSettings struct {
	send       []SendOption
	replyQueue jms.Destination
}

type replyQueueOption jms.Destination

func (o replyQueueOption) applyToTemplate(t *Template)       { t.replyQueue = jms.Destination(o) }
func (o replyQueueOption) applyToRequest(s *requestSettings) { s.replyQueue = jms.Destination(o) }

// ReplyQueue has replies come through queue, in place of a temporary one, so that they outlast a
// reconnect. Processes can share it on ActiveMQ, where each selects its own replies. On a broker
// with no selectors, each process needs a queue to itself.
func ReplyQueue(queue jms.Destination) RequestOption { return replyQueueOption(queue) }

// ReceiveOption is a setting for [Receive] or [Template.Browse].
type ReceiveOption func(*receiveSettings)

type receiveSettings struct{ selector string }

// Selector passes over the messages that do not match a JMS selector, such as "region = 'eu'".
func Selector(expression string) ReceiveOption {
	return func(s *receiveSettings) { s.selector = expression }
}

// SendOption is a setting for a message. Given to a call, it overrides both the template's default
// and what a *jms.Message has. Given to [New], it fills in what a message has left unset.
type SendOption func(*draft) error

func (o SendOption) applyToTemplate(t *Template)       { t.defaults = append(t.defaults, o) }
func (o SendOption) applyToRequest(s *requestSettings) { s.send = append(s.send, o) }

func set(change func(*draft)) SendOption {
	return func(d *draft) error {
		change(d)
		return nil
	}
}

// Priority sets the JMSPriority, from 0 to 9. The default is 4.
func Priority(priority int) SendOption {
	return func(d *draft) error { return d.msg.SetPriority(priority) }
}

// TTL makes the message expire that long after it is sent. The default, zero, is never.
func TTL(ttl time.Duration) SendOption { return func(d *draft) error { return d.msg.SetTTL(ttl) } }

// Property sets a property, as [jms.Message.SetProperty] does.
func Property(name string, value any) SendOption {
	return func(d *draft) error { return d.msg.SetProperty(name, value) }
}

// NonPersistent keeps the message off the broker's disk, so that a restart loses it.
func NonPersistent() SendOption { return set(func(d *draft) { d.msg.SetPersistent(false) }) }

// Persistent undoes [NonPersistent].
func Persistent() SendOption { return set(func(d *draft) { d.msg.SetPersistent(true) }) }

// Unconfirmed makes Send return without the broker's answer, so that a crash or a refusal can lose
// the message. SendAsync and SendBatch are always confirmed: they refuse it, and pass over it as a
// default.
func Unconfirmed() SendOption { return set(func(d *draft) { d.unconfirmed = true }) }

// CorrelationID sets the JMSCorrelationID.
func CorrelationID(id string) SendOption { return set(func(d *draft) { d.msg.SetCorrelationID(id) }) }

// ReplyTo sets the JMSReplyTo. To wait for the reply, see [Request] and [ReplyQueue].
func ReplyTo(dest jms.Destination) SendOption {
	return set(func(d *draft) { d.msg.SetReplyTo(dest); d.replyTo = dest })
}

// Type sets the JMSType.
func Type(name string) SendOption { return set(func(d *draft) { d.msg.SetType(name) }) }

// Group sets the JMSXGroupID. The messages of a group are handled one at a time, in order.
func Group(id string) SendOption { return set(func(d *draft) { d.msg.SetGroupID(id) }) }

// Delay has the broker hold the message back for that long. Like the other scheduling options, it
// fails with [jms.ErrUnsupported] on a broker that would ignore it.
func Delay(delay time.Duration) SendOption { return set(func(d *draft) { d.schedule.Delay = delay }) }

// Repeat has the broker deliver the message n more times after the first. ActiveMQ allows 1000,
// unless it is configured otherwise.
func Repeat(n int) SendOption { return set(func(d *draft) { d.schedule.Repeat = n }) }

// Period sets the time between the deliveries of [Repeat]. Without a [Delay], it also comes before
// the first.
func Period(period time.Duration) SendOption {
	return set(func(d *draft) { d.schedule.Period = period })
}

// Cron has the broker deliver the message at each time that a five-field expression names, in the
// broker's time zone, until the job is cancelled.
func Cron(expression string) SendOption { return set(func(d *draft) { d.schedule.Cron = expression }) }
