package jms

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// DestinationKind tells queues, topics and their temporary forms apart.
type DestinationKind uint8

// The kinds of destination.
const (
	KindQueue DestinationKind = iota + 1
	KindTopic
	KindTempQueue
	KindTempTopic
	// KindExchange is a RabbitMQ exchange with a routing key; see package rabbitmq.
	KindExchange
)

var schemes = [...]string{
	KindQueue:     "queue",
	KindTopic:     "topic",
	KindTempQueue: "temp-queue",
	KindTempTopic: "temp-topic",
	KindExchange:  "exchange",
}

// String returns the kind as it is written before "://".
func (k DestinationKind) String() string {
	if k == 0 || int(k) >= len(schemes) {
		return "unknown"
	}
	return schemes[k]
}

// Destination names a queue or a topic. It is comparable, and its zero value means "none".
//
// Names follow ActiveMQ: dots separate words, "*" matches one word and ">" all the rest, commas
// join several destinations into a composite, and "?" starts options for consumers, as in
// "orders?consumer.prefetchSize=10".
type Destination struct {
	// text is the name, and then optionsLen bytes of options. Every message has three of these, so size counts.
	text       string
	optionsLen uint32
	kind       DestinationKind
}

// Queue returns the queue with the given name. Each of its messages goes to one consumer.
func Queue(name string) Destination { return NewDestination(KindQueue, name) }

// Topic returns the topic with the given name. Each of its messages goes to every subscriber.
func Topic(name string) Destination { return NewDestination(KindTopic, name) }

// NewDestination returns a destination of any kind. It does not create a temporary destination:
// for that, see [Connection.TempQueue].
func NewDestination(kind DestinationKind, name string) Destination {
	if kind == KindExchange { // a routing key may hold any character
		return Destination{kind: kind, text: name}
	}
	name, options, _ := strings.Cut(name, "?")
	return Destination{kind: kind, text: strings.TrimSpace(name) + options, optionsLen: uint32(len(options))}
}

// Composite returns a destination that stands for all of its members. A message sent to it reaches
// each member, and a consumer of it receives from each. Queues and topics can be mixed for sending.
func Composite(first Destination, rest ...Destination) Destination {
	names := []string{first.Name()}
	for _, d := range rest {
		if d.kind == first.kind {
			names = append(names, d.Name())
		} else {
			names = append(names, d.String())
		}
	}
	first.text = strings.Join(names, ",") + first.options()
	return first
}

// ParseDestination reads "queue://name", "topic://name", any other form that [Destination.String]
// writes, or a bare name, which is a queue.
func ParseDestination(s string) (Destination, error) {
	d, ok := qualified(s, KindQueue)
	if !ok {
		return Destination{}, fmt.Errorf("destination %q: write queue://name, topic://name or a bare queue name", s)
	}
	return d, d.validate()
}

// qualified reads a name whose "kind://" prefix, if it has one, overrides the given kind.
func qualified(s string, kind DestinationKind) (d Destination, ok bool) {
	scheme, name, found := strings.Cut(strings.TrimSpace(s), "://")
	if !found || strings.ContainsAny(scheme, ",?") {
		return NewDestination(kind, s), true
	}
	for k := KindQueue; int(k) < len(schemes); k++ {
		if strings.EqualFold(scheme, schemes[k]) {
			return NewDestination(k, name), true
		}
	}
	return NewDestination(kind, s), false
}

// Name returns the name that the broker knows, without kind or options.
func (d Destination) Name() string { return d.text[:len(d.text)-int(d.optionsLen)] }

func (d Destination) options() string { return d.text[len(d.Name()):] }

// Kind returns what sort of destination this is.
func (d Destination) Kind() DestinationKind { return d.kind }

// IsZero reports whether d is the zero Destination.
func (d Destination) IsZero() bool { return d == Destination{} }

// IsQueue reports whether d is a queue, temporary or not.
func (d Destination) IsQueue() bool { return d.kind == KindQueue || d.kind == KindTempQueue }

// IsTopic reports whether d is a topic, temporary or not.
func (d Destination) IsTopic() bool { return d.kind == KindTopic || d.kind == KindTempTopic }

// IsTemporary reports whether d lives only as long as the connection that created it.
func (d Destination) IsTemporary() bool { return d.kind == KindTempQueue || d.kind == KindTempTopic }

// IsComposite reports whether d stands for several destinations.
func (d Destination) IsComposite() bool {
	return d.kind != KindExchange && strings.Contains(d.Name(), ",")
}

// IsWildcard reports whether the name has a "*" or ">" word.
func (d Destination) IsWildcard() bool {
	if d.kind == KindExchange || !strings.ContainsAny(d.Name(), "*>") {
		return false
	}
	for word := range strings.FieldsFuncSeq(d.Name(), func(r rune) bool { return r == '.' || r == ',' }) {
		if word == "*" || word == ">" {
			return true
		}
	}
	return false
}

// Members returns the destinations that a composite stands for, or else d alone.
func (d Destination) Members() []Destination {
	if !d.IsComposite() {
		return []Destination{d.bare()}
	}
	var members []Destination
	for name := range strings.SplitSeq(d.Name(), ",") {
		if m, _ := qualified(name, d.kind); m.Name() != "" {
			members = append(members, m)
		}
	}
	return members
}

// String returns the destination as "queue://name", or "" for the zero Destination.
func (d Destination) String() string {
	if d.IsZero() {
		return ""
	}
	return d.kind.String() + "://" + d.Name()
}

// bare returns d without its options.
func (d Destination) bare() Destination {
	return Destination{kind: d.kind, text: d.Name()}
}

func (d Destination) validate() error {
	name := d.Name()
	switch {
	case d.kind == 0:
		return errors.New("no destination")
	case ordinary(name):
		return nil
	case strings.TrimLeft(name, ", ") == "":
		return fmt.Errorf("the %s has no name", d.kind)
	case d.kind != KindExchange && strings.Contains(name, "://"):
		first, _, _ := strings.Cut(name, ",")
		if strings.Contains(first, "://") {
			return fmt.Errorf("%s name %q has a prefix: leave it out, or use jms.ParseDestination", d.kind, name)
		}
	}
	return checkHeader("destination name", name)
}

// ordinary reports whether name is so plain that it needs no other check, which saves time on each send.
func ordinary(name string) bool {
	for i := range len(name) {
		if c := name[i]; c <= ',' || c == ':' || c >= utf8.RuneSelf {
			return false
		}
	}
	return name != "" && len(name) <= maxHeader
}
