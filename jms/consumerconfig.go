package jms

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gojms/gojms/internal/suggest"
)

// ConsumerConfig holds a consumer's settings. The zero value of each field is its default.
// Options in the destination's name, as in "orders?consumer.prefetchSize=10", override them.
type ConsumerConfig struct {
	// Selector is a JMS selector, by which the broker chooses this consumer's messages.
	Selector string
	// Durable names a subscription to a topic that keeps its messages while the consumer is away.
	// The connection needs a client id.
	Durable string
	// Prefetch is how many messages the broker sends ahead of their acknowledgement, and is raised to
	// Workers or BatchSize if it is below them. With 0, each message is fetched when it is wanted.
	// By default it follows the consumer's speed: about a second of work, up to 1,000 messages or 16 MiB.
	Prefetch *int

	// NoLocal skips the messages that this connection itself sends to the topic.
	NoLocal bool
	// Exclusive asks for all of a queue's messages, while other exclusive consumers stand by.
	Exclusive bool
	// Retroactive asks for the past messages that the broker is set to keep for a topic.
	Retroactive bool
	// Priority, up to 127, makes a queue fill this consumer's prefetch before those of lower priority.
	Priority int
	// PendingLimit, if above 0, lets the broker discard a slow topic subscriber's backlog beyond that many.
	PendingLimit int

	// Redelivery says how a message that failed is tried again.
	Redelivery RedeliveryPolicy
	// DeadLetter is where a message goes after its last attempt. By default the broker's strategy
	// decides where that is sure to keep the message, and otherwise it is [DefaultDeadLetterQueue].
	DeadLetter Destination

	// Workers is the most goroutines that will be in [Consumer.Process] at once. The default is 1.
	Workers int
	// BatchSize is the most messages that Process hands over at once, and BatchWait is how long a
	// message may wait for its batch to fill. The defaults are 1 and no wait.
	BatchSize int
	BatchWait time.Duration

	// OnError gets what no call can return, such as a refused commit or dead letter. It runs on a
	// goroutine of the connection's. By default each is an [EventFault].
	OnError func(error)
}

// resolved checks cfg for a consumer of dest, and fills in its defaults.
func (cfg ConsumerConfig) resolved(dest Destination, p purpose, base *Config) (ConsumerConfig, error) {
	if err := cmp.Or(dest.validate(), cfg.applyOptions(dest.options())); err != nil {
		return cfg, err
	}
	if strings.TrimSpace(cfg.Selector) == "" {
		cfg.Selector = ""
	}
	switch {
	case p == browsing:
		cfg.Prefetch = cmp.Or(cfg.Prefetch, base.Prefetch.Browser)
	case dest.IsQueue():
		cfg.Prefetch = cmp.Or(cfg.Prefetch, base.Prefetch.Queue)
		cfg.Exclusive = cfg.Exclusive || base.Exclusive
	case cfg.Durable != "":
		cfg.Prefetch = cmp.Or(cfg.Prefetch, base.Prefetch.Durable)
	default:
		cfg.Prefetch = cmp.Or(cfg.Prefetch, base.Prefetch.Topic)
		cfg.PendingLimit = cmp.Or(cfg.PendingLimit, base.Prefetch.PendingLimit)
	}
	cfg.Retroactive = cfg.Retroactive || base.Retroactive && dest.IsTopic()
	if cfg.Prefetch != nil {
		cfg.Prefetch = new(*cfg.Prefetch)
	}
	err := errors.Join(cfg.checkRanges(), cfg.checkFit(dest, base))
	cfg.Workers, cfg.BatchSize = max(cfg.Workers, 1), max(cfg.BatchSize, 1)
	cfg.Redelivery = cfg.Redelivery.over(base.Redelivery)
	cfg.DeadLetter = cfg.DeadLetter.bare()
	return cfg, err
}

func (cfg *ConsumerConfig) checkRanges() error {
	var err error
	switch d := cfg.DeadLetter; {
	case cfg.Priority < 0 || cfg.Priority > 127:
		err = fmt.Errorf("consumer priority %d is not from 0 to 127", cfg.Priority)
	case d.IsWildcard():
		err = fmt.Errorf("the dead-letter destination %s is a wildcard", d)
	case !d.IsZero():
		if err = d.validate(); err != nil {
			err = fmt.Errorf("dead-letter destination: %w", err)
		}
	}
	return errors.Join(err,
		notNegative("prefetch", *cmp.Or(cfg.Prefetch, new(0))),
		notNegative("pending limit", cfg.PendingLimit),
		notNegative("number of workers", cfg.Workers),
		notNegative("batch size", cfg.BatchSize),
		notNegative("batch wait", cfg.BatchWait),
		checkHeader("selector", cfg.Selector),
		checkHeader("subscription name", cfg.Durable),
		cfg.Redelivery.Validate())
}

