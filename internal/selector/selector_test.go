package selector_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/selector"
	"github.com/gojms/gojms/jms"
)

type properties map[string]any

func (p properties) Lookup(name string) any { return p[name] }

var message = properties{
	"yes": true, "no": false, "b": int8(5), "sh": int16(5), "i": int32(5), "l": int64(5),
	"f": float32(5), "d": float64(5), "tenth": float32(0.1), "nan": math.NaN(), "c": jms.Char('x'), "c2": jms.Char('y'),
	"s": "hello", "quote": "it's", "n": "10", "real": " 2.5f ", "word": "TRUE", "emoji": "😀", "last": "\uFFFD",
	"raw": []byte{1}, "raw2": []byte{1}, "list": []any{"a"}, "list2": []any{"a"}, "$_x1": "odd",
	"min": int64(math.MinInt64), "lines": "a\nb", "percent": "50%_\\",
}

// outcome tells false from unknown by asking for the negation too.
func outcome(t *testing.T, prefix, text string) string {
	t.Helper()
	for _, try := range []struct{ text, outcome string }{{text, "true"}, {"NOT (" + text + ")", "false"}} {
		s, err := selector.Parse(prefix + try.text)
		require.NoError(t, err, try.text)
		matched, err := s.Match(message)
		if err != nil {
			assert.False(t, matched)
			return "fault"
		}
		if matched {
			return try.outcome
		}
	}
	return "unknown"
}

func checkOutcomes(t *testing.T, prefix string, cases map[string][]string) {
	t.Helper()
	for want, texts := range cases {
		for _, text := range texts {
			assert.Equal(t, want, outcome(t, prefix, text), text)
		}
	}
}

func TestLogicHasThreeValues(t *testing.T) {
	checkOutcomes(t, "", map[string][]string{
		"true": {
			"yes", "TRUE", "not no", "absent OR yes", "yes OR no AND no", "absent IS NULL", "s IS NOT NULL",
			"absent = gone", "NULL IS NULL", "(absent > 1) IS NULL", "yes = TRUE", "i > 1 = yes", "s <> absent",
			"yes OR s * 2 = 1", "absent AND s * 2 = 1 OR yes", "i BETWEEN absent AND s * 2 OR yes", "NOT i = yes",
		},
		"false":   {"no", "s", "absent AND no", "no AND absent", "s = absent", "s IS NULL", "NOT i = 5", "no AND s * 2 = 1"},
		"unknown": {"absent", "NULL", "absent AND yes", "yes AND absent", "absent OR no", "absent = 1", "absent <> 1", "i > absent"},
		"fault":   {"absent OR s * 2 = 1", "NOT (absent AND s * 2 = 1)"},
	})
}

func TestNumbers(t *testing.T) {
	checkOutcomes(t, "", map[string][]string{
		"true": {
			"b = 5", "sh = 5", "i = l", "l = i", "f = 5", "f = d", "5 = d", "b = sh", "i = 0x5", "i + 3 = 010", "i = 5L",
			"d = 5.", "d = .5e1", "d = 50E-1", "i / 2 = 2.5", "i % 2 = 1", "-i % 2 = -1", "1 + 2 * 3 = 7", "9 - 3 - 2 = 4",
			"2147483647 + 1 < 0", "2147483647 + l > 0", "b * sh = 25", "i / 0 > 1e308", "--i = 5", "+i = 5",
			"min = -9223372036854775808", "18446744073709551621 = 5", "nan = nan", "nan > 1e999", "-0.0 < 0.0",
			"99999999999999999999 > 99999999999999999998", "-99999999999999999999 < -99999999999999999998",
			"i BETWEEN 5 AND 5.5", "i NOT BETWEEN 6 AND absent", "i <= 5 AND i >= 5", "c < c2", "no < yes",
			"16777217 > f", "emoji < last", "raw = raw", "list = list2",
		},
		"false": {
			"5 = b", "l = sh", "sh = b", "tenth = 0.1", "n = 10", "c = 'x'", "i = TRUE", "s > 1", "raw = raw2",
			"i BETWEEN 6 AND absent", "i NOT BETWEEN 1 AND 9", "l < 9223372036854775808",
		},
		"unknown": {"absent + 1 = 1", "1 + absent = 1", "-s = 1", "i BETWEEN 1 AND absent", "absent BETWEEN 1 AND 2"},
		"fault":   {"d = f", "-b = 1", "1 + s = 1", "yes + 1 = 1", "raw > 1", "1 < list"},
	})
}

