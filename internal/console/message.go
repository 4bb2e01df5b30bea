package console

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gojms/gojms/jms"
)

// The most bytes that are shown of a body, and of any other value.
const (
	maxBody  = 16 << 10
	maxValue = 1 << 10
)

// message is a message for people to read. Its values are text, since JavaScript would round a long.
type message struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Timestamp string `json:"timestamp"`
	// Source is where a dead letter, or a copy, came from.
	Source     string  `json:"source"`
	Headers    []field `json:"headers"`
	Properties []field `json:"properties"`
	Body       string  `json:"body"`
}

type field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func newMessage(m *jms.Message) message {
	e, _ := m.Envelope() // the broker's messages are decoded already
	headers := []field{
		{"Persistent", strconv.FormatBool(e.Persistent)},
		{"Priority", strconv.Itoa(m.Priority())},
		{"Redeliveries", strconv.Itoa(e.Redeliveries)},
		{"Expires", stamp(e.Expiration)},
		{"Correlation id", e.CorrelationID},
		{"Reply to", e.ReplyTo.String()},
		{"Type", e.Type},
		{"Group", e.GroupID},
	}
	return message{
		ID: e.ID, Kind: e.Body.Kind.String(), Timestamp: stamp(e.Timestamp), Source: e.OriginalDestination.String(),
		Headers:    slices.DeleteFunc(headers, func(f field) bool { return f.Value == "" }),
		Properties: fields(e.Properties), Body: shorten(bodyText(e.Body), maxBody),
	}
}

func fields(values map[string]any) []field {
	return each(slices.Sorted(maps.Keys(values)), func(name string) field { return field{name, valueText(values[name])} })
}

func valueText(v any) string {
	if c, ok := v.(jms.Char); ok {
		return string(rune(c))
	}
	return shorten(fmt.Sprint(v), maxValue)
}

func bodyText(body jms.Body) string {
	switch body.Kind {
	case jms.BytesBody, jms.ObjectBody:
		return hex.Dump(body.Bytes[:min(len(body.Bytes), maxBody)])
	case jms.MapBody:
		return strings.Join(each(fields(body.Map), func(f field) string { return f.Name + " = " + f.Value }), "\n")
	case jms.StreamBody:
		return strings.Join(each(body.Stream, valueText), "\n")
	default:
		return body.Text
	}
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "… (cut short)"
}
