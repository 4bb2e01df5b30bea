package selector

import (
	"math"
	"slices"
	"strings"
)

// expr is a constant or a property, and the operators that are applied to it in turn. A long row
// of operators is thus a loop, and only nesting, which is limited, takes stack.
type expr struct {
	property string // if empty, the first value is constant
	constant value
	steps    []step
	// condition is set if the last step gives a boolean.
	condition bool
}

// step is an operator with all but its first operand. It is never applied to a fault.
type step interface {
	apply(left value, m Source) value
}

func (e *expr) eval(m Source) value {
	v := e.constant
	if e.property != "" {
		v = valueOf(m.Lookup(e.property))
	}
	for _, s := range e.steps {
		if v.kind == kindFault {
			break
		}
		v = s.apply(v, m)
	}
	return v
}

func (e *expr) isProperty() bool { return len(e.steps) == 0 && e.property != "" }
func (e *expr) isConstant() bool { return len(e.steps) == 0 && e.property == "" }

func (e *expr) isBoolean() bool {
	return e.condition || e.isConstant() && (e.constant.kind == kindBool || e.constant.kind == kindNull)
}

// compute appends a step that gives a number or a string, and test one that gives a boolean.
func (e *expr) compute(s step) { e.steps, e.condition = append(e.steps, s), false }
func (e *expr) test(s step)    { e.steps, e.condition = append(e.steps, s), true }

// needOnlyTruth marks the outermost operators, for which unknown is as good as false. There
// ActiveMQ ends an AND at an unknown, and so never meets an exception further right.
func (e *expr) needOnlyTruth() {
	for _, s := range slices.Backward(e.steps) {
		switch s := s.(type) {
		case *logic:
			s.onlyTruth = true
			s.right.needOnlyTruth()
		case *between:
			s.onlyTruth = true
			return
		default:
			return
		}
	}
}

// logic is AND or OR.
type logic struct {
	or, onlyTruth bool
	right         *expr
}

func (l *logic) apply(left value, m Source) value {
	if l.decidedBy(left) {
		return left
	}
	return l.combine(left, l.right.eval(m))
}

func (l *logic) decidedBy(left value) bool {
	return left.is(l.or) || left.kind == kindFault || l.onlyTruth && !l.or && left.kind == kindNull
}

func (l *logic) combine(left, right value) value {
	if right.is(!l.or) {
		return left
	}
	return right
}

// between is BETWEEN or, with or set, NOT BETWEEN.
type between struct {
	logic
	low, high comparison
}

func (b *between) apply(v value, m Source) value {
	left := b.low.apply(v, m)
	if b.decidedBy(left) {
		return left
	}
	return b.combine(left, b.high.apply(v, m))
}

type not struct{}

func (not) apply(v value, _ Source) value {
	if v.void() {
		return v
	}
	return boolean(v.is(false))
}

// truth makes a condition of a property.
type truth struct{}

func (truth) apply(v value, _ Source) value {
	if v.void() {
		return v
	}
	return boolean(v.is(true))
}

// in is IN, with its list.
type in map[string]bool

func (list in) apply(v value, _ Source) value {
	if v.kind != kindString {
		return value{}
	}
	return boolean(list[v.s])
}

type negate struct{}

func (negate) apply(v value, _ Source) value {
	switch v.kind {
	case kindByte, kindShort:
		return fault("cannot negate a " + v.kind.String())
	case kindInt:
		return integer(kindInt, int64(-int32(v.i)))
	case kindLong:
		return integer(kindLong, -v.i)
	case kindFloat, kindDouble, kindBig:
		if v.s == "9223372036854775808" {
			return integer(kindLong, math.MinInt64)
		}
		v.i, v.f = -v.i, -v.f
		return v
	default:
		return value{}
	}
}

// arithmetic is one of + - * / %, applied with each of terms in turn.
type arithmetic struct {
	op    byte
	terms []*expr
}

func (a *arithmetic) apply(left value, m Source) value {
	if a.op == '+' && left.kind == kindString {
		return a.join(left.s, m)
	}
	for _, term := range a.terms {
		if left.void() {
			break
		}
		right := term.eval(m)
		if right.void() {
			return right
		}
		left = calculate(a.op, left, right)
	}
	return left
}

// maxJoined bounds the string that a selector can build by naming a large property many times.
const maxJoined = 16 << 20

func (a *arithmetic) join(first string, m Source) value {
	var joined strings.Builder
	joined.WriteString(first)
	for _, term := range a.terms {
		v := term.eval(m)
		if v.void() {
			return v
		}
		joined.WriteString(v.String())
		if joined.Len() > maxJoined {
			return fault("a joined string is longer than the limit of 16 MiB")
		}
	}
	return value{kind: kindString, s: joined.String()}
}

func calculate(op byte, l, r value) value {
	switch {
	case !l.kind.number() || !r.kind.number():
		return fault("cannot calculate " + l.kind.String() + " " + string(op) + " " + r.kind.String())
	case op == '/':
		return double(l.f / r.f)
	case op == '%':
		return double(math.Mod(l.f, r.f))
	case l.kind.floating() || r.kind.floating():
		return double(operate(op, l.f, r.f))
	case l.kind == kindLong || r.kind == kindLong:
		return integer(kindLong, operate(op, l.i, r.i))
	default:
		return integer(kindInt, int64(operate(op, int32(l.i), int32(r.i))))
	}
}

func operate[T int32 | int64 | float64](op byte, l, r T) T {
	switch op {
	case '+':
		return l + r
	case '-':
		return l - r
	default:
		return l * r
	}
}
