package broker

import (
	"crypto/tls"
	"log/slog"

	"github.com/gojms/gojms/jms"
)

// subscriberLimit is how many bytes may wait for a topic's non-durable subscriber. Past that its
// connection is cut, so that a client which never reads cannot use up the process's memory.
const subscriberLimit = 1 << 30

// Config holds a broker's settings. The zero value is a broker in memory, open to all.
type Config struct {
	// Dir is the data folder, if there is one.
	Dir string
	// Logins maps user names to passwords. If it is nil, everyone is let in.
	Logins map[string]string
	// TLS, if set, is required of every client.
	TLS *tls.Config
	// NoScheduler makes the broker ignore the AMQ_SCHEDULED properties.
	NoScheduler bool
	// StoreLimit, if above 0, is how many bytes of persistent messages the broker holds.
	StoreLimit int64
	// MaxFrameSize is the largest frame that it reads; 0 means the codec's default.
	MaxFrameSize int
	// Rules give destinations their policies. The last one that matches applies.
	Rules []Rule
	// Logger may be nil.
	Logger *slog.Logger
}

// Rule applies a policy to the destinations that match a pattern.
type Rule struct {
	Pattern jms.Destination
	Policy  Policy
}

// Policy is ActiveMQ's policy entry. Package mqtest describes its fields.
type Policy struct {
	Prioritized  bool
	MemoryLimit  int64
	FailWhenFull bool
	PendingLimit int
	Retain       int

	AdviseNoConsumers bool

	DeadLetterQueue         string
	DeadLetterPrefix        string
	DeadLetterNonPersistent bool
	DiscardExpired          bool
}

// policy is a Policy in force.
type policy struct {
	Policy
	patterns []pattern // none for the default
	// deadAudit belongs to the dead-letter strategy. Policies that set none share the default's.
	deadAudit *audit
}

// newPolicies returns the default policy, followed by one for each rule.
func newPolicies(rules []Rule) []*policy {
	policies := []*policy{{deadAudit: newAudit(deadAuditDepth, deadAuditProducers)}}
	for _, r := range rules {
		p := &policy{Policy: r.Policy, patterns: patternsOf(r.Pattern), deadAudit: policies[0].deadAudit}
		if p.DeadLetterQueue != "" || p.DeadLetterPrefix != "" || p.DeadLetterNonPersistent || p.DiscardExpired {
			p.deadAudit = newAudit(deadAuditDepth, deadAuditProducers)
		}
		policies = append(policies, p)
	}
	return policies
}

func (p *policy) newAudit() *audit {
	if p.patterns == nil {
		return newAudit(auditDepth, auditProducers)
	}
	return newAudit(policyAuditDepth, policyAuditProducers)
}