func TestStrings(t *testing.T) {
	checkOutcomes(t, "", map[string][]string{
		"true": {
			"s = 'hello'", "quote = 'it''s'", "$_x1 <> ''", "s IN ('a', 'hello')", "s NOT IN ('a')",
			"s LIKE 'h_l%'", "s LIKE '%'", "s NOT LIKE 'H%'", "s LIKE '%e_l%'", "lines LIKE 'a_b'", "emoji LIKE '_'",
			"percent LIKE '50!%!_\\' ESCAPE '!'", `percent LIKE '%\\' ESCAPE '\'`, "s LIKE 'hel%' ESCAPE 'h'", "i NOT LIKE '5'",
			"s + i + yes + c = 'hello5truex'", "'' + d + tenth = '5.00.1'", "'' + 1e7 + 0.0001 = '1.0E71.0E-4'",
			"'' + nan + 1 / 0 + -1 / 0 = 'NaNInfinity-Infinity'", "'' + -99999999999999999999 = '-99999999999999999999'",
			"s /* a * comment */ = -- another\n 'hello'",
		},
		"false":   {"s LIKE 'h.llo'", "s LIKE ''", "s LIKE 'hel%llo'", "s LIKE 'hel!%' ESCAPE '!'", "i LIKE '5'", "s IN ('Hello')"},
		"unknown": {"S = 'hello'", "absent LIKE '%'", "i IN ('5')", "i NOT IN ('5')", "s + absent = 'hello'"},
	})
}

func TestConvertedStrings(t *testing.T) {
	checkOutcomes(t, selector.ConvertStrings, map[string][]string{
		"true": {
			"n = 10", "10 = n", "n > 9", "n = '10'", "n BETWEEN 9.5 AND 11", "n IN ('10')", "word = TRUE", "s = FALSE",
			"real = 2.5", "real < f", "b = '5'", "n + 1 = 101", "'NaN' = nan", "'0x1.4p2' = d", "s <> 1",
		},
		"false": {"word", "n + 1 = 11", "s = 1", "s > 1", "real > 2", "b < n + '0' + '0'", "'inf' = 1e999", "c = 'x'"},
		"fault": {"TRUE = word"},
	})
}

func TestBadSelectorsSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "at character 1: expected an identifier or a literal, found the end",
		"a = 'é' b":               `at character 9: expected an operator, found "b"`,
		"a = 'b":                  "no closing quote",
		`a = "b"`:                 `unexpected character '"'`,
		"a != 1":                  "unexpected character '!'",
		"größe = 1":               "unexpected character 'ö'",
		"a == 1":                  `found "="`,
		"(a = 1":                  "expected ), found the end",
		"a = 08":                  `found "8"`,
		"a = 0L":                  `found "L"`,
		"a = 1.5f":                `found "f"`,
		"a = 0x8000000000000000":  "too large",
		"a + 1":                   "expected a condition",
		"a OR 'b'":                "expected a condition",
		"NOT 1":                   "expected a condition",
		"a = NULL":                "use IS NULL",
		"a IS 1":                  "expected NULL",
		"TRUE = 1":                "a boolean cannot be compared",
		"a > 'b'":                 "compared by size",
		"a < b < c":               "compared by size",
		"a BETWEEN 'a' AND 'b'":   "compared by size",
		"a BETWEEN 1":             "expected AND",
		"a NOT = 1":               "expected BETWEEN, LIKE or IN",
		"a IN (1)":                "expected a string",
		"a IN ()":                 "expected a string",
		"'a' IN ('a')":            "IN needs an identifier",
		"a LIKE b":                "expected a string",
		"a LIKE 'b' ESCAPE ''":    "one character",
		"a LIKE 'b' ESCAPE '😀'":   "one character",
		"a = 1 -- with no break.": "expected an operator",
		"upper(a) = 'A'":          `no function "upper"`,
	} {
		_, err := selector.Parse(text)
		assert.ErrorContains(t, err, want, text)
		assert.NotErrorIs(t, err, errors.ErrUnsupported, text)
	}
}

func TestExtensionsAreRefusedByName(t *testing.T) {
	for text, name := range map[string]string{
		"xpath '/a'": "XPATH", "a AND XQUERY 'b'": "XQUERY", "REGEX('a', b)": "REGEX", "INLIST(SPLIT(a, ','), 'b')": "INLIST",
	} {
		_, err := selector.Parse(text)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.ErrorContains(t, err, name)
	}
}

