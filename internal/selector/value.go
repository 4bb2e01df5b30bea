package selector

import (
	"fmt"
	"strconv"

	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// kind is the Java class of a value. The numbers run from the narrowest to the widest.
type kind uint8

const (
	kindNull  kind = iota // absent, or unknown in three-valued logic
	kindFault             // an exception, which ends the evaluation
	kindBool
	kindChar
	kindString
	kindOpaque // bytes, a list or a map
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindBig // an integer literal that a long cannot hold
)

var kindNames = [...]string{
	"null", "fault", "boolean", "char", "string", "bytes, list or map",
	"byte", "short", "int", "long", "float", "double", "big integer",
}

func (k kind) String() string { return kindNames[k] }
func (k kind) number() bool   { return k >= kindByte }
func (k kind) floating() bool { return k == kindFloat || k == kindDouble }

// value is an operand or result. It is passed by value so that evaluation does not allocate.
type value struct {
	kind kind
	i    int64   // a boolean, char or integer; a big integer's low 64 bits
	f    float64 // any number, as a double
	s    string  // a string, a fault's text, or a big integer's digits
	ref  any     // an opaque value
}

func boolean(b bool) value {
	if b {
		return value{kind: kindBool, i: 1}
	}
	return value{kind: kindBool}
}

func integer(k kind, i int64) value { return value{kind: k, i: i, f: float64(i)} }
func double(f float64) value        { return value{kind: kindDouble, f: f} }
func fault(text string) value       { return value{kind: kindFault, s: text} }

func valueOf(x any) value {
	switch x := x.(type) {
	case nil:
		return value{}
	case string:
		return value{kind: kindString, s: x}
	case bool:
		return boolean(x)
	case int8:
		return integer(kindByte, int64(x))
	case int16:
		return integer(kindShort, int64(x))
	case int32:
		return integer(kindInt, int64(x))
	case int64:
		return integer(kindLong, x)
	case float32:
		return value{kind: kindFloat, f: float64(x)}
	case float64:
		return double(x)
	case jms.Char:
		return value{kind: kindChar, i: int64(x)}
	default:
		return value{kind: kindOpaque, ref: x}
	}
}

// is reports whether v is the boolean b.
func (v value) is(b bool) bool { return v.kind == kindBool && (v.i == 1) == b }

// void reports whether v is null or a fault, which most operators pass on as their result.
func (v value) void() bool { return v.kind <= kindFault }

// String returns what Java's toString would.
func (v value) String() string {
	switch v.kind {
	case kindBool:
		return strconv.FormatBool(v.i == 1)
	case kindChar:
		return string(rune(v.i))
	case kindByte, kindShort, kindInt, kindLong:
		return strconv.FormatInt(v.i, 10)
	case kindFloat:
		return javaText(float32(v.f))
	case kindDouble:
		return javaText(v.f)
	case kindOpaque:
		return fmt.Sprint(v.ref)
	default:
		if v.f < 0 {
			return "-" + v.s
		}
		return v.s
	}
}

func javaText(number any) string {
	text, _ := stomp.FormatValue(number)
	return text
}
