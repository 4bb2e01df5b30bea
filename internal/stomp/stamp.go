package stomp

import (
	"bytes"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/schedule"
	"github.com/gojms/gojms/jms"
)

// This client's own headers carry what Classic would drop or spoil. To the broker they are properties.
const (
	// HeaderID holds the broker's id for the message, or as much of its end as the sender knows, then
	// a comma and the sender's id for it. It serves over OpenWire too: no STOMP client can acknowledge
	// a message whose JMSMessageID is its sender's choice.
	HeaderID = "gojmsId"
	// HeaderExtra is followed by a number from 0. These headers together hold an [Extra].
	HeaderExtra = "gojmsExtra"
	// HeaderOriginal names a dead letter's source. A sender's passes for the broker's.
	HeaderOriginal = "original-destination"
)

// Reserved reports whether a property must not travel as a header of its own name: Classic would act
// on it, drop it or hide it, or the name would break the frame.
func Reserved(name string) bool {
	switch name {
	case "destination", "receipt", "transaction", "content-length", "amq-msg-type", "transformation",
		"correlation-id", "expires", "timestamp", "priority", "type", "reply-to", "persistent",
		"message-id", "redelivered", "subscription", "ack", HeaderOriginal, HeaderID, "",
		"JMSCorrelationID", "JMSDeliveryMode", "JMSExpiration", "JMSPriority", "JMSRedelivered", "JMSReplyTo",
		"JMSTimestamp", "JMSType", "JMSXDeliveryCount", "JMSXGroupID", "JMSXGroupSeq", "JMSXUserID":
		return true
	}
	return strings.HasPrefix(name, HeaderExtra) || strings.ContainsAny(name, ":\n\r\x00")
}

// ProducerPart lies between the connection's id and the count of its SEND frames in the id that
// Classic gives to a message that came over STOMP.
const ProducerPart = ":-1:1:"

// Extra is the part of a message that its ordinary headers cannot carry. Zero fields are absent.
type Extra struct {
	// Classic acts on the group, but does not show it to a STOMP consumer.
	GroupID       string
	GroupSequence int32
	// NoBody tells a message without a body from an empty text.
	NoBody bool
	// These replace what the headers say.
	CorrelationID, Type string
	Properties          map[string]string
	// Entries is the XML of those entries of a map body that Classic garbles for STOMP consumers.
	Entries string
}

// Encode returns the extra as text that needs no escapes. It is empty if the extra is.
func (x *Extra) Encode() string {
	if x.GroupID == "" && x.GroupSequence == 0 && !x.NoBody && x.CorrelationID == "" && x.Type == "" && x.Properties == nil && x.Entries == "" {
		return ""
	}
	values := url.Values{}
	put := func(name, value, zero string) {
		if value != zero {
			values.Set(name, value)
		}
	}
	put("group", x.GroupID, "")
	put("sequence", strconv.Itoa(int(x.GroupSequence)), "0")
	put("nobody", strconv.FormatBool(x.NoBody), "false")
	put("correlation", x.CorrelationID, "")
	put("type", x.Type, "")
	put("entries", x.Entries, "")
	for name, value := range x.Properties {
		values.Set("."+name, value)
	}
	return values.Encode()
}

// Stamps gathers this client's headers from a message that has arrived.
type Stamps struct {
	// Entries is that of the [Extra], after Apply.
	Entries string

	id     string
	extras map[string]string
}

// Take reports whether a header or property is this client's own, and keeps it if so.
func (s *Stamps) Take(name, value string) bool {
	if name == HeaderID {
		s.id = value
		return true
	}
	number, ok := strings.CutPrefix(name, HeaderExtra)
	if ok {
		if s.extras == nil {
			s.extras = map[string]string{}
		}
		s.extras[number] = value
	}
	return ok
}

