package openwire

import (
	"fmt"
	"maps"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
)

// Advisory returns the map body of an advisory message. Its "kind" says what the advisory is about,
// and which other keys it can have. A string that would be empty is left out.
//
//	connection   connectionId, clientId, userName, clientIp
//	consumer     connectionId, consumerId, clientId, destination, selector, subscriptionName,
//	             prefetch (int32), browser, exclusive (bool)
//	producer     connectionId, producerId, destination
//	destination  connectionId, destination, operation ("add" or "remove")
//	remove       objectId, objectKind ("connection", "consumer" or "producer")
//	unsubscribe  connectionId, clientId, subscriptionName
//	message      messageId, producerId, destination, correlationId, type
//	broker       brokerId, brokerName, brokerUrl
//	unknown      none
//
// A destination is written as "queue://name". A connection's password is never included.
func Advisory(about wire.Object) map[string]any {
	m := describe(about)
	maps.DeleteFunc(m, func(_ string, v any) bool { return v == "" })
	return m
}

func describe(about wire.Object) map[string]any {
	switch x := about.(type) {
	case *wire.ConnectionInfo:
		return map[string]any{
			"kind": "connection", "connectionId": string(x.ConnectionID),
			"clientId": x.ClientID, "userName": x.UserName, "clientIp": x.ClientIP,
		}
	case *wire.ConsumerInfo:
		return map[string]any{
			"kind": "consumer", "connectionId": string(x.ConsumerID.ConnectionID), "consumerId": x.ConsumerID.String(),
			"clientId": x.ClientID, "destination": x.Destination.String(), "selector": x.Selector,
			"subscriptionName": x.SubscriptionName, "prefetch": x.PrefetchSize, "browser": x.Browser, "exclusive": x.Exclusive,
		}
	case *wire.ProducerInfo:
		return map[string]any{
			"kind": "producer", "connectionId": string(x.ProducerID.ConnectionID),
			"producerId": x.ProducerID.String(), "destination": x.Destination.String(),
		}
	case *wire.DestinationInfo:
		operation := "add"
		if x.Operation == wire.DestinationRemove {
			operation = "remove"
		}
		return map[string]any{
			"kind": "destination", "connectionId": string(x.ConnectionID),
			"destination": x.Destination.String(), "operation": operation,
		}
	case *wire.RemoveInfo:
		return describeRemoval(x.ObjectID)
	case *wire.RemoveSubscriptionInfo:
		return map[string]any{
			"kind": "unsubscribe", "connectionId": string(x.ConnectionID),
			"clientId": x.ClientID, "subscriptionName": x.SubscriptionName,
		}
	case *wire.Message:
		return map[string]any{
			"kind": "message", "messageId": stomp.Describe(x, wire.Limits{}).ID, "producerId": x.ProducerID.String(),
			"destination": x.Destination.String(), "correlationId": x.CorrelationID, "type": x.JMSType,
		}
	case *wire.BrokerInfo:
		return map[string]any{"kind": "broker", "brokerId": string(x.BrokerID), "brokerName": x.BrokerName, "brokerUrl": x.BrokerURL}
	default:
		return map[string]any{"kind": "unknown"}
	}
}

func describeRemoval(id wire.Object) map[string]any {
	var kind string
	switch id.(type) {
	case wire.ConnectionID:
		kind = "connection"
	case wire.ConsumerID:
		kind = "consumer"
	case wire.ProducerID:
		kind = "producer"
	default:
		return map[string]any{"kind": "remove"}
	}
	return map[string]any{"kind": "remove", "objectKind": kind, "objectId": fmt.Sprint(id)}
}
