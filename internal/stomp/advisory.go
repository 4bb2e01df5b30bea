package stomp

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
)

// An advisory is about an OpenWire object, which Classic shows to STOMP clients field by field.
// Java's names for types and fields follow from Go's, but for those in javaNames.

var javaNames = map[string]string{
	"Message": "ActiveMQMessage", "Operation": "OperationType", "JMSType": "Type",
	"ClientIP": "ClientIp", "BrokerURL": "BrokerURL",
}

func className(goName string) string {
	return cmp.Or(javaNames[goName], strings.ReplaceAll(goName, "ID", "Id"))
}

func fieldName(goName string) string {
	name := className(goName)
	return strings.ToLower(name[:1]) + name[1:]
}

var destinationClasses = map[openwire.Type]string{
	openwire.TypeQueue: "ActiveMQQueue", openwire.TypeTempQueue: "ActiveMQTempQueue",
	openwire.TypeTopic: "ActiveMQTopic", openwire.TypeTempTopic: "ActiveMQTempTopic",
}

// subjects are the types that an advisory can be about.
var subjects = []openwire.Object{
	new(openwire.ConnectionInfo), new(openwire.ConsumerInfo), new(openwire.ProducerInfo),
	new(openwire.DestinationInfo), new(openwire.RemoveInfo), new(openwire.RemoveSubscriptionInfo),
	new(openwire.BrokerInfo), new(openwire.Message),
	openwire.ConnectionID(""),
	openwire.ConsumerID{},
	openwire.ProducerID{},
}

// AdvisoryElement returns the element of what an advisory is about, without its lists and bytes.
func AdvisoryElement(about openwire.Object) Element {
	if about == nil {
		return Element{Name: "null"}
	}
	v := reflect.Indirect(reflect.ValueOf(about))
	e, _ := describe(v, false)
	e.Name = className(v.Type().Name())
	return e
}

// describe reports false for a value that Java would leave out. Inside an id, another id is a string.
func describe(v reflect.Value, inID bool) (e Element, present bool) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool || v.CanInt() || v.CanUint():
		return Element{Text: fmt.Sprint(v), HasText: true}, true
	case v.IsZero():
		return e, false
	case kind == reflect.Interface:
		e = AdvisoryElement(v.Interface().(openwire.Object))
		e.Class = e.Name
		return e, true
	case kind == reflect.String:
		if e = (Element{Name: "value", Text: v.String(), HasText: true}); isID(v) && !inID {
			e = Element{Children: []Element{e}}
		}
		return e, true
	case kind != reflect.Struct:
		return e, false
	}
	if d, ok := reflect.TypeAssert[openwire.Destination](v); ok {
		return Element{Class: destinationClasses[d.Type], Children: []Element{valueElement(d.Name), valueElement(nil)}}, true
	}
	for _, field := range reflect.VisibleFields(v.Type()) {
		if !field.IsExported() || field.Anonymous || field.Name == "Kind" || field.Name == "Password" {
			continue
		}
		if child, ok := describe(v.FieldByIndex(field.Index), isID(v)); ok {
			child.Name = fieldName(field.Name)
			e.Children = append(e.Children, child)
		}
	}
	return e, true
}

func isID(v reflect.Value) bool { return strings.HasSuffix(v.Type().Name(), "ID") }

// Advisory is the reverse of [AdvisoryElement]. It returns nil for a type that it does not know.
func (e *Element) Advisory() openwire.Object {
	class := cmp.Or(e.Class, e.Name)
	if strings.HasPrefix(class, "ActiveMQ") && strings.HasSuffix(class, "Message") {
		class = className("Message")
	}
	for _, subject := range subjects {
		t := reflect.Indirect(reflect.ValueOf(subject)).Type()
		if className(t.Name()) != class {
			continue
		}
		v := reflect.New(t)
		if e.fill(v.Elem()); isID(v.Elem()) {
			v = v.Elem()
		}
		return v.Interface().(openwire.Object)
	}
	return nil
}

func (e *Element) fill(v reflect.Value) {
	text := e.Text
	if len(e.Children) > 0 {
		text = e.Children[0].Text
	}
	number, _ := strconv.ParseInt(text, 10, 64)
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(text == "true")
	case v.CanInt():
		v.SetInt(number)
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Interface:
		if object := e.Advisory(); object != nil {
			v.Set(reflect.ValueOf(object))
		}
	case v.Type() == reflect.TypeFor[openwire.Destination]():
		for t, class := range destinationClasses {
			if class == e.Class {
				v.Set(reflect.ValueOf(openwire.Destination{Type: t, Name: text}))
			}
		}
	case v.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(v.Type()) {
			for i := range e.Children {
				if field.IsExported() && fieldName(field.Name) == e.Children[i].Name {
					e.Children[i].fill(v.FieldByIndex(field.Index))
				}
			}
		}
	}
}