func TestNestingIsLimitedAndLengthIsNot(t *testing.T) {
	nest := func(n int) string { return strings.Repeat("(", n) + "yes" + strings.Repeat(")", n) }
	assert.Equal(t, "true", outcome(t, "", nest(100)))
	for _, text := range []string{nest(101), nest(1 << 20), strings.Repeat("NOT ", 101) + "a", strings.Repeat("-", 1<<20) + "a"} {
		_, err := selector.Parse(text)
		assert.ErrorContains(t, err, "limit of 100")
	}
	assert.Equal(t, "true", outcome(t, "", strings.Repeat("no OR ", 10000)+"0"+strings.Repeat("+2-1", 10000)+" = 10000"))

	// BETWEEN reads its left side once, or this would take 2^40 steps.
	ranges := strings.Repeat("(", 40) + "absent" + strings.Repeat(" BETWEEN 1 AND 2) + 1", 40) + " IS NULL"
	assert.Equal(t, "true", outcome(t, "", ranges))
}

func matches(t *testing.T, text, s string) (bool, error) {
	t.Helper()
	sel, err := selector.Parse(text)
	require.NoError(t, err)
	return sel.Match(properties{"s": s})
}

func TestJoinedStringsAreLimited(t *testing.T) {
	_, err := matches(t, strings.Repeat("s + ", 5000)+"s = ''", strings.Repeat("a", 1<<20))
	assert.ErrorContains(t, err, "16 MiB")
}

func TestLikeAgreesWithRegularExpressions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string, n int) []rune {
		runes, out := []rune(alphabet), make([]rune, r.IntN(n))
		for i := range out {
			out[i] = runes[r.IntN(len(runes))]
		}
		return out
	}
	hits := 0
	for round := range 3000 {
		text, pattern := draw("aab😀", 10), draw("ab😀_%%", 7)
		if round%10 == 0 { // a segment of several words, cut from the text
			text = draw("aab😀", 400)
			pattern = []rune("%" + string(text[len(text)/4:len(text)*3/4]) + "_%")
			for range 6 {
				pattern[1+r.IntN(len(pattern)-2)] = []rune("_____b")[r.IntN(6)]
			}
		}
		want := regexp.MustCompile("^" + strings.NewReplacer("_", ".", "%", ".*").Replace(string(pattern)) + "$").MatchString(string(text))
		got, err := matches(t, "s LIKE '"+string(pattern)+"'", string(text))
		require.NoError(t, err)
		require.Equal(t, want, got, "%s LIKE %s", string(text), string(pattern))
		if got {
			hits++
		}
	}
	assert.Greater(t, hits, 300)
}

func TestLikeDoesNotBacktrack(t *testing.T) {
	for _, pattern := range []string{strings.Repeat("%a", 5000) + "%b%", "%" + strings.Repeat("a_", 500) + "b%"} {
		got, err := matches(t, "s LIKE '"+pattern+"'", strings.Repeat("a", 200_000))
		require.NoError(t, err)
		assert.False(t, got)
	}
}

func TestMatchDoesNotAllocate(t *testing.T) {
	s, err := selector.Parse(selector.ConvertStrings +
		"i * 2 + 1 BETWEEN 1 AND 20.5 AND s LIKE 'h%e_l%' AND s IN ('hello') AND n > 9 AND (absent = 1 OR NOT no)")
	require.NoError(t, err)
	matched := false
	assert.Zero(t, testing.AllocsPerRun(10, func() { matched, _ = s.Match(message) }))
	assert.True(t, matched)
}

func TestNilSelectorMatchesEverything(t *testing.T) {
	var s *selector.Selector
	matched, err := s.Match(message)
	require.NoError(t, err)
	assert.True(t, matched)
	assert.Empty(t, s.String())
}

// FuzzParse checks that nothing panics, and that no selector is both true and false.
func FuzzParse(f *testing.F) {
	f.Add("i * 2 NOT BETWEEN -0x1 AND 2.5e1 OR s LIKE '%e_!%%' ESCAPE '!'")
	f.Add("s + d IS NULL AND NOT (n IN ('10', '') /* c */) -- d\n")
	f.Add("raw = list OR 99999999999999999999 % b <> real")
	f.Fuzz(func(t *testing.T, text string) {
		for _, prefix := range []string{"", selector.ConvertStrings} {
			s, err := selector.Parse(prefix + text)
			if err != nil {
				continue
			}
			require.Equal(t, prefix+text, s.String())
			matched, _ := s.Match(message)
			if negation, err := selector.Parse(prefix + "NOT (" + text + ")"); err == nil && matched {
				negated, _ := negation.Match(message)
				require.False(t, negated)
			}
		}
	})
}
