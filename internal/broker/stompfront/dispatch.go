package stompfront

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// transformations are those that Classic knows. It ignores any other.
var transformations = map[string]bool{
	"jms-byte": true, "jms-xml": true, "jms-json": true,
	"jms-map-xml": true, "jms-map-json": true,
	"jms-object-xml": true, "jms-object-json": true,
	"jms-advisory-xml": true, "jms-advisory-json": true,
}

func (c *converter) dispatch(md *openwire.MessageDispatch) (autoAck *openwire.MessageAck, err error) {
	s, m := c.byConsumer[md.ConsumerID.Value], md.Message
	if s == nil || m == nil && !s.browser {
		return nil, nil
	}
	if m == nil {
		c.out.Command("MESSAGE").Header("subscription", s.name).Header("browser", "end").
			Header("destination", c.show(s.destination)).Header("message-id", "0").End(nil)
		return nil, nil
	}
	headers, err := c.headers(m, md.RedeliveryCounter)
	if err != nil {
		return nil, err
	}
	body, err := c.body(m, s, headers)
	if err != nil { // Classic hangs up without a word
		return nil, err
	}
	if s.named {
		headers["subscription"] = s.name
	}
	if s.ackMode != ackClient && s.ackMode != ackIndividual {
		autoAck = (&delivery{subscription: s, message: m.MessageID}).ack(openwire.AckIndividual, openwire.TransactionID{})
	} else if ackID := c.track(s, m.MessageID); ackID != "" {
		headers["ack"] = ackID
	}
	c.out.Command("MESSAGE")
	for name, value := range headers {
		c.out.Header(name, value)
	}
	c.out.End(body)
	return autoAck, nil
}

// headers returns the message's fields, and over them its properties.
func (c *converter) headers(m *openwire.Message, redeliveries int32) (map[string]string, error) {
	properties, err := openwire.DecodeMap(m.Properties, c.limits)
	if err != nil {
		return nil, err
	}
	headers := make(map[string]string, 12+len(properties))
	put := func(name, value string) {
		if value != "" {
			headers[name] = value
		}
	}
	put("destination", c.show(m.Destination))
	put("message-id", m.MessageID.String())
	put("expires", strconv.FormatInt(m.Expiration, 10))
	put("timestamp", strconv.FormatInt(m.Timestamp, 10))
	put("priority", strconv.Itoa(int(m.Priority)))
	put("correlation-id", m.CorrelationID)
	put("type", m.JMSType)
	put("JMSXUserID", m.UserID)
	put("reply-to", c.show(m.ReplyTo))
	put("original-destination", c.show(m.OriginalDestination))
	if m.Persistent {
		put("persistent", "true")
	}
	if redeliveries > 0 {
		put("redelivered", "true")
	}
	for name, value := range properties {
		headers[name] = javaString(value)
		if m.ProducerID.SessionID != session { // Classic has those of a STOMP sender as they came
			headers[name] = garble(headers[name], m.Properties)
		}
	}
	return headers, nil
}

func javaString(value any) string {
	var items []string
	switch v := value.(type) {
	case []byte:
		return fmt.Sprintf("[B@%x", len(v)) // Java shows the array's identity, not its contents
	case []any:
		for _, item := range v {
			items = append(items, javaString(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, key+"="+javaString(v[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	if text, ok := stomp.FormatValue(value); ok {
		return text
	}
	return "null"
}

var errObject = errors.New("this broker cannot show a Java object to a STOMP client, as ActiveMQ cannot one whose class it lacks")

// body returns the frame's body, and sets the headers that describe it. Without a transformation,
// all but text and bytes are empty.
func (c *converter) body(m *openwire.Message, s *subscription, headers map[string]string) ([]byte, error) {
	kind := m.BodyKind()
	_, hadOwn := headers["transformation"]
	transform := !hadOwn && m.Destination.Type == openwire.TypeTopic && strings.HasPrefix(m.Destination.Name, "ActiveMQ.Advisory.") ||
		!hadOwn && m.JMSType == "Advisory"
	if s.transformation != "" && kind != jms.BytesBody {
		headers["transformation"], transform = s.transformation, transformations[s.transformation]
	}
	switch {
	case kind == jms.TextBody && !m.Compressed:
		return m.Content[min(4, len(m.Content)):], nil
	case kind == jms.TextBody:
		body, err := m.Body(c.limits)
		return []byte(body.Text), err
	case kind == jms.BytesBody:
		body, err := m.Body(c.limits)
		headers["content-length"] = strconv.Itoa(len(body.Bytes))
		return body.Bytes, err
	case !transform:
	case kind == jms.ObjectBody:
		return nil, errObject
	case kind == jms.MapBody:
		body, err := m.Body(c.limits)
		element := stomp.MapElement(body.Map)
		garbleValues(&element, m.Content)
		return render(&element, headers, "map", "xml"), err
	case kind == jms.NoBody && m.JMSType == "Advisory":
		element := stomp.AdvisoryElement(m.DataStructure)
		return render(&element, headers, "advisory", "json"), nil
	}
	return nil, nil
}

// garble spoils a string unless it is in encoded as standard UTF-8, which is how Classic reads it.
func garble(s string, encoded []byte) string {
	if !stomp.Garbles(s) || bytes.Contains(encoded, []byte(s)) {
		return s
	}
	return stomp.Garble(s)
}

func garbleValues(e *stomp.Element, encoded []byte) {
	e.Text = garble(e.Text, encoded)
	for i := range e.Children {
		if isKey := e.Name == "entry" && i == 0; !isKey {
			garbleValues(&e.Children[i], encoded)
		}
	}
}

// render writes an element in the format that the transformation header asks for, and makes that
// header name the kind of content if it did not.
func render(e *stomp.Element, headers map[string]string, content, defaultFormat string) []byte {
	name := cmp.Or(headers["transformation"], "jms-"+defaultFormat)
	if name == "jms-xml" || name == "jms-json" {
		name = "jms-" + content + name[len("jms"):]
	}
	if headers["transformation"] = name; strings.HasSuffix(name, "json") {
		return e.AppendJSON(nil)
	}
	return e.AppendXML(nil)
}
