package selector

import (
	"fmt"
	"math"
	"strconv"
	"strings"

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
		return formatFloat(v.f, 32)
	case kindDouble:
		return formatFloat(v.f, 64)
	case kindOpaque:
		return fmt.Sprint(v.ref)
	default:
		if v.f < 0 {
			return "-" + v.s
		}
		return v.s
	}
}

func formatFloat(f float64, bits int) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	format := byte('E')
	if size := math.Abs(f); size == 0 || size >= 1e-3 && size < 1e7 {
		format = 'f'
	}
	text, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, bits), "E")
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	if scientific {
		n, _ := strconv.Atoi(exponent)
		text += "E" + strconv.Itoa(n)
	}
	return text
}
