package selectors_test

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/gojms/gojms/jms"
)

// generator draws from small pools, so that expressions and messages often meet.
type generator struct{ *rand.Rand }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

var (
	words   = []string{"", "a", "ab", "abc", "A", "a_c", "a%", "it's", "1", "2.5", "true", "é", "a\nb", "a.c", `a\c`}
	numbers = []any{
		int8(1), int8(-128), int16(2), int16(300), int32(0), int32(1), int32(2), int32(-3), int32(math.MaxInt32),
		int64(1), int64(2), int64(1 << 31), int64(math.MinInt64), int64(1<<53 + 1),
		float32(1), float32(2.5), float32(0.1), 1.0, 2.5, 0.1, math.Copysign(0, -1), 1e20, math.NaN(), math.Inf(1),
	}
)

// message has, mostly, numbers in n and m, strings in s and t, and a boolean in b.
func (g generator) message() *jms.Message {
	e := jms.Envelope{
		Persistent: g.oneIn(2), Priority: uint8(g.IntN(10)), Type: pick(g, words...), CorrelationID: pick(g, words...),
		GroupID: pick(g, "", "a"), GroupSequence: g.Int32N(3), ReplyTo: pick(g, jms.Destination{}, jms.Queue("a")),
		Properties: map[string]any{},
	}
	for _, name := range []string{"n", "m", "s", "t", "b"} {
		number, word, boolean := pick(g, numbers...), pick(g, words...), g.oneIn(2)
		switch {
		case g.oneIn(6):
		case g.oneIn(8):
			e.Properties[name] = pick[any](g, number, word, boolean, jms.Char('a'), nil)
		default:
			e.Properties[name] = map[string]any{"n": number, "m": number, "s": word, "t": word, "b": boolean}[name]
		}
	}
	return jms.NewMessage(e)
}

// selector is mostly well formed and well typed.
func (g generator) selector() string {
	text := g.condition(3)
	if g.oneIn(10) {
		tokens := strings.Split(text, " ")
		tokens[g.IntN(len(tokens))] = pick(g, "", "(", ")", "NOT", "NULL", "'", "1x", "08", "!=", "/* c */", `"s"`, "é", "a.b")
		text = strings.Join(tokens, " ")
	}
	return text
}

func join(tokens ...string) string { return strings.Join(tokens, " ") }

func (g generator) condition(depth int) string {
	not := pick(g, "", "", "NOT")
	switch kind := g.IntN(8 + 2*depth); kind {
	case 0, 1:
		return join(g.number(2), pick(g, "=", "<>", "<", "<=", ">", ">="), g.number(1))
	case 2:
		return join(g.text(), pick(g, "=", "=", "<>", "<>", "<", ">="), g.text())
	case 3:
		return join(g.number(1), not, "BETWEEN", g.number(0), "AND", g.number(1))
	case 4:
		pattern := quote(pick(g, "", "a", "%", "_") + pick(g, "", "%", "_", "b", ".", "!_", "!%", `\`) + pick(g, "", "%", "c", "_"))
		return join(g.textName(), not, pick(g, "LIKE", "like"), pattern, pick(g, "", "", "ESCAPE '!'", `ESCAPE '\'`))
	case 5:
		return join(g.textName(), not, "IN (", quote(pick(g, words...)), ",", quote(pick(g, words...)), ")")
	case 6:
		return join(pick(g, g.textName(), g.number(1)), "IS", not, "NULL")
	case 7:
		return join(not, pick(g, "b", "b", "JMSRedelivered", "TRUE", "false", "s"), pick(g, "", "", "= TRUE", "<> FALSE", "= b"))
	case 8:
		return join(pick(g, "", "NOT"), "(", g.condition(depth-1), ")")
	default:
		return join(g.condition(depth-1), pick(g, "AND", "OR", "and"), g.condition(depth-1))
	}
}

func (g generator) number(depth int) string {
	switch {
	case g.oneIn(30):
		return pick(g, g.text(), "b", "TRUE")
	case depth > 0 && g.oneIn(3):
		return join(g.number(depth-1), pick(g, "+", "-", "*", "/", "%"), g.number(depth-1))
	case depth > 0 && g.oneIn(8):
		return join(pick(g, "-", "+", ""), "(", g.number(depth-1), ")")
	case g.oneIn(2):
		return pick(g, "n", "n", "n", "m", "m", "JMSPriority", "JMSXGroupSeq", "JMSXDeliveryCount", "JMSExpiration", "absent")
	default:
		return pick(g, "0", "1", "1", "2", "-3", "2L", "0x12C", "02", "2.5", ".1", "1.", "1e20", "2147483647", "2147483648",
			"9007199254740993", "-9223372036854775808", "9223372036854775808")
	}
}

func (g generator) textName() string {
	return pick(g, "s", "s", "s", "t", "t", "n", "JMSType", "JMSCorrelationID", "JMSXGroupID", "JMSDeliveryMode", "JMSReplyTo", "absent")
}

func (g generator) text() string {
	switch {
	case g.oneIn(10):
		return join(g.textName(), "+", pick(g, g.text(), g.number(0)))
	case g.oneIn(2):
		return g.textName()
	case g.oneIn(8):
		return pick(g, "'PERSISTENT'", "'NON_PERSISTENT'", "'queue://a'")
	default:
		return quote(pick(g, words...))
	}
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
