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
	"strings"
	"sync"
	"testing"
)

// The prefixes of the names for which the broker has a policy.
const (
	// PriorityQueues deliver in priority order.
	PriorityQueues = "priority."
	// SmallQueues hold 1 MiB, and then hold up their senders.
	SmallQueues = "small."
	// IndividualQueues each have their own dead-letter queue: DeadLetterPrefix and the queue's name.
	IndividualQueues = "individual."
	DeadLetterPrefix = "DLQ."
	// WatchedTopics have an advisory for each message that finds no subscriber.
	WatchedTopics = "watched."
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
		{"listeners", listeners},
		{"redelivery", redelivery},
		{"dead letters", deadLetters},
		{"managed transactions", managedTransactions},
		{"templates", templates},
		{"monitoring", monitoring},
	} {
		t.Run(topic.name, func(t *testing.T) {
			t.Parallel()
			topic.tests(suite{t, b})
		})
	}
}

// RunAcross tests messages that cross between two protocols, each way, on a broker that has both URLs.
func RunAcross(t *testing.T, one, other string) {
	for _, way := range [][2]string{{one, other}, {other, one}} {
		scheme, _, _ := strings.Cut(way[0], ":")
		t.Run("from "+scheme, func(t *testing.T) {
			t.Parallel()
			crossing(suite{t, &broker{url: way[0]}}, &broker{url: way[1]})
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
