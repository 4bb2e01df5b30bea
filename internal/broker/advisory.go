package broker

import (
	"maps"
	"slices"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
)

const advisoryPrefix = "ActiveMQ.Advisory."

func isAdvisory(n name) bool {
	return n.Type == openwire.TypeTopic && strings.HasPrefix(n.Name, advisoryPrefix)
}

// about returns the end of the name of an advisory topic about one destination, as in "Consumer.Queue.orders".
func about(event string, n name) string {
	kind := ".Topic."
	if isQueue(n) {
		kind = ".Queue."
	}
	return event + kind + strings.ReplaceAll(n.Name, ",", "&sbquo;")
}

// asAdvisory makes a message one of the broker's own notices.
func (b *Broker) asAdvisory(m *message) *message {
	m.MessageID = b.ownMessageID()
	m.ProducerID = m.MessageID.ProducerID
	m.Header, m.TransactionID = openwire.Header{}, openwire.TransactionID{}
	m.Persistent, m.JMSType = false, "Advisory"
	return m
}

// advise publishes an advisory, if anyone listens. With a target, only that consumer gets it.
func (b *Broker) advise(suffix string, subject openwire.Object, properties map[string]any, target *consumer) {
	topic := topicName(advisoryPrefix + suffix)
	switch {
	case target != nil && !target.subscription.wants(topic):
		return
	case b.destinations[topic] == nil && !slices.ContainsFunc(b.seekers, func(s subscriber) bool { return s.wants(topic) }):
		return
	}
	all := map[string]any{"originBrokerId": string(b.id), "originBrokerName": brokerName, "originBrokerURL": b.url}
	maps.Copy(all, properties)
	m := b.asAdvisory(&message{Kind: openwire.TypeMessage, Destination: topic, DataStructure: subject})
	m.editProperties(all)
	switch d := b.destination(topic, nil); {
	case target == nil:
		b.enqueue(d, m)
	case target.subscription.accepts(m):
		b.sequence++
		m.MessageID.BrokerSequenceID, m.TargetConsumerID = b.sequence, target.info.ConsumerID
		b.admit(target.subscription.backlog, d, m)
	}
}

var destinationAdvisories = map[openwire.Type]string{
	openwire.TypeQueue: "Queue", openwire.TypeTopic: "Topic",
	openwire.TypeTempQueue: "TempQueue", openwire.TypeTempTopic: "TempTopic",
}

func (b *Broker) adviseDestination(info *openwire.DestinationInfo, target *consumer) {
	if !isAdvisory(info.Destination) {
		b.advise(destinationAdvisories[info.Destination.Type], info, nil, target)
	}
}

func (b *Broker) adviseConsumer(c *consumer, subject openwire.Object, target *consumer) {
	if isAdvisory(c.info.Destination) {
		return
	}
	count := 0
	for _, d := range b.matching(c.patterns) {
		count += d.consumers()
	}
	b.advise(about("Consumer", c.info.Destination), subject, map[string]any{"consumerCount": int32(count)}, target)
}

func (b *Broker) adviseProducer(p *producer, subject openwire.Object, target *consumer) {
	if len(p.dests) == 0 || isAdvisory(p.info.Destination) {
		return
	}
	count := 0
	for _, d := range p.dests {
		count += d.producers
	}
	b.advise(about("Producer", p.info.Destination), subject, map[string]any{"producerCount": int32(count)}, target)
}

// adviseMessage reports what has become of a message, without its body.
func (b *Broker) adviseMessage(event string, source name, m *message) {
	if m.JMSType == "Advisory" || isAdvisory(source) {
		return
	}
	subject := m.clone()
	subject.Content = nil
	// The spelling is ActiveMQ's.
	properties := map[string]any{"orignalMessageId": m.MessageID.String(), "orignalDestination": source.String()}
	b.advise(about(event, source), subject.wire(), properties, nil)
}

// adviseNoConsumers passes on the message itself, body and id included.
func (b *Broker) adviseNoConsumers(d *destination, m *message) {
	if d.policy.AdviseNoConsumers && !m.Persistent && !isAdvisory(d.name) {
		m = m.clone()
		m.Destination, m.TransactionID = topicName(advisoryPrefix+about("NoConsumer", d.name)), openwire.TransactionID{}
		b.enqueue(b.destination(m.Destination, nil), m)
	}
}

// replayAdvisories tells a new consumer of advisories about what exists already.
func (b *Broker) replayAdvisories(target *consumer) {
	if target.subscription == nil || !isAdvisory(target.info.Destination) {
		return
	}
	for _, d := range slices.Collect(maps.Values(b.destinations)) {
		b.adviseDestination(d.info, target)
	}
	// Every Java connection watches temporary destinations, and that must not cost a pass over all the others.
	if !slices.ContainsFunc(target.patterns, func(p pattern) bool { return !strings.HasPrefix(p.Name, advisoryPrefix+"Temp") }) {
		return
	}
	for _, c := range b.byID {
		b.advise("Connection", c.info, nil, target)
		for _, p := range c.producers {
			b.adviseProducer(p, p.info, target)
		}
		for _, con := range c.consumers {
			b.adviseConsumer(con, con.info, target)
		}
	}
}
