package broker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// The properties that a dead letter gains.
const (
	propertyCause              = "dlqDeliveryFailureCause"
	propertyOriginalExpiration = "originalExpiration"
	propertyOriginalMode       = "originalDeliveryMode"
)

// byExpiry sorts the entries that are waiting and have a time to live.
type byExpiry struct{}

func (byExpiry) slot(e *entry) *int { return &e.expirySlot }
func (byExpiry) less(a, b *entry) bool {
	return cmp.Or(cmp.Compare(a.msg.Expiration, b.msg.Expiration), cmp.Compare(a.arrival(), b.arrival())) < 0
}

func (b *Broker) watchExpiry(e *entry) {
	if e.msg.Expiration > 0 {
		b.expiries.add(e)
	}
}

func (b *Broker) expire(e *entry) {
	m := e.msg
	b.consume(e)
	b.expireMessage(e.dest, m)
}

func (b *Broker) expireMessage(d *destination, m *message) {
	d.expired++
	b.deadLetter(d, m, "java.lang.Throwable: Message Expired. Expiration:"+strconv.FormatInt(m.Expiration, 10))
	b.adviseMessage("Expired", d.name, m)
}

// deadLetterQueue returns where a destination's dead letters go.
func (p *policy) deadLetterQueue(source name) name {
	if p.DeadLetterPrefix != "" && len(p.DeadLetterPrefix)+len(source.Name) <= maxName {
		return queueName(p.DeadLetterPrefix + source.Name)
	}
	return queueName(cmp.Or(p.DeadLetterQueue, jms.DefaultDeadLetterQueue().Name()))
}

// holdsDeadLetters reports whether any policy could send its dead letters to d.
func (b *Broker) holdsDeadLetters(d *destination) bool {
	return d.name.Type == openwire.TypeQueue && slices.ContainsFunc(b.policies, func(p *policy) bool {
		if p.DeadLetterPrefix != "" {
			return strings.HasPrefix(d.name.Name, p.DeadLetterPrefix)
		}
		return d.name == p.deadLetterQueue(name{})
	})
}

// deadLetter copies a message to its dead-letter queue, unless the destination's strategy discards it.
// As on ActiveMQ, a strategy takes each message id once, however many copies of it fail.
func (b *Broker) deadLetter(d *destination, m *message, cause string) {
	p := d.policy
	to := p.deadLetterQueue(m.Destination)
	if p.deadAudit.seen(m.key()) || !m.Persistent && !p.DeadLetterNonPersistent || p.DiscardExpired && m.expired() || to == m.Destination {
		return
	}
	properties := map[string]any{}
	if m.properties()[propertyOriginalExpiration] == nil {
		properties[propertyOriginalExpiration] = m.Expiration
	}
	if !m.Persistent {
		properties[propertyOriginalMode] = "NON_PERSISTENT"
	}
	if cause != "" {
		properties[propertyCause] = cause
	}
	letter := m.redirect(to)
	letter.OriginalTransactionID, letter.TransactionID = m.TransactionID, openwire.TransactionID{}
	letter.Persistent, letter.Expiration, letter.RedeliveryCounter = true, 0, 0
	letter.editProperties(properties)
	b.publishOrLog(letter)
	b.adviseMessage("MessageDLQd", d.name, m)
}
