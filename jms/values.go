package jms

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"unicode/utf8"
)

const (
	// maxHeader is the longest header, in bytes of modified UTF-8, that ActiveMQ can pass to a Java
	// consumer. The broker accepts longer ones, and then drops that consumer's connection.
	maxHeader = 32766
	// maxNesting bounds lists and maps within one another. It also stops a value that holds itself.
	maxNesting = 100
)

func checkText(what, s string) error {
	if !utf8.ValidString(s) {
		return fmt.Errorf("the %s is not valid UTF-8: send binary data as []byte", what)
	}
	return nil
}

func checkHeader(what, s string) error {
	if err := checkText(what, s); err != nil || len(s) <= maxHeader/2 { // no byte takes more than two
		return err
	}
	size := len(s)
	for _, r := range s {
		if r == 0 {
			size++
		} else if r > math.MaxUint16 {
			size += 2
		}
	}
	if size > maxHeader {
		return fmt.Errorf("the %s takes %d bytes, and the limit is %d", what, size, maxHeader)
	}
	return nil
}

// copier makes deep copies of values in the types that JMS has, and adds up their size.
type copier struct{ size int }

func (c *copier) value(v any, depth int) (any, error) {
	c.size += 9
	switch x := v.(type) {
	case nil, bool, int8, int16, int32, int64, float32, float64, Char:
		return v, nil
	case int:
		return int64(x), nil
	case string:
		c.size += len(x)
		return v, checkText("string", x)
	case []byte:
		c.size += len(x)
		return bytes.Clone(x), nil
	case []any:
		return c.list(x, depth+1)
	case map[string]any:
		return c.fields(nil, x, depth+1)
	}
	plain, err := underlying(reflect.ValueOf(v))
	if err != nil {
		return nil, err
	}
	return c.value(plain, depth)
}

var errTooDeep = fmt.Errorf("lists and maps are nested more than %d deep", maxNesting)

func (c *copier) list(in []any, depth int) ([]any, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	out := make([]any, len(in))
	for i, v := range in {
		var err error
		if out[i], err = c.value(v, depth); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// fields copies in to out, which is empty or nil.
func (c *copier) fields(out, in map[string]any, depth int) (map[string]any, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	if out == nil {
		out = make(map[string]any, len(in))
	}
	for key, v := range in {
		c.size += len(key)
		err := checkHeader("name", key)
		if err == nil {
			out[key], err = c.value(v, depth)
		}
		if err != nil && depth > 1 {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%.80q: %w", key, err)
		}
	}
	return out, nil
}

// body copies a map into entries, which is empty or nil.
func (c *copier) body(in Body, entries map[string]any) (out Body, err error) {
	out.Kind = in.Kind
	switch in.Kind {
	case NoBody:
	case TextBody:
		c.size += len(in.Text)
		out.Text, err = in.Text, checkText("text", in.Text)
	case BytesBody, ObjectBody:
		c.size += len(in.Bytes)
		out.Bytes = bytes.Clone(in.Bytes)
	case MapBody:
		if out.Map, err = c.fields(entries, in.Map, 1); err != nil {
			err = fmt.Errorf("map entry %w", err)
		}
	case StreamBody:
		out.Stream, err = c.list(in.Stream, maxNesting)
		if err == errTooDeep { //nolint:errorlint // list returns it unwrapped
			err = errors.New("a stream holds no lists or maps")
		}
	default:
		err = fmt.Errorf("unknown kind of body %d", in.Kind)
	}
	return out, err
}

// underlying converts named, unsigned, slice and map types to the nearest JMS type that holds them.
func underlying(v reflect.Value) (any, error) {
	switch v.Kind() {
	case reflect.Bool:
		return v.Bool(), nil
	case reflect.String:
		return v.String(), nil
	case reflect.Int8:
		return int8(v.Int()), nil
	case reflect.Int16:
		return int16(v.Int()), nil
	case reflect.Int32:
		return int32(v.Int()), nil
	case reflect.Int, reflect.Int64:
		return v.Int(), nil
	case reflect.Uint8, reflect.Uint16:
		return int32(v.Uint()), nil
	case reflect.Uint, reflect.Uint32, reflect.Uint64:
		if v.Uint() > math.MaxInt64 {
			return nil, fmt.Errorf("%d does not fit a Java long", v.Uint())
		}
		return int64(v.Uint()), nil
	case reflect.Float32:
		return float32(v.Float()), nil
	case reflect.Float64:
		return v.Float(), nil
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return v.Bytes(), nil
		}
		list := make([]any, v.Len())
		for i := range list {
			list[i] = v.Index(i).Interface()
		}
		return list, nil
	case reflect.Map:
		if v.Type().Key().Kind() == reflect.String {
			fields := make(map[string]any, v.Len())
			for key, value := range v.Seq2() {
				fields[key.String()] = value.Interface()
			}
			return fields, nil
		}
	}
	return nil, fmt.Errorf("JMS has no type for a %s", v.Type())
}
