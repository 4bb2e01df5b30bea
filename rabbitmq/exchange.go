// Package rabbitmq gives access to what RabbitMQ has beyond JMS: exchanges, bindings and queues
// with arguments. Plain queues and topics need none of it.
//
// The types in this package are commands, which [jms.Connection.Exec] runs:
//
//	err := conn.Exec(ctx, &rabbitmq.DeclareExchange{Name: "logs", Kind: rabbitmq.Direct})
//	err = conn.Exec(ctx, &rabbitmq.DeclareQueue{Name: "alerts", Quorum: true})
//	err = conn.Exec(ctx, &rabbitmq.Bind{Queue: "alerts", Exchange: "logs", Key: "error"})
//	err = t.Send(ctx, rabbitmq.Exchange("logs", "error"), "disk full")
//
// What they declare is durable, and each can be run again without harm. A refusal is a
// [*jms.BrokerError] whose Class is RabbitMQ's name for it, such as "PRECONDITION_FAILED".
// On any other broker the commands and the exchange destinations give [jms.ErrUnsupported].
package rabbitmq

import (
	"strings"

	"github.com/gojms/gojms/jms"
)

// Two message properties travel as the AMQP fields of the same names, for programs that use
// another client. Their values are strings.
const (
	// ContentType replaces the type that goes with the kind of body, which is "text/plain" for text
	// and JSON, and none or "application/octet-stream" for bytes.
	ContentType = "content-type"
	// ContentEncoding is passed on, and never applied to the body.
	ContentEncoding = "content-encoding"
)

// Exchange returns the destination for an exchange and a routing key. The exchange must exist.
//
// A message sent to it goes to the queues whose bindings match the key. If there are none it is
// dropped, as on a topic without subscribers; [Route.Mandatory] makes that an error.
//
// A consumer of it gets a queue of its own, bound with the key, which may be a pattern on a topic
// exchange. The queue goes with the consumer unless the subscription is durable.
func Exchange(name, key string) jms.Destination {
	return Route{Exchange: name, Key: key}.Destination()
}

// Route is what a destination of kind [jms.KindExchange] stands for.
//
// Such a destination is written "exchange://name/key", or "exchange://name?mandatory/key". In the
// name, "%", "/" and "?" are written "%25", "%2F" and "%3F". The key is written as it is.
type Route struct {
	Exchange, Key string
	// Mandatory makes a send fail with [jms.ErrRefused] if the message reaches no queue.
	Mandatory bool
}

const mandatory = "?mandatory"

var (
	escape   = strings.NewReplacer("%", "%25", "/", "%2F", "?", "%3F")
	unescape = strings.NewReplacer("%25", "%", "%2F", "/", "%2f", "/", "%3F", "?", "%3f", "?")
)

// Destination returns the destination that stands for r.
func (r Route) Destination() jms.Destination {
	name := escape.Replace(r.Exchange)
	if r.Mandatory {
		name += mandatory
	}
	return jms.NewDestination(jms.KindExchange, name+"/"+r.Key)
}

// RouteOf returns the exchange and key of a destination, and false if it is of another kind.
//
// A consumer of an exchange finds a message's own key in [jms.Message.Destination]. A consumer of
// a queue that is bound to one finds it in [jms.Message.OriginalDestination].
func RouteOf(d jms.Destination) (Route, bool) {
	if d.Kind() != jms.KindExchange {
		return Route{}, false
	}
	var r Route
	r.Exchange, r.Key, _ = strings.Cut(d.Name(), "/")
	r.Exchange, r.Mandatory = strings.CutSuffix(r.Exchange, mandatory)
	if strings.Contains(r.Exchange, "%") {
		r.Exchange = unescape.Replace(r.Exchange)
	}
	return r, true
}
