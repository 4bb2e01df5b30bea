package msgjson

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/gojms/gojms/jms"
)

// A value is plain JSON where that keeps its type, even through a tool that reads every number as a
// double. Otherwise it is an object whose one key is its Java type, as in {"short":5}.

// maxExact is the largest integer that a double tells from its neighbours.
const maxExact = 1<<53 - 1

func typed(name string, v any) any { return map[string]any{name: v} }

func fromValue(value any) any {
	switch v := value.(type) {
	case int8:
		return typed("byte", v)
	case int16:
		return typed("short", v)
	case int32:
		return typed("int", v)
	case int64:
		if v < -maxExact || v > maxExact {
			return typed("long", strconv.FormatInt(v, 10))
		}
	case float32:
		return typed("float", fromFloat(float64(v), 32))
	case float64:
		if v == math.Trunc(v) || math.IsNaN(v) {
			return typed("double", fromFloat(v, 64))
		}
	case jms.Char:
		if utf16.IsSurrogate(rune(v)) {
			return typed("char", fmt.Sprintf("U+%04X", uint16(v)))
		}
		return typed("char", string(rune(v)))
	case []byte:
		return typed("bytes", base64.StdEncoding.EncodeToString(v))
	case map[string]any:
		return typed("map", fromFields(v))
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			list[i] = fromValue(entry)
		}
		return list
	}
	return value
}

func fromFloat(f float64, bits int) any {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return text
	}
	return json.Number(text)
}

func fromFields(in map[string]any) map[string]any {
	out := make(map[string]any, len(in))
	for name, v := range in {
		out[name] = fromValue(v)
	}
	return out
}

func toValue(value any) (any, error) {
	switch v := value.(type) {
	case json.Number:
		if strings.ContainsAny(v.String(), ".eE") {
			return ParseValue("double", v.String())
		}
		return ParseValue("long", v.String())
	case []any:
		return toList(v)
	case map[string]any:
		return toTyped(v)
	default:
		return value, nil
	}
}

func toTyped(object map[string]any) (any, error) {
	for name, content := range object {
		if len(object) > 1 {
			break
		}
		switch c := content.(type) {
		case map[string]any:
			if name == "map" {
				return toFields(c)
			}
		case string, json.Number, bool:
			return ParseValue(name, fmt.Sprint(c))
		}
	}
	return nil, errors.New(`an object must be a typed value, such as {"int":5} or {"map":{"a":1}}`)
}

func toList(list []any) (_ []any, err error) {
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = toValue(list[i])
	}
	return list, err
}

func toFields(fields map[string]any) (_ map[string]any, err error) {
	for name, v := range fields {
		if fields[name], err = toValue(v); err != nil {
			return nil, fmt.Errorf("%.40q: %.400s", name, err.Error())
		}
	}
	return fields, nil
}

// Types lists the names that [ParseValue] takes.
const Types = "string, boolean, byte, short, int, long, float, double, char or bytes"

// ParseValue reads text as a value of the named Java type. Bytes are in base64.
func ParseValue(javaType, text string) (value any, err error) {
	switch javaType {
	case "string":
		value = text
	case "boolean", "bool":
		value, err = strconv.ParseBool(text)
	case "byte":
		value, err = parseInt[int8](text, 8)
	case "short":
		value, err = parseInt[int16](text, 16)
	case "int":
		value, err = parseInt[int32](text, 32)
	case "long":
		value, err = parseInt[int64](text, 64)
	case "float":
		var f float64
		f, err = strconv.ParseFloat(text, 32)
		value = float32(f)
	case "double":
		value, err = strconv.ParseFloat(text, 64)
	case "char":
		value, err = parseChar(text)
	case "bytes":
		value, err = base64.StdEncoding.DecodeString(text)
	default:
		return nil, fmt.Errorf("type %.40q is not %s", javaType, Types)
	}
	if err != nil {
		return nil, fmt.Errorf("%.40q does not fit the type %s", text, javaType)
	}
	return value, nil
}

func parseInt[T int8 | int16 | int32 | int64](text string, bits int) (T, error) {
	n, err := strconv.ParseInt(text, 10, bits)
	return T(n), err
}

func parseChar(text string) (jms.Char, error) {
	if units := utf16.Encode([]rune(text)); len(units) == 1 {
		return jms.Char(units[0]), nil
	}
	hex, ok := strings.CutPrefix(text, "U+")
	if !ok {
		return 0, strconv.ErrSyntax
	}
	n, err := strconv.ParseUint(hex, 16, 16)
	return jms.Char(n), err
}
