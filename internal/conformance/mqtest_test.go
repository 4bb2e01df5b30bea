package conformance_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/conformance"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOpenWire(t *testing.T) { conformance.Run(t, start(t).URL()) }

func TestSTOMP(t *testing.T) { conformance.Run(t, "stomp://"+start(t).Addr()) }

func TestAcrossProtocols(t *testing.T) {
	b := start(t)
	conformance.RunAcross(t, b.URL(), "stomp://"+b.Addr())
}

func start(t *testing.T) *mqtest.Broker {
	return mqtest.Start(t,
		mqtest.WithPolicy(jms.Queue(conformance.PriorityQueues+">"), mqtest.Policy{Prioritized: true}),
		mqtest.WithPolicy(jms.Queue(conformance.SmallQueues+">"), mqtest.Policy{MemoryLimit: 1 << 20}),
		mqtest.WithPolicy(jms.Queue(conformance.IndividualQueues+">"), mqtest.Policy{DeadLetterPrefix: conformance.DeadLetterPrefix}),
		mqtest.WithPolicy(jms.Topic(conformance.WatchedTopics+">"), mqtest.Policy{AdviseNoConsumers: true}),
	)
}
