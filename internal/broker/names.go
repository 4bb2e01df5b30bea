package broker

import (
	"slices"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// name identifies a destination.
type name = openwire.Destination

// maxName leaves room in a string of the protocol for the names that the broker derives from a
// client's, for advisory topics.
const maxName = 8 << 10

func queueName(s string) name { return name{Type: openwire.TypeQueue, Name: s} }
func topicName(s string) name { return name{Type: openwire.TypeTopic, Name: s} }

func isQueue(n name) bool { return n.Type == openwire.TypeQueue || n.Type == openwire.TypeTempQueue }

func isTemporary(n name) bool {
	return n.Type == openwire.TypeTempQueue || n.Type == openwire.TypeTempTopic
}

// members returns the destinations that a name from a client stands for.
func members(n name) ([]name, error) {
	if len(n.Name) > maxName {
		return nil, throw(classInvalidDestination, "A destination name of %d bytes is over mqtest's limit of %d", len(n.Name), maxName)
	}
	var names []name
	for _, m := range n.JMS().Members() {
		if d := openwire.DestinationOf(m); d.Name != "" {
			names = append(names, d)
		}
	}
	if len(names) == 0 {
		return nil, throw(classInvalidDestination, "Invalid destination name: a non-empty name is required")
	}
	return names, nil
}

// pattern is a destination's name that may have wildcards.
type pattern struct {
	name
	words []string // nil without wildcards
}

func newPattern(n name) pattern {
	if !n.JMS().IsWildcard() {
		return pattern{name: n}
	}
	return pattern{name: n, words: strings.Split(n.Name, ".")}
}

func patternsOf(d jms.Destination) []pattern {
	var patterns []pattern
	for _, m := range d.Members() {
		patterns = append(patterns, newPattern(openwire.DestinationOf(m)))
	}
	return patterns
}

func (p pattern) wild() bool { return p.words != nil }

// matches follows ActiveMQ, where "*" is one word and ">" is any number, even none.
func (p pattern) matches(n name) bool {
	if !p.wild() || p.Type != n.Type {
		return p.name == n
	}
	rest, more := n.Name, true
	for _, want := range p.words {
		if want == ">" {
			return true
		}
		if !more {
			return false
		}
		var word string
		if word, rest, more = strings.Cut(rest, "."); want != "*" && want != word {
			return false
		}
	}
	return !more
}

func anyMatches(patterns []pattern, n name) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(n) })
}

// Covers reports whether a consumer of source gets what is sent to dest, by their names alone.
func Covers(source, dest jms.Destination) bool {
	return anyMatches(patternsOf(source), openwire.DestinationOf(dest))
}

const virtualTopicPrefix = "VirtualTopic."

// virtualTopicOf returns the topic that feeds a queue named Consumer.X.VirtualTopic.Y.
func virtualTopicOf(queue name) (name, bool) {
	rest, ok := strings.CutPrefix(queue.Name, "Consumer.")
	_, topic, _ := strings.Cut(rest, ".")
	return topicName(topic), ok && queue.Type == openwire.TypeQueue && strings.HasPrefix(topic, virtualTopicPrefix)
}