// checkFit refuses a setting that would have no effect on dest.
func (cfg *ConsumerConfig) checkFit(dest Destination, base *Config) error {
	switch topic := dest.IsTopic(); {
	case cfg.Durable != "" && (!topic || dest.IsTemporary()):
		return errors.New("a durable subscription needs a topic that is not temporary")
	case cfg.Durable != "" && base.ClientID == "":
		return errNoClientID
	case !topic && (cfg.NoLocal || cfg.Retroactive || cfg.PendingLimit > 0):
		return errors.New("no-local, retroactive and a pending limit apply only to topics")
	case topic && (cfg.Exclusive || cfg.Priority != 0):
		return errors.New("exclusive and consumer priority apply only to queues")
	case cfg.Durable != "" && cfg.PendingLimit > 0:
		return errors.New("a pending limit does not apply to a durable subscription")
	case slices.ContainsFunc(dest.Members(), func(m Destination) bool { return m.IsTopic() != topic }):
		return errors.New("one consumer cannot have both queues and topics")
	}
	return nil
}

// checkSupport reports what the broker cannot do for the consumer.
func (k *Consumer) checkSupport(caps *Capabilities) error {
	switch cfg := &k.cfg; {
	case k.purpose == browsing && !caps.Browse:
		return caps.lacks("browsing")
	case cfg.Selector != "" && !caps.Selectors:
		return caps.lacks("selectors")
	case cfg.Exclusive && !caps.Exclusive:
		return caps.lacks("exclusive consumers")
	case cfg.Retroactive && !caps.Retroactive:
		return caps.lacks("retroactive consumers")
	case cfg.Priority != 0 && !caps.ConsumerPriority:
		return caps.lacks("consumer priority")
	case cfg.Prefetch != nil && *cfg.Prefetch == 0 && k.purpose == consuming && !caps.Pull:
		return caps.lacks("prefetch 0")
	case (k.dest.IsComposite() || cfg.DeadLetter.IsComposite()) && !caps.Composites:
		return caps.lacks("composite destinations")
	case k.dest.IsQueue() && k.dest.IsWildcard() && !caps.QueueWildcards:
		return caps.lacks("queue wildcards")
	case k.dest.IsTopic() && strings.HasPrefix(k.dest.Name(), "ActiveMQ.Advisory.") && !caps.Advisories:
		return caps.lacks("advisories")
	}
	return nil
}

// applyOptions reads the part of a destination's name that follows "?".
func (cfg *ConsumerConfig) applyOptions(query string) error {
	if query == "" {
		return nil
	}
	number := func(to *int) func(string) error {
		return func(s string) (err error) { *to, err = strconv.Atoi(s); return err }
	}
	flag := func(to *bool) func(string) error {
		return func(s string) (err error) { *to, err = strconv.ParseBool(s); return err }
	}
	setters := map[string]func(string) error{
		"consumer.prefetchSize":               func(s string) error { cfg.Prefetch = new(0); return number(cfg.Prefetch)(s) },
		"consumer.selector":                   func(s string) error { cfg.Selector = s; return checkHeader("selector", s) },
		"consumer.maximumPendingMessageLimit": number(&cfg.PendingLimit),
		"consumer.priority":                   number(&cfg.Priority),
		"consumer.noLocal":                    flag(&cfg.NoLocal),
		"consumer.retroactive":                flag(&cfg.Retroactive),
		"consumer.exclusive":                  flag(&cfg.Exclusive),
		"consumer.dispatchAsync":              flag(new(bool)), // chooses among the broker's threads
	}
	for option := range strings.SplitSeq(strings.ReplaceAll(query, "&amp;", "&"), "&") {
		name, value, _ := strings.Cut(option, "=")
		name = strings.TrimSpace(name)
		set := setters[name]
		if set == nil && strings.TrimSpace(option) != "" {
			known := slices.Sorted(maps.Keys(setters))
			if nearest, ok := suggest.Nearest(name, known); ok {
				return fmt.Errorf("unknown destination option %q: did you mean %s?", name, nearest)
			}
			return fmt.Errorf("unknown destination option %q: the options are %s", name, strings.Join(known, ", "))
		} else if set == nil {
			continue
		}
		value, err := url.QueryUnescape(strings.TrimSpace(value))
		if err == nil {
			err = set(value)
		}
		if err != nil {
			return fmt.Errorf("destination option %s: %w", name, err)
		}
	}
	return nil
}

// checkOptions lets a sender share a consumer's destination, but not misspell it.
func (d Destination) checkOptions() error {
	if d.optionsLen == 0 {
		return nil
	}
	return new(ConsumerConfig).applyOptions(d.options())
}