// Apply puts what the stamps say into e, which has the broker's id and the other properties.
//
// A program that copies every property to a new message copies the stamps too, and that message must
// not pass for a repeat of the first. So they count only if they fit the broker's id. The scheduler
// gives its repeats new ids: these keep them, and get the rest.
func (s *Stamps) Apply(e *jms.Envelope) {
	brokerID, id, _ := strings.Cut(strings.TrimPrefix(s.id, emptyMark), ",")
	if brokerID != "" && id != "" && strings.HasSuffix(e.ID, brokerID) {
		e.ID = id
	} else if e.Properties[schedule.JobID] == nil {
		return
	}
	if s.extras == nil {
		return
	}
	var text strings.Builder
	for i := range len(s.extras) {
		text.WriteString(s.extras[strconv.Itoa(i)])
	}
	values, _ := url.ParseQuery(text.String()) // keeps the parts that are sound
	s.Entries = values.Get("entries")
	for name := range values {
		applyExtra(e, name, values.Get(name))
	}
}

func applyExtra(e *jms.Envelope, name, value string) {
	switch name {
	case "group":
		e.GroupID = value
	case "sequence":
		n, _ := strconv.ParseInt(value, 10, 32)
		e.GroupSequence = int32(n)
	case "nobody":
		if e.Body.Kind == jms.TextBody && e.Body.Text == "" {
			e.Body.Kind = jms.NoBody
		}
	case "correlation":
		e.CorrelationID = value
	case "type":
		e.Type = value
	}
	if name, ok := strings.CutPrefix(name, "."); ok {
		if e.Properties == nil {
			e.Properties = map[string]any{}
		}
		e.Properties[name] = value
	}
}

// emptyMark starts the [HeaderID] of an OpenWire message that has no content. Without it, a STOMP
// consumer cannot tell the message from one whose body Classic has left out.
const emptyMark = "empty;"

// Stamp returns the properties of an OpenWire message with the id that its sender chose among them.
func Stamp(properties map[string]any, brokerID openwire.MessageID, id string) map[string]any {
	return withStamp(properties, brokerID.String()+","+id)
}

// StampOutgoing is [Stamp] for a message that this client sends, if that has a chosen id or no content.
func StampOutgoing(properties map[string]any, brokerID openwire.MessageID, e *jms.Envelope) map[string]any {
	switch {
	case e.Body.Kind == jms.NoBody, e.Body.Kind == jms.TextBody && e.Body.Text == "":
		return withStamp(properties, emptyMark+brokerID.String()+","+e.ID)
	case e.ID != "":
		return Stamp(properties, brokerID, e.ID)
	}
	return properties
}

func withStamp(properties map[string]any, stamp string) map[string]any {
	all := make(map[string]any, len(properties)+1)
	maps.Copy(all, properties)
	all[HeaderID] = stamp
	return all
}

// MarkedEmpty reports whether the sender of a MESSAGE frame has said that it has no content.
func MarkedEmpty(f *Frame) bool { return strings.HasPrefix(f.Get(HeaderID), emptyMark) }

// session is the one that Classic makes up for a STOMP client.
const session = -1

// Stamped reports, without decoding its properties, whether [Restore] may have work to do on m.
func Stamped(m *openwire.Message) bool {
	return m.DataStructure == nil && (m.MessageID.ProducerID.SessionID == session || bytes.Contains(m.Properties, []byte(HeaderID)))
}

// Restore is for readers over OpenWire. Given a message with its properties decoded, it moves those
// that stand for something else to where they belong.
func Restore(e *jms.Envelope) {
	var stamps Stamps
	overSTOMP := strings.Contains(e.ID, ProducerPart)
	for name, value := range e.Properties {
		text, _ := value.(string)
		switch {
		case stamps.Take(name, text):
		case !overSTOMP:
			continue
		case name == HeaderOriginal:
			if e.OriginalDestination.IsZero() {
				e.OriginalDestination = ParseDestination(text)
			}
		case name != "transformation" && name != "amq-msg-type" && name != "content-length":
			continue
		}
		delete(e.Properties, name)
	}
	stamps.Apply(e)
}

// Describe returns a message without its body, as its sender gave it.
func Describe(m *openwire.Message, limits openwire.Limits) jms.Envelope {
	e := m.Headers()
	e.Properties, _ = openwire.DecodeMap(bytes.Clone(m.Properties), limits) // those that cannot be read are left out
	if Stamped(m) {
		Restore(&e)
	}
	return e
}
