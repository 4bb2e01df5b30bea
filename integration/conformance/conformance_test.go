// Package conformance_test runs the conformance suite on real brokers.
package conformance_test

import (
	"testing"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/internal/conformance"
)

func TestMain(m *testing.M) { servers.Main(m) }

func TestActiveMQOpenWire(t *testing.T) {
	conformance.Run(t, servers.Shared(t, servers.ActiveMQ{}).URL("tcp"))
}

func TestActiveMQSTOMP(t *testing.T) {
	conformance.Run(t, servers.Shared(t, servers.ActiveMQ{}).URL("stomp"))
}

func TestRabbitMQ(t *testing.T) {
	conformance.Run(t, servers.Shared(t, servers.RabbitMQ{}).URL("amqp"))
}

func TestActiveMQAcrossProtocols(t *testing.T) {
	broker := servers.Shared(t, servers.ActiveMQ{})
	conformance.RunAcross(t, broker.URL("tcp"), broker.URL("stomp"))
}
