// Package conformance is one suite of behaviour tests, written against the public API and run on
// every broker and protocol. Where brokers disagree, ActiveMQ is right. Where a transport's
// [jms.Capabilities] lack a feature, the suite expects [jms.ErrUnsupported]: it skips nothing.
//
// An ActiveMQ, or a broker that stands in for one, needs the scheduler, the statistics plugin and
// the policies of integration/servers/scripts/activemq.
//
// To show that a message did not arrive, a test sends a marker after it and receives the marker.
package conformance

import (
	"sync"
	"testing"
)

// The prefixes of the queue names for which the broker has a policy.
const (
	// PriorityQueues deliver in priority order.
	PriorityQueues = "priority."
	// SmallQueues hold 1 MiB, and then hold up their senders.
	SmallQueues = "small."
	// IndividualQueues each have their own dead-letter queue: DeadLetterPrefix and the queue's name.
	IndividualQueues = "individual."
	DeadLetterPrefix = "DLQ."
)

// Run runs the suite on the broker at url, as parallel subtests of t.
func Run(t *testing.T, url string) {
	b := &broker{url: url}
	for _, topic := range []struct {
		name  string
		tests func(suite)
	}{
		{"messages", messages},
		{"sending", sending},
		{"receiving", receiving},
		{"acknowledgement", acknowledgement},
		{"transactions", transactions},
		{"dispatch", dispatch},
		{"destinations", destinations},
		{"subscriptions", subscriptions},
		{"timing", timing},
		{"flow control", flowControl},
	} {
		t.Run(topic.name, func(t *testing.T) {
			t.Parallel()
			topic.tests(suite{t, b})
		})
	}
}

// broker is what the tests of one run share.
type broker struct {
	url string
	// deadLetterTurn is held by the test that reads the shared dead-letter queue without a selector.
	deadLetterTurn sync.Mutex
}

// suite is the tests of one topic.
type suite struct {
	t      *testing.T
	broker *broker
}

func (s suite) test(name string, body func(r *rig)) {
	s.t.Run(name, func(t *testing.T) {
		t.Parallel()
		body(newRig(t, s.broker))
	})
}
