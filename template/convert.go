package template

import (
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/gojms/gojms/jms"
)

// Converter turns Go values into messages and back. It must be safe for concurrent use.
type Converter interface {
	// ToMessage returns a new message that holds value.
	ToMessage(value any) (*jms.Message, error)
	// FromMessage stores the content of msg in what target points to. It must not change msg.
	FromMessage(msg *jms.Message, target any) error
}

func orJSON(c Converter) Converter {
	if c == nil {
		return plainJSON
	}
	return c
}

var plainJSON Converter = JSON{}

// Encode makes a text message of a string, a bytes message of a []byte and a map message of a
// map[string]any, and returns a *jms.Message itself. The rest goes to c, or to [JSON] if c is nil.
func Encode(c Converter, value any) (*jms.Message, error) {
	if body, ok := plainBody(value); ok {
		msg := new(jms.Message)
		msg.Reset(body)
		return msg, nil
	}
	switch v := value.(type) {
	case nil:
		return nil, errors.New("the value is nil: for a message with no body, use jms.NewEmptyMessage")
	case *jms.Message:
		if v == nil {
			return nil, errors.New("the message is nil")
		}
		return v, nil
	}
	msg, err := orJSON(c).ToMessage(value)
	if err == nil && msg == nil {
		err = errors.New("the converter returned no message")
	}
	if err != nil {
		return nil, fmt.Errorf("encode %T: %w", value, err)
	}
	return msg, nil
}

// plainBody returns the body for a value that needs no converter.
func plainBody(value any) (jms.Body, bool) {
	switch v := value.(type) {
	case string:
		return jms.Body{Kind: jms.TextBody, Text: v}, true
	case []byte:
		return jms.Body{Kind: jms.BytesBody, Bytes: v}, true
	case map[string]any:
		return jms.Body{Kind: jms.MapBody, Map: v}, true
	}
	return jms.Body{}, false
}

// Decode is the reverse of [Encode]. A string and a []byte can each be read from a text or a bytes
// message, and a map[string]any from whatever c can read. The result shares no memory with msg.
func Decode[T any](c Converter, msg *jms.Message) (T, error) {
	var value T
	var err error
	if msg == nil {
		return value, errors.New("there is no message to decode")
	}
	switch target := any(&value).(type) {
	case **jms.Message:
		*target = msg
	case *string:
		*target, err = textOf(msg)
	case *[]byte:
		*target, err = bytesOf(msg)
	case *map[string]any:
		if msg.Kind() == jms.MapBody {
			*target, err = msg.Map()
		} else {
			*target, err = convert[map[string]any](c, msg)
		}
	default:
		value, err = convert[T](c, msg)
	}
	if err != nil {
		var zero T
		return zero, fmt.Errorf("decode a %s message as %v: %w", msg.Kind(), reflect.TypeFor[T](), err)
	}
	return value, nil
}

// convert is apart from Decode so that only its values escape to the heap.
func convert[T any](c Converter, msg *jms.Message) (value T, err error) {
	err = orJSON(c).FromMessage(msg, &value)
	return value, err
}

func textOf(msg *jms.Message) (string, error) {
	body, err := flatBody(msg)
	switch {
	case err != nil || body.Kind != jms.BytesBody:
		return body.Text, err
	case !utf8.Valid(body.Bytes):
		return "", errors.New("the body is not valid UTF-8")
	}
	return string(body.Bytes), nil
}

func bytesOf(msg *jms.Message) ([]byte, error) {
	if msg.Kind() == jms.BytesBody {
		return msg.Bytes()
	}
	body, err := flatBody(msg)
	return []byte(body.Text), err
}

// flatBody returns a body that is text, bytes or nothing.
func flatBody(msg *jms.Message) (jms.Body, error) {
	if k := msg.Kind(); k != jms.TextBody && k != jms.BytesBody && k != jms.NoBody {
		return jms.Body{}, errors.New("the body is neither text nor bytes")
	}
	return msg.Body()
}
