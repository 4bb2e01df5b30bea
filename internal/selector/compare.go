package selector

import (
	"cmp"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// relation is the set of orders that make a comparison true.
type relation uint8

const (
	less relation = 1 << iota
	same
	greater
)

// comparison is one of < <= > >=.
type comparison struct {
	relation relation
	convert  bool
	right    *expr
}

func (c comparison) apply(left value, m Source) value {
	if left.void() {
		return left
	}
	if left.kind != kindOpaque {
		right := c.right.eval(m)
		if right.void() {
			return right
		}
		if right.kind != kindOpaque {
			return c.compare(left, right)
		}
	}
	return fault("cannot compare " + kindOpaque.String())
}

// equality is "=", and also IS NULL, which ActiveMQ evaluates as "= NULL".
type equality struct{ comparison }

func (e equality) apply(left value, m Source) value {
	right := e.right.eval(m)
	switch {
	case right.kind == kindFault:
		return right
	case right.kind == kindNull:
		return boolean(left.kind == kindNull)
	case left.kind == kindNull:
		return left
	case left.kind == kindOpaque || right.kind == kindOpaque:
		return boolean(sameObject(left.ref, right.ref))
	default:
		return e.compare(left, right)
	}
}

// sameObject is Java's equals, under which an array is equal only to itself.
func sameObject(l, r any) bool {
	if a, ok := l.([]byte); ok {
		b, ok := r.([]byte)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	}
	return reflect.DeepEqual(l, r)
}

func (c comparison) compare(l, r value) value {
	if c.convert && l.kind != r.kind {
		switch {
		case l.kind == kindBool && r.kind == kindString:
			return fault("cannot compare a boolean on the left with a string")
		case l.kind == kindString:
			l = convert(l.s, r.kind)
		case r.kind == kindString:
			r = convert(r.s, l.kind)
		}
	}
	k := l.kind
	if k != r.kind {
		switch {
		case !k.number() || !r.kind.number() || k == kindBig || r.kind == kindBig:
			return boolean(false)
		case k > r.kind && r.kind < kindInt:
			return boolean(false)
		case k == kindDouble && r.kind == kindFloat:
			return fault("cannot compare a double on the left with a float")
		}
		k = max(k, r.kind)
	}
	return boolean(c.relation&(1<<(order(k, l, r)+1)) != 0)
}

// order compares l and r as values of kind k, and returns -1, 0 or 1.
func order(k kind, l, r value) int {
	switch k {
	case kindString:
		return compareUTF16(l.s, r.s)
	case kindFloat:
		return compareFloats(l.asFloat(), r.asFloat())
	case kindDouble:
		return compareFloats(l.f, r.f)
	case kindBig:
		byDigits := cmp.Or(cmp.Compare(len(l.s), len(r.s)), cmp.Compare(l.s, r.s))
		return cmp.Or(cmp.Compare(l.f, r.f), byDigits*cmp.Compare(l.f, 0))
	default:
		return cmp.Compare(l.i, r.i)
	}
}

// asFloat rounds a number to the precision of a Java float.
func (v value) asFloat() float64 {
	if v.kind == kindFloat {
		return v.f
	}
	return float64(float32(v.i))
}

// compareFloats is Java's total order, in which -0 is below 0 and NaN is above everything else.
func compareFloats(l, r float64) int {
	if math.IsNaN(l) || math.IsNaN(r) {
		return cmp.Compare(r, l)
	}
	return cmp.Or(cmp.Compare(l, r), cmp.Compare(math.Copysign(1, l), math.Copysign(1, r)))
}

// compareUTF16 orders strings by UTF-16 units, which puts the characters above U+FFFF before U+E000.
func compareUTF16(l, r string) int {
	rank := func(b byte) int {
		if b == 0xEE || b == 0xEF { // these lead U+E000 to U+FFFF
			return int(b) + utf8.RuneSelf
		}
		return int(b)
	}
	for i := range min(len(l), len(r)) {
		if l[i] != r[i] {
			return cmp.Compare(rank(l[i]), rank(r[i]))
		}
	}
	return cmp.Compare(len(l), len(r))
}

// javaFloat matches what Double.valueOf accepts.
var javaFloat = regexp.MustCompile(`^[+-]?(?:NaN|Infinity|(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?` +
	`|0[xX](?:[[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)[pP][+-]?\d+)[fFdD]?)$`)

// convert reads s as a value of kind k. It returns null if it cannot.
func convert(s string, k kind) value {
	switch k {
	case kindBool:
		return boolean(strings.EqualFold(s, "true"))
	case kindByte, kindShort, kindInt, kindLong:
		if i, err := strconv.ParseInt(s, 10, 8<<(k-kindByte)); err == nil {
			return integer(k, i)
		}
	case kindFloat, kindDouble:
		s = strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
		if strings.HasSuffix(s, "NaN") && javaFloat.MatchString(s) {
			return value{kind: k, f: math.NaN()}
		}
		if javaFloat.MatchString(s) {
			f, _ := strconv.ParseFloat(strings.TrimRight(s, "fFdD"), 32<<(k-kindFloat)) // too large is infinite
			return value{kind: k, f: f}
		}
	default:
	}
	return value{}
}
