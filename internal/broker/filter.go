package broker

import (
	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/selector"
)

// filter says which messages a consumer takes. The zero filter takes all.
type filter struct {
	selector *selector.Selector
	source   *selectorSource
	notFrom  openwire.ConnectionID // for noLocal
}

func (b *Broker) newFilter(info *openwire.ConsumerInfo) (f filter, err error) {
	if info.NoLocal {
		f.notFrom = info.ConsumerID.ConnectionID
	}
	if info.Selector != "" {
		if f.selector, err = selector.Parse(info.Selector); err != nil {
			return f, throw(classInvalidSelector, "%s: %v", info.Selector, err)
		}
		f.source = &b.source
	}
	return f, nil
}

func (f *filter) same(other *filter) bool {
	return f.notFrom == other.notFrom && f.selector.String() == other.selector.String()
}

func (f *filter) matches(e *entry) bool { return f.takes(e.msg, e.redeliveries) }

func (f *filter) takes(m *message, redeliveries int32) bool {
	if f.notFrom != "" && f.notFrom == m.MessageID.ProducerID.ConnectionID {
		return false
	}
	if f.selector == nil {
		return true
	}
	if f.source.msg != m {
		*f.source = selectorSource{msg: m}
	}
	f.source.redeliveries = redeliveries
	ok, _ := f.selector.Match(f.source) // as on ActiveMQ, an expression that fails does not match
	return ok
}

// selectorSource shows a message to selectors. It keeps the properties of the last one decoded.
type selectorSource struct {
	msg          *message
	redeliveries int32
	properties   map[string]any
}

// Lookup implements [selector.Source].
func (s *selectorSource) Lookup(identifier string) any {
	if value, ok := s.header(identifier); ok {
		if value == "" {
			return nil
		}
		return value
	}
	if s.properties == nil {
		s.properties = s.msg.properties()
	}
	return s.properties[identifier]
}

func (s *selectorSource) header(identifier string) (value any, ok bool) {
	switch m := s.msg; identifier {
	case "JMSDestination":
		if m.OriginalDestination != (name{}) {
			return m.OriginalDestination.String(), true
		}
		return m.Destination.String(), true
	case "JMSReplyTo":
		return m.ReplyTo.JMS().String(), true
	case "JMSType":
		return m.JMSType, true
	case "JMSDeliveryMode":
		if m.Persistent {
			return "PERSISTENT", true
		}
		return "NON_PERSISTENT", true
	case "JMSPriority":
		return int32(m.priority()), true
	case "JMSMessageID":
		return m.MessageID.String(), true
	case "JMSTimestamp":
		return m.Timestamp, true
	case "JMSCorrelationID":
		return m.CorrelationID, true
	case "JMSExpiration":
		return m.Expiration, true
	case "JMSRedelivered":
		return s.redeliveries > 0, true
	case "JMSXDeliveryCount":
		return s.redeliveries + 1, true
	case "JMSXGroupID":
		return m.GroupID, true
	case "JMSXGroupSeq":
		return m.GroupSequence, true
	case "JMSXGroupFirstForConsumer":
		return m.GroupFirstForConsumer, true
	case "JMSXUserID":
		return m.UserID, m.UserID != ""
	case "JMSXProducerTXID":
		return transactionName(m.TransactionID), !m.TransactionID.IsZero()
	case "JMSActiveMQBrokerInTime":
		return m.BrokerInTime, true
	case "JMSActiveMQBrokerOutTime":
		return m.BrokerOutTime, true
	}
	return nil, false
}
