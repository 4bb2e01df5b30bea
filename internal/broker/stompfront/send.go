package stompfront

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/schedule"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

func (c *converter) send(f *stomp.Frame) error {
	header, ok := f.Lookup("destination")
	if !ok {
		return refuse("SEND received without a Destination specified!")
	}
	headers := make(map[string]string, len(f.Headers))
	for _, h := range slices.Backward(f.Headers) { // the first of a name wins
		headers[h.Name] = h.Value
	}
	m := &openwire.Message{ProducerID: c.producer(), Priority: jms.DefaultPriority, Timestamp: time.Now().UnixMilli()}
	err := c.setBody(m, headers, f.Body)
	if err != nil {
		return err
	}
	if m.Destination, err = c.destination(header, true); err != nil {
		return err
	}
	if err := c.setHeaders(m, headers); err != nil {
		return err
	}
	c.lastMessage++
	m.MessageID = openwire.MessageID{ProducerID: m.ProducerID, ProducerSequenceID: c.lastMessage}
	if m.TransactionID, err = c.transaction(f); err != nil {
		return err
	}
	c.pass(m, f)
	return nil
}

// setBody changes headers as Classic does before they become properties.
func (c *converter) setBody(m *openwire.Message, headers map[string]string, body []byte) error {
	_, counted := headers["content-length"]
	if name := headers["transformation"]; transformations[name] && name != "jms-byte" && !counted {
		err := c.setMap(m, name, body)
		if err == nil {
			return nil
		}
		headers["transformation-error"] = err.Error()
	}
	kind, stated := headers["amq-msg-type"]
	if !stated {
		delete(headers, "content-length")
	}
	switch {
	case strings.EqualFold(kind, "bytes"), !stated && counted:
		m.Kind, m.Content = openwire.TypeBytesMessage, body
	case strings.EqualFold(kind, "text"), !stated: // kept as it came, although Java reads modified UTF-8
		m.Kind = openwire.TypeTextMessage
		m.Content = append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(body)), uint32(len(body))), body...)
	default:
		return refuse("Unsupported message type '%s'", kind)
	}
	return nil
}

func (c *converter) setMap(m *openwire.Message, transformation string, document []byte) error {
	parse := stomp.ParseXML
	switch transformation {
	case "jms-map-xml":
	case "jms-map-json":
		parse = stomp.ParseJSON
	case "jms-object-xml", "jms-object-json":
		return errors.New("this broker makes no Java objects")
	default:
		return errors.New("unknown transformation: " + transformation)
	}
	element, err := parse(document, stomp.MapDepth(openwire.DefaultMaxNesting))
	if err != nil {
		return err
	}
	entries, err := element.Map()
	if err == nil {
		err = element.CheckSendable()
	}
	if err != nil {
		return err
	}
	return m.SetBody(&jms.Body{Kind: jms.MapBody, Map: entries}, false, nil, c.limits)
}

// setHeaders sets the fields and properties. The JMS names come last, and so override STOMP's.
func (c *converter) setHeaders(m *openwire.Message, headers map[string]string) (err error) {
	properties := map[string]any{}
	for _, jmsNames := range [...]bool{false, true} {
		for name, value := range headers {
			if strings.HasPrefix(name, "JMS") != jmsNames {
				continue
			}
			isField, err := c.setField(m, name, value)
			if !isField {
				properties[name], err = schedule.PropertyValue(name, value)
			}
			if err != nil {
				return fmt.Errorf("header %q: %w", name, err)
			}
		}
	}
	m.Properties, err = openwire.AppendMap(nil, properties, c.limits)
	return err
}

func (c *converter) setField(m *openwire.Message, name, value string) (isField bool, err error) {
	int32Value := func() int32 {
		var n int64
		n, err = strconv.ParseInt(value, 10, 32)
		return int32(n)
	}
	switch name {
	case "":
		err = errors.New("the name is empty")
	case "destination", "transaction", "receipt", "message-id", "redelivered", "subscription", "JMSXUserID":
	case "correlation-id", "JMSCorrelationID":
		m.CorrelationID = value
	case "type", "JMSType":
		m.JMSType = value
	case "expires", "JMSExpiration":
		m.Expiration, err = strconv.ParseInt(value, 10, 64)
	case "timestamp", "JMSTimestamp":
		m.Timestamp, err = strconv.ParseInt(value, 10, 64)
	case "priority", "JMSPriority":
		m.Priority = byte(min(max(int8(int32Value()), 0), 9))
	case "persistent":
		m.Persistent = value == "true"
	case "JMSDeliveryMode":
		m.Persistent = value == "2" || strings.EqualFold(value, "PERSISTENT") || strings.EqualFold(value, "true")
	case "reply-to":
		m.ReplyTo, err = c.destination(value, false)
		if _, unknown := errors.AsType[protocolError](err); unknown {
			m.ReplyTo = openwire.Destination{}
			return false, nil
		}
	case "JMSReplyTo":
		m.ReplyTo = guessDestination(value)
	case "JMSXGroupID":
		m.GroupID = value
	case "JMSXGroupSeq":
		m.GroupSequence = int32Value()
	case "JMSXDeliveryCount":
		m.RedeliveryCounter = int32Value() - 1
	case "JMSRedelivered":
		if strings.EqualFold(value, "true") {
			m.RedeliveryCounter = max(m.RedeliveryCounter, 1)
		}
	default:
		return false, nil
	}
	return true, err
}
