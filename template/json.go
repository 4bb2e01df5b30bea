package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/gojms/gojms/jms"
)

// JSON is the default [Converter], which uses encoding/json. It writes text, and reads text, UTF-8
// bytes and map messages. With Types, it is the counterpart of Spring's Jackson converter.
type JSON struct {
	// Types maps each type id to a value of its Go type, as in {"order": Order{}}. An id is an alias
	// from Spring's typeIdMappings, or else the name of a Java class.
	//
	// If there are any, a value is sent with its id, the first in sorted order if it has several, and
	// one that has none is refused. On the way in, the id picks the type for a target that is an
	// interface. Another target needs no id, but refuses one that belongs to another type.
	Types map[string]any
	// TypeProperty is the property that carries the id: Spring's typeIdPropertyName.
	// The default is "_type".
	TypeProperty string
	// Bytes writes bytes messages, as Spring does unless its targetType is TEXT.
	Bytes bool
}

// DefaultTypeProperty is the property that carries a type id, unless another is named.
const DefaultTypeProperty = "_type"

// ToMessage implements [Converter].
func (j JSON) ToMessage(value any) (*jms.Message, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var msg *jms.Message
	if j.Bytes {
		msg = jms.NewBytesMessage(data)
	} else {
		msg = jms.NewTextMessage(string(data))
	}
	if len(j.Types) == 0 && j.TypeProperty == "" {
		return msg, nil
	}
	id := j.idOf(reflect.TypeOf(value))
	if id == "" {
		return nil, errors.New("it has no type id: add it to the converter's Types")
	}
	return msg, msg.SetProperty(cmp.Or(j.TypeProperty, DefaultTypeProperty), id)
}

func (j JSON) idOf(t reflect.Type) (first string) {
	for id, sample := range j.Types {
		if pointee(reflect.TypeOf(sample)) == pointee(t) && (first == "" || id < first) {
			first = id
		}
	}
	return first
}

// pointee returns t without its stars.
func pointee(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// FromMessage implements [Converter].
func (j JSON) FromMessage(msg *jms.Message, target any) error {
	data, err := jsonOf(msg)
	if err != nil {
		return err
	}
	into := reflect.ValueOf(target)
	if len(j.Types) == 0 || into.Kind() != reflect.Pointer || into.IsNil() {
		return json.Unmarshal(data, target)
	}
	property, _ := msg.Property(cmp.Or(j.TypeProperty, DefaultTypeProperty))
	id, _ := property.(string)
	named, wanted := reflect.TypeOf(j.Types[id]), into.Type().Elem()
	switch {
	case named == nil && wanted.Kind() == reflect.Interface:
		return fmt.Errorf("type id %.200q is not among the converter's Types", id)
	case named != nil && wanted.Kind() == reflect.Interface && named.Implements(wanted):
		value := reflect.New(named)
		if err := json.Unmarshal(data, value.Interface()); err != nil {
			return err
		}
		into.Elem().Set(value.Elem())
		return nil
	case named != nil && pointee(named) != pointee(wanted) && (wanted.Kind() == reflect.Interface || j.idOf(wanted) != ""):
		return fmt.Errorf("type id %q stands for %v", id, named)
	}
	return json.Unmarshal(data, target)
}

func jsonOf(msg *jms.Message) ([]byte, error) {
	body, err := msg.Body()
	switch {
	case err != nil:
		return nil, err
	case body.Kind == jms.TextBody:
		return []byte(body.Text), nil
	case body.Kind == jms.MapBody:
		return json.Marshal(body.Map)
	case body.Kind == jms.BytesBody && utf8.Valid(body.Bytes):
		return body.Bytes, nil
	}
	return nil, errors.New("the body is not text, UTF-8 bytes or a map")
}
