package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// Option is a setting for a listener or, given to [New], for all of a container's. A later one
// overrides an earlier. Start reports a bad one.
type Option func(*settings)

type settings struct {
	name       string
	chosenName bool
	mode       jms.AckMode
	consumer   jms.ConsumerConfig
	minWorkers int

	timeout, idleTimeout, stopTimeout time.Duration

	middleware []func(*Listener) (Middleware, error)
	onError    func(context.Context, *jms.Message, error)
	converter  template.Converter
	template   *template.Template
	replyTo    jms.Destination

	invalid error
}

func defaultSettings() settings {
	return settings{
		minWorkers: 1, idleTimeout: 10 * time.Second, stopTimeout: 30 * time.Second,
		consumer: jms.ConsumerConfig{Workers: 1, BatchSize: 100, BatchWait: 100 * time.Millisecond},
	}
}

func (s *settings) refuse(err error) { s.invalid = cmp.Or(s.invalid, err) }

func (s *settings) positive(option string, d time.Duration) time.Duration {
	if d <= 0 {
		s.refuse(fmt.Errorf("%s must be positive, not %v", option, d))
	}
	return d
}

// Options makes one option of several.
func Options(opts ...Option) Option {
	return func(s *settings) {
		for _, opt := range opts {
			opt(s)
		}
	}
}

// Name names the listener, for [Container.Listener], errors and middleware. No two in a container
// may share one. The default is the destination, as in "queue://orders", then "#" and the name of
// its durable subscription if it has one, then "#2", "#3" and so on if that is taken.
func Name(name string) Option {
	return func(s *settings) { s.name, s.chosenName = name, name != "" }
}

// Concurrency sets the bounds of the pool, which gains a worker whenever all are busy. The default
// is one worker, which keeps the queue's order. Several keep the order within each message group,
// and on a topic still handle each message once.
func Concurrency(least, most int) Option {
	return func(s *settings) {
		if least < 1 || most < least {
			s.refuse(fmt.Errorf("Concurrency(%d, %d) needs a lower bound of at least 1, and an upper bound no less than that", least, most))
		}
		s.minWorkers, s.consumer.Workers = least, most
	}
}

// IdleTimeout sets how long a worker above the lower bound stays when it is not needed: for that
// long at least, and twice that at most. The default is 10 s.
func IdleTimeout(d time.Duration) Option {
	return func(s *settings) { s.idleTimeout = s.positive("IdleTimeout", d) }
}

// Prefetch fixes how many messages the broker sends ahead. With 0, each is fetched when a worker
// wants it. By default it follows the handlers' speed.
func Prefetch(n int) Option {
	return func(s *settings) {
		if n < 0 {
			s.refuse(fmt.Errorf("Prefetch must not be negative, as %d is", n))
		}
		s.consumer.Prefetch = &n
	}
}

// Selector takes only the messages that match a JMS selector, such as "region = 'eu'".
func Selector(expression string) Option {
	return func(s *settings) { s.consumer.Selector = expression }
}

// Durable makes the broker keep a topic's messages, under that name, while the listener is away.
// The connection needs a client id.
func Durable(name string) Option {
	return func(s *settings) {
		if name == "" {
			s.refuse(errors.New("Durable needs a name"))
		}
		s.consumer.Durable = name
	}
}

// NoLocal leaves out what this connection itself publishes to the topic.
func NoLocal() Option { return func(s *settings) { s.consumer.NoLocal = true } }

// Exclusive has the broker give all of a queue's messages to one consumer, while the others stand by.
func Exclusive() Option { return func(s *settings) { s.consumer.Exclusive = true } }

// Retroactive asks for the topic's earlier messages, as far as the broker is set to keep them.
func Retroactive() Option { return func(s *settings) { s.consumer.Retroactive = true } }

// Priority has the broker prefer this listener to a queue's consumers of a lower priority, which is
// 0 by default.
func Priority(priority int) Option { return func(s *settings) { s.consumer.Priority = priority } }

// AckMode sets when messages are acknowledged. The default is [jms.AutoAck]: after the handler has
// returned nil. In [jms.ClientAck] and [jms.IndividualAck], the handler does it, through [Message].
func AckMode(mode jms.AckMode) Option { return func(s *settings) { s.mode = mode } }

// Transacted runs each handler in a transaction, which the sends made with its context join. They
// and the acknowledgement take effect together, or not at all.
func Transacted() Option { return AckMode(jms.Transacted) }

// Redelivery sets how a failed message is tried again. The default is the connection's policy,
// which is 7 deliveries 1 s apart unless the URL says otherwise.
func Redelivery(policy jms.RedeliveryPolicy) Option {
	return func(s *settings) {
		s.refuse(policy.Validate())
		s.consumer.Redelivery = policy
	}
}

// DeadLetter sets where a message goes after its last attempt. By default the broker's strategy
// decides, or else it is ActiveMQ.DLQ.
func DeadLetter(dest jms.Destination) Option {
	return func(s *settings) { s.consumer.DeadLetter = dest }
}

// Batch sets, for [HandleBatch], the most messages in a batch and how long its first waits for the
// rest. The default is 100 and 100 ms. With no wait, a batch is what has arrived already.
func Batch(size int, wait time.Duration) Option {
	return func(s *settings) {
		if size < 1 || wait < 0 {
			s.refuse(fmt.Errorf("Batch(%d, %v) needs a size of at least 1, and a wait that is not negative", size, wait))
		}
		s.consumer.BatchSize, s.consumer.BatchWait = size, wait
	}
}

// Timeout ends each handler's context after d. The handler's result still decides what becomes of
// the message, so one that ignores its context keeps its worker.
func Timeout(d time.Duration) Option {
	return func(s *settings) { s.timeout = s.positive("Timeout", d) }
}

// StopTimeout sets how long [Container.Run] waits for running handlers at the end. The default is 30 s.
func StopTimeout(d time.Duration) Option {
	return func(s *settings) { s.stopTimeout = s.positive("StopTimeout", d) }
}

// Use adds middleware around the handler. The first is the outermost, and a container's comes
// before a listener's.
func Use(middleware ...Middleware) Option {
	opts := make([]Option, len(middleware))
	for i, m := range middleware {
		opts[i] = UseFor(func(*Listener) (Middleware, error) { return m, nil })
	}
	return Options(opts...)
}

// UseFor is [Use] for middleware that depends on its listener, or does not suit every one. build is
// called as each listener is added, and Start reports its error.
func UseFor(build func(*Listener) (Middleware, error)) Option {
	return func(s *settings) { s.middleware = append(s.middleware, build) }
}

// OnError has hook see each failure, in place of the connection's logger. For a handler's, it runs
// on the worker before the message is retried or dead-lettered: [jms.Message.FinalAttempt] and
// [jms.IsPermanent] say which. ctx has the values of the handler's context, but neither its deadline
// nor its transaction. msg is nil for a failure of no one message, such as that of a commit or a batch.
func OnError(hook func(ctx context.Context, msg *jms.Message, err error)) Option {
	return func(s *settings) { s.onError = hook }
}

// Converter sets what reads bodies. The default is that of the [Template], or else JSON. Without a
// Template, it writes the replies too.
func Converter(c template.Converter) Option { return func(s *settings) { s.converter = c } }

// Template has replies sent through t, with its converter, defaults and middleware. It must be on
// the container's connection.
func Template(t *template.Template) Option { return func(s *settings) { s.template = t } }

// ReplyTo sets where [HandleRequest] sends the reply to a request that has no JMSReplyTo.
func ReplyTo(dest jms.Destination) Option { return func(s *settings) { s.replyTo = dest } }
