package amqp

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

const (
	// maxName is the most bytes in an AMQP short string, which names and keys are.
	maxName = 255
	// topicExchange carries the topics. RabbitMQ's STOMP and MQTT clients use it too.
	topicExchange = "amq.topic"
	// tempTopicPrefix starts the routing key of a temporary topic.
	tempTopicPrefix = "gojms.temp."
	// directReplies starts the names of RabbitMQ's pseudo-queues for replies. They return a mandatory
	// message even though they deliver it.
	directReplies = "amq.rabbitmq.reply-to."
)

// address is where a message is published, or what a subscriber's queue is bound to.
type address struct {
	exchange, key string
	mandatory     bool
	// queue is the kind of the queue that key names, or 0 if there is no one queue to check.
	queue jms.DestinationKind
}

func addressOf(d jms.Destination) (a address, err error) {
	name := d.Name()
	switch {
	case d.IsComposite():
		return a, unsupported("composite destinations")
	case d.IsTopic() && strings.HasPrefix(name, "ActiveMQ."), d.IsQueue() && strings.HasPrefix(name, "ActiveMQ.Statistics."):
		return a, unsupported(fmt.Sprintf("%s, which is ActiveMQ's own", d))
	case d.IsQueue() && d.IsWildcard():
		return a, unsupported("wildcards for queues")
	case d.IsQueue() && strings.HasPrefix(name, directReplies):
		a = address{key: name}
	case d.IsQueue():
		a = address{key: name, mandatory: true, queue: d.Kind()}
	case d.Kind() == jms.KindTempTopic:
		a = address{exchange: topicExchange, key: tempTopicPrefix + name}
	case d.IsTopic():
		a = address{exchange: topicExchange, key: name}
	default:
		r, _ := rabbitmq.RouteOf(d)
		a = address{exchange: r.Exchange, key: r.Key, mandatory: r.Mandatory}
	}
	if err := checkName("exchange name", a.exchange); err != nil {
		return a, err
	}
	return a, checkName("name or routing key", a.key)
}

// checkName must pass before a name reaches the library, which finds one too long only after it
// has begun to write, and then ends the connection.
func checkName(what, name string) error {
	if len(name) > maxName {
		return fmt.Errorf("the %s takes %d bytes, and RabbitMQ's limit is %d", what, len(name), maxName)
	}
	return nil
}

// bindingKey translates a topic's wildcards. As on ActiveMQ, ">" matches no words too, and ends the name.
func bindingKey(topic string) (string, error) {
	words := strings.Split(topic, ".")
	if slices.Contains(words, "#") {
		return "", unsupported(`topics with the word "#": the wildcard for all the rest is ">"`)
	}
	if i := slices.Index(words, ">"); i >= 0 {
		words = append(words[:i], "#")
	}
	return strings.Join(words, "."), nil
}

// virtualTopic returns the topic that feeds a queue named as in ActiveMQ's convention,
// "Consumer.<name>.VirtualTopic.<rest>".
func virtualTopic(queue string) (string, bool) {
	words := strings.SplitN(queue, ".", 3)
	if len(words) < 3 || words[0] != "Consumer" || !strings.HasPrefix(words[2], "VirtualTopic.") {
		return "", false
	}
	return words[2], true
}

// ownName names a queue or an exchange of this client's making. Different parts give different names.
func ownName(kind string, parts ...string) string {
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = url.PathEscape(part)
	}
	name := "gojms." + kind + "." + strings.Join(escaped, "/")
	if len(name) > maxName {
		name = fmt.Sprintf("%.180s/%x", name, sha256.Sum256([]byte(name)))
	}
	return name
}

// replyQueue reads the name in a reply-to field. A queue that the broker or a link has named is
// temporary, so that a reply does not create it anew.
func replyQueue(name string) jms.Destination {
	switch {
	case name == "":
		return jms.Destination{}
	case strings.HasPrefix(name, "ID:"), strings.HasPrefix(name, "amq."):
		return jms.NewDestination(jms.KindTempQueue, name)
	default:
		return jms.Queue(name)
	}
}
