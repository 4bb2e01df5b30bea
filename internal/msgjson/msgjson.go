// Package msgjson writes a message as one line of JSON, and reads it back with every type intact.
// The format is described in docs/command.md. Users keep it in files, so it can only grow.
package msgjson

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gojms/gojms/jms"
)

type message struct {
	ID                  string         `json:"id,omitempty"`
	Destination         string         `json:"destination,omitempty"`
	OriginalDestination string         `json:"originalDestination,omitempty"`
	Timestamp           time.Time      `json:"timestamp,omitzero"`
	Expiration          time.Time      `json:"expiration,omitzero"`
	Persistent          bool           `json:"persistent"`
	Priority            int            `json:"priority"`
	DeliveryCount       int            `json:"deliveryCount"`
	CorrelationID       string         `json:"correlationId,omitempty"`
	ReplyTo             string         `json:"replyTo,omitempty"`
	Type                string         `json:"type,omitempty"`
	GroupID             string         `json:"groupId,omitempty"`
	GroupSequence       int32          `json:"groupSequence,omitempty"`
	UserID              string         `json:"userId,omitempty"`
	Properties          map[string]any `json:"properties,omitempty"`
	Kind                string         `json:"kind"`
	Body                any            `json:"body,omitempty"`
}

// Marshal returns m as one line, without a line ending and without a character that a terminal
// would act on. It fails if m's body or properties cannot be decoded.
func Marshal(m *jms.Message) ([]byte, error) {
	e, err := m.Envelope()
	if err != nil {
		return nil, err
	}
	return Encode(message{
		ID: e.ID, Destination: e.Destination.String(), OriginalDestination: e.OriginalDestination.String(),
		Timestamp: printable(e.Timestamp), Expiration: printable(e.Expiration),
		Persistent: e.Persistent, Priority: m.Priority(), DeliveryCount: m.DeliveryCount(),
		CorrelationID: e.CorrelationID, ReplyTo: e.ReplyTo.String(), Type: e.Type,
		GroupID: e.GroupID, GroupSequence: e.GroupSequence, UserID: e.UserID,
		Properties: fromFields(e.Properties), Kind: e.Body.Kind.String(), Body: fromBody(e.Body),
	})
}

// MarshalBody returns what [Marshal] writes as the field "body".
func MarshalBody(b jms.Body) ([]byte, error) { return Encode(fromBody(b)) }

// printable keeps t within the years of RFC 3339. Java programs write "never" as the largest long.
func printable(t time.Time) time.Time {
	switch t = t.UTC(); {
	case t.Year() > 9999:
		return time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	case t.Year() < 0:
		return time.Time{}
	}
	return t
}

func fromBody(b jms.Body) any {
	switch b.Kind {
	case jms.TextBody:
		return b.Text
	case jms.BytesBody, jms.ObjectBody:
		return base64.StdEncoding.EncodeToString(b.Bytes)
	case jms.MapBody:
		return fromFields(b.Map)
	case jms.StreamBody:
		return fromValue(b.Stream)
	default:
		return nil
	}
}

// IsControl reports whether a terminal may act on r, or reorder the text around it.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// Encode is [json.Marshal] with every character that [IsControl] reports escaped.
func Encode(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	// JSON leaves DEL and the controls above it as they are. They can only be inside strings.
	var line []byte
	rest := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	for i := bytes.IndexFunc(rest, IsControl); i >= 0; i = bytes.IndexFunc(rest, IsControl) {
		r, size := utf8.DecodeRune(rest[i:])
		line, rest = fmt.Appendf(append(line, rest[:i]...), `\u%04x`, r), rest[i+size:]
	}
	return append(line, rest...), nil
}

// Unmarshal reads a message to be sent. Only "body" or "kind" is required, and a field that is left
// out has the value of a new message. The fields that a send sets anew are read and dropped:
// destination, timestamp, deliveryCount and userId.
func Unmarshal(line []byte) (*jms.Message, error) {
	in, err := decode(line)
	if err != nil {
		return nil, err
	}
	e := jms.Envelope{
		ID: in.ID, Expiration: in.Expiration, Persistent: in.Persistent,
		CorrelationID: in.CorrelationID, Type: in.Type, GroupID: in.GroupID, GroupSequence: in.GroupSequence,
	}
	if e.Body, err = toBody(in.Kind, in.Body); err != nil {
		return nil, err
	}
	if e.ReplyTo, err = toDestination(in.ReplyTo); err != nil {
		return nil, fmt.Errorf("replyTo: %w", err)
	}
	if e.OriginalDestination, err = toDestination(in.OriginalDestination); err != nil {
		return nil, fmt.Errorf("originalDestination: %w", err)
	}
	if e.Properties, err = toFields(in.Properties); err != nil {
		return nil, fmt.Errorf("property %w", err)
	}
	m := jms.NewMessage(e)
	if err := m.SetPriority(in.Priority); err != nil {
		return nil, err
	}
	return m, nil
}

func decode(line []byte) (message, error) {
	in := message{Persistent: true, Priority: jms.DefaultPriority}
	if !utf8.Valid(line) {
		return in, errors.New("the JSON is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&in)
	switch badTime, isTime := errors.AsType[*time.ParseError](err); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return in, errors.New("the JSON is unfinished: put each message on one line, as jq -c does")
	case isTime:
		return in, fmt.Errorf("the time %.40q is not in RFC 3339, as 2030-01-31T09:30:00+01:00 is", badTime.Value)
	case err != nil:
		return in, fmt.Errorf(`not a message such as {"body":"text"}: %w`, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return in, errors.New("there is more after the message: put each on a line of its own")
	}
	return in, nil
}

func toDestination(s string) (jms.Destination, error) {
	if s == "" {
		return jms.Destination{}, nil
	}
	return jms.ParseDestination(s)
}

func toBody(kind string, body any) (b jms.Body, err error) {
	if kind == "" && body == nil {
		return b, errors.New(`the message has neither "body" nor "kind"`)
	}
	kind = cmp.Or(kind, jms.TextBody.String())
	for b.Kind.String() != kind {
		if b.Kind++; b.Kind > jms.ObjectBody {
			return b, fmt.Errorf("kind %.40q is not none, text, bytes, map, stream or object", kind)
		}
	}
	text, isString := body.(string)
	fields, isObject := body.(map[string]any)
	values, isArray := body.([]any)
	switch {
	case b.Kind == jms.NoBody && body == nil:
	case b.Kind == jms.TextBody && isString:
		b.Text = text
	case (b.Kind == jms.BytesBody || b.Kind == jms.ObjectBody) && isString:
		b.Bytes, err = base64.StdEncoding.DecodeString(text)
	case b.Kind == jms.MapBody && isObject:
		b.Map, err = toFields(fields)
	case b.Kind == jms.StreamBody && isArray:
		b.Stream, err = toList(values)
	default:
		err = fmt.Errorf("it does not fit kind %q: text is a string, bytes and object are base64, map is an object, stream is an array", kind)
	}
	if err != nil {
		return b, fmt.Errorf("body: %w", err)
	}
	return b, nil
}
