package stomp

import (
	"math"
	"strconv"
	"strings"

	"github.com/gojms/gojms/jms"
)

// FormatValue writes a string, character, boolean or number as Java does. For other values it
// reports false.
func FormatValue(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case jms.Char:
		return string(rune(v)), true
	case bool:
		return strconv.FormatBool(v), true
	case int8:
		return strconv.Itoa(int(v)), true
	case int16:
		return strconv.Itoa(int(v)), true
	case int32:
		return strconv.Itoa(int(v)), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float32:
		return formatFloat(float64(v), 32), true
	case float64:
		return formatFloat(v, 64), true
	}
	return "", false
}

func formatFloat(f float64, bits int) string {
	withPoint := func(s string) string {
		if strings.Contains(s, ".") {
			return s
		}
		return s + ".0"
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(f, 'f', -1, bits))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, bits), "E")
	power, _ := strconv.Atoi(exponent)
	return withPoint(digits) + "E" + strconv.Itoa(power)
}

// Garbles reports whether Classic can spoil s as the value of a property or a map entry. It stores
// such a string in Java's modified UTF-8 and reads it back as standard UTF-8, and the two differ in
// NUL and in the characters above U+FFFF.
func Garbles(s string) bool {
	for _, first := range []byte{0, 0xf0, 0xf1, 0xf2, 0xf3, 0xf4} { // far quicker than decoding a long text
		if strings.IndexByte(s, first) >= 0 {
			return true
		}
	}
	return false
}

func garbled(r rune) bool { return r == 0 || r > math.MaxUint16 }

// Garble spoils s as Classic does.
func Garble(s string) string {
	if !Garbles(s) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if garbled(r) {
			out.WriteString("\uFFFD\uFFFD")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
