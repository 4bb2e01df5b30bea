package interop

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/integration/servers"
)

// A scenario is one of a peer's programs, with the notes that it must return.
type scenario struct {
	name string
	want []string
}

func runJava(t *testing.T, op string, scenarios []scenario) {
	onBothBrokers(t, func(t *testing.T, b broker) {
		for _, s := range scenarios {
			t.Run(s.name, func(t *testing.T) {
				var got []string
				java.call(t, op, args{"url": b.url, "scenario": s.name, "name": servers.Unique(t)}, &got)
				assert.Equal(t, s.want, got)
			})
		}
	})
}

func TestJavaClient(t *testing.T) {
	runJava(t, "jms", []scenario{
		{"backlogLargerThanPrefetch", []string{"2500"}},
		{"recover", []string{"a", "b", "b#2", "b#2"}},
		{"individualAcks", []string{"a#2", "c#2"}},
		{"transactions", []string{"a", "a#2", "b"}},
		{"deadLetter", []string{"bad", "bad#2", "bad", "true"}},
		{"selectors", []string{"m4", "InvalidSelectorException", "m1", "m2", "m3"}},
		{"browse", []string{"a", "b", "a", "b"}},
		{"pull", []string{"null", "null", "a", "b"}},
		{"producerWindow", []string{"m0"}},
		{"durableSubscription", []string{"kept", "InvalidClientIDException", "new"}},
		{"temporaryQueue", []string{"ping", "pong", "DestinationDoesNotExistException"}},
		{"fanOut", []string{"composite", "composite", "virtual"}},
		{"exclusiveConsumer", []string{"a", "b", "c"}},
		{"delayAndExpiry", []string{"late", "true", "true"}},
		{"statistics", []string{"2", "0"}},
	})
}

func TestSpring(t *testing.T) {
	runJava(t, "spring", []scenario{
		{"conversions", []string{"héllo 😀", "[0, -1]", "{n=1}", "1.50"}},
		{"selectAndBrowse", []string{"3", "green", "red"}},
		{"transactionManager", []string{"committed"}},
		{"pool", []string{"200"}},
		{"transactedListener", []string{"the first attempt fails", "attempt 2"}},
		{"pushContainerOnATopic", []string{"news", "news"}},
		{"sendAndReceive", []string{"ONE", "TWO"}},
	})
}

func TestStompPy(t *testing.T) {
	all := []scenario{
		{"cumulative_ack", []string{"c*"}},
		{"transactions", []string{"commit", "ERROR"}},
		{"selectors", []string{"ERROR", "10", "11"}},
		{"prefetch", []string{"a", "b", "c"}},
		{"durable_subscription", []string{"kept"}},
		{"temporary_queue", []string{"remote-temp-queue", "/temp-queue/replies", "pong"}},
	}
	since11 := append([]scenario{
		{"individual_ack", []string{"a*", "c*"}},
		{"nack", []string{"bad", "/queue/NAME"}},
		{"browse", []string{"a", "b", "end", "a", "b"}},
		{"heartbeats", []string{"beating"}},
	}, all...)

	onBothBrokers(t, func(t *testing.T, b broker) {
		for version, scenarios := range map[string][]scenario{"1.0": all, "1.1": since11, "1.2": since11} {
			for _, s := range scenarios {
				t.Run(version+"/"+s.name, func(t *testing.T) {
					var got []string
					python.call(t, s.name, args{"addr": b.stomp, "version": version, "name": servers.Unique(t)}, &got)
					assert.Equal(t, s.want, got)
				})
			}
		}
	})
}
