package stomp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gojms/gojms/jms"
)

// MapDepth returns how deep the elements of a map lie whose maps and lists are nested so deep.
func MapDepth(nesting int) int { return 2*nesting + 1 }

// MapElement returns the element of a map message's body, whose values are those listed at [jms.Body].
func MapElement(m map[string]any) Element {
	e := Element{Name: "map", Children: make([]Element, 0, len(m))}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		e.Children = append(e.Children, Element{Name: "entry", Children: []Element{valueElement(key), valueElement(m[key])}})
	}
	return e
}

func valueElement(value any) Element {
	var e Element
	e.Text, e.HasText = FormatValue(value)
	switch v := value.(type) {
	case string:
		e.Name = "string"
	case bool:
		e.Name = "boolean"
	case int8:
		e.Name = "byte"
	case int16:
		e.Name = "short"
	case int32:
		e.Name = "int"
	case int64:
		e.Name = "long"
	case float32:
		e.Name = "float"
	case float64:
		e.Name = "double"
	case jms.Char:
		e.Name, e.Text = "char", strings.TrimPrefix(e.Text, "\x00")
	case []byte:
		e = Element{Name: "byte-array", Text: base64.StdEncoding.EncodeToString(v), HasText: true}
	case []any:
		e.Name = "list"
		for _, item := range v {
			e.Children = append(e.Children, valueElement(item))
		}
	case map[string]any:
		e = MapElement(v)
	default:
		e.Name = "null"
	}
	return e
}

// Map is the reverse of [MapElement].
func (e *Element) Map() (map[string]any, error) {
	if e.Name != "map" && e.Name != "linked-hash-map" {
		return nil, fmt.Errorf("<%.40s> is not a map", e.Name)
	}
	m := make(map[string]any, len(e.Children))
	for _, entry := range e.Children {
		if len(entry.Children) != 2 || entry.Children[0].Name != "string" {
			return nil, errors.New("a map entry needs a string and a value")
		}
		value, err := entry.Children[1].value()
		if err != nil {
			return nil, err
		}
		m[entry.Children[0].Text] = value
	}
	return m, nil
}

func (e *Element) value() (any, error) {
	switch e.Name {
	case "null":
		return nil, nil
	case "string":
		return e.Text, nil
	case "boolean":
		return strings.EqualFold(e.Text, "true"), nil
	case "byte":
		n, err := strconv.ParseInt(e.Text, 10, 8)
		return int8(n), err
	case "short":
		n, err := strconv.ParseInt(e.Text, 10, 16)
		return int16(n), err
	case "int":
		n, err := strconv.ParseInt(e.Text, 10, 32)
		return int32(n), err
	case "long":
		return strconv.ParseInt(e.Text, 10, 64)
	case "float":
		f, err := strconv.ParseFloat(e.Text, 32)
		return float32(f), err
	case "double":
		return strconv.ParseFloat(e.Text, 64)
	case "char":
		r, _ := utf8.DecodeRuneInString(e.Text + "\x00")
		if r > math.MaxUint16 {
			return nil, fmt.Errorf("%q does not fit a Java char", r)
		}
		return jms.Char(r), nil
	case "byte-array":
		return base64.StdEncoding.DecodeString(e.Text)
	case "list":
		list := make([]any, len(e.Children))
		for i := range list {
			var err error
			if list[i], err = e.Children[i].value(); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return e.Map()
}

// Has reports whether the element, or one inside it, passes the test.
func (e *Element) Has(test func(*Element) bool) bool {
	for i := range e.Children {
		if e.Children[i].Has(test) {
			return true
		}
	}
	return test(e)
}

// Garbled returns the XML of those entries of a map whose text Classic can spoil, or "" if there are none.
func (e *Element) Garbled() string {
	part := Element{Name: e.Name}
	for _, entry := range e.Children {
		if entry.Has(func(e *Element) bool { return Garbles(e.Text) }) {
			part.Children = append(part.Children, entry)
		}
	}
	if part.Children == nil {
		return ""
	}
	return string(part.AppendXML(nil))
}

// Depth returns how deep the elements lie, counting e itself.
func (e *Element) Depth() int {
	deepest := 0
	for i := range e.Children {
		deepest = max(deepest, e.Children[i].Depth())
	}
	return deepest + 1
}

// CheckSendable says why Classic would not make a map message of the element of a map. It would
// deliver the document as text instead.
func (e *Element) CheckSendable() error {
	if e.Has(func(e *Element) bool { return e.Name == "byte-array" }) {
		return errors.New("ActiveMQ takes no bytes in a map that comes over STOMP")
	}
	for _, entry := range e.Children {
		if len(entry.Children) > 0 && entry.Children[0].Text == "" {
			return errors.New("ActiveMQ takes no map entry with an empty name")
		}
	}
	return nil
}
