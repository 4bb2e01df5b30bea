package jms

import (
	"errors"
	"fmt"
	"maps"
	"math"
)

// The JMSX properties, which travel as headers.
const (
	propGroupID       = "JMSXGroupID"
	propGroupSeq      = "JMSXGroupSeq"
	propGroupFirst    = "JMSXGroupFirstForConsumer"
	propUserID        = "JMSXUserID"
	propDeliveryCount = "JMSXDeliveryCount"
)

func (m *Message) properties() (map[string]any, error) {
	l := m.lazy
	if l == nil || l.decodeProperties == nil {
		return m.env.Properties, nil
	}
	l.propertiesOnce.Do(func() {
		if m.env.Properties, l.propertiesErr = l.decodeProperties(); l.propertiesErr != nil {
			l.propertiesErr = fmt.Errorf("decode the properties: %w", l.propertiesErr)
		}
	})
	return m.env.Properties, l.propertiesErr
}

// Property returns a property's value, in one of the types listed at [Body]. It also knows
// JMSXDeliveryCount, JMSXGroupID, JMSXGroupSeq, JMSXGroupFirstForConsumer and JMSXUserID.
// Properties that cannot be decoded count as absent; [Message.Properties] gives the reason.
func (m *Message) Property(name string) (any, bool) {
	e := &m.env
	switch {
	case name == propDeliveryCount:
		return int32(m.DeliveryCount()), true
	case name == propGroupID && e.GroupID != "":
		return e.GroupID, true
	case name == propGroupSeq && (e.GroupID != "" || e.GroupSequence != 0):
		return e.GroupSequence, true
	case name == propGroupFirst && e.GroupID != "":
		return e.GroupFirst, true
	case name == propUserID && e.UserID != "":
		return e.UserID, true
	}
	properties, _ := m.properties()
	value, ok := properties[name]
	return value, ok
}

// Properties returns all the properties in a new map, without the JMSX ones that travel as headers.
func (m *Message) Properties() (map[string]any, error) {
	properties, err := m.properties()
	return maps.Clone(properties), err
}

// SetProperty sets a property to a copy of value. Each Go type becomes the Java type of its size,
// so int is a long and int32 is an int. Unsigned integers widen, named types act as the type they
// are made from, and slices and maps become lists and maps.
//
// JMSXGroupID and JMSXGroupSeq set their headers. The names of other headers are refused.
func (m *Message) SetProperty(name string, value any) error {
	value, err := new(copier).value(value, 1)
	if err == nil {
		err = m.setProperty(name, value)
	}
	if err != nil {
		return fmt.Errorf("property %.80q: %w", name, err)
	}
	return nil
}

func (m *Message) setProperty(name string, value any) error {
	switch name {
	case "":
		return errors.New("the name is empty")
	case propGroupID:
		id, ok := value.(string)
		if !ok {
			return fmt.Errorf("needs a string, not %T", value)
		}
		m.env.GroupID = id
		return nil
	case propGroupSeq:
		n, ok := integer(value)
		if !ok || n < math.MinInt32 || n > math.MaxInt32 {
			return fmt.Errorf("needs a 32-bit integer, not %#v", value)
		}
		m.env.GroupSequence = int32(n)
		return nil
	case propDeliveryCount, propUserID, propGroupFirst, "JMSRedelivered", "JMSTimestamp", "JMSDestination":
		return errors.New("only the broker sets it")
	case "JMSMessageID", "JMSCorrelationID", "JMSReplyTo", "JMSType", "JMSPriority", "JMSDeliveryMode", "JMSExpiration":
		return errors.New("it is a header, with a setter and a send option of its own")
	}
	if _, err := m.properties(); err != nil {
		return err
	}
	if m.env.Properties == nil {
		m.env.Properties = map[string]any{}
	}
	m.env.Properties[name] = value
	return nil
}

// DeleteProperty removes a property, if the message has it.
func (m *Message) DeleteProperty(name string) {
	properties, _ := m.properties()
	delete(properties, name)
}

func integer(value any) (int64, bool) {
	switch n := value.(type) {
	case int8:
		return int64(n), true
	case int16:
		return int64(n), true
	case int32:
		return int64(n), true
	case int64:
		return n, true
	}
	return 0, false
}
