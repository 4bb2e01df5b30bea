package selector

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// token is a keyword or operator, an identifier, or a literal.
type token struct {
	// symbol is a keyword in upper case, an operator, or one of the constants below.
	symbol  string
	text    string
	offset  int
	literal value
}

// The symbols of tokens whose text varies. They read well in an error.
const (
	symbolEnd        = "the end"
	symbolIdentifier = "an identifier"
	symbolString     = "a string"
	symbolNumber     = "a number"
)

var (
	keywords = []string{
		"NOT", "AND", "OR", "BETWEEN", "LIKE", "ESCAPE", "IN", "IS", "TRUE", "FALSE", "NULL", "XPATH", "XQUERY",
	}
	operators = []string{"<>", "<=", ">=", "<", ">", "=", "(", ")", ",", "+", "-", "*", "/", "%"}

	identifierToken = regexp.MustCompile(`^[A-Za-z_$][\w$]*`)
	stringToken     = regexp.MustCompile(`^'(?:''|[^'])*'`)
	floatToken      = regexp.MustCompile(`^(?:(?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)`)
	integerToken    = regexp.MustCompile(`^(?:[1-9]\d*[lL]?|0[xX][[:xdigit:]]+|0[0-7]*)`)
)

type lexer struct {
	text   string
	offset int
	// lastBreak is the offset of the last line break. After it "--" starts no comment.
	lastBreak int
}

func newLexer(text string) lexer {
	return lexer{text: text, lastBreak: strings.LastIndexAny(text, "\r\n")}
}

// next returns the next token. With an error, only the token's offset is set.
func (l *lexer) next() (token, error) {
	l.skipSpace()
	t, err := scan(l.text[l.offset:])
	t.offset = l.offset
	l.offset += len(t.text)
	return t, err
}

func (l *lexer) skipSpace() {
	for {
		rest := strings.TrimLeft(l.text[l.offset:], " \t\n\r\f")
		l.offset = len(l.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--") && l.offset < l.lastBreak:
			l.offset += strings.IndexAny(rest, "\r\n")
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			l.offset += strings.Index(rest[2:], "*/") + len("/**/")
		default:
			return
		}
	}
}

func scan(rest string) (token, error) {
	if rest == "" {
		return token{symbol: symbolEnd}, nil
	}
	for _, op := range operators {
		if strings.HasPrefix(rest, op) {
			return token{symbol: op, text: op}, nil
		}
	}
	if text := identifierToken.FindString(rest); text != "" {
		if upper := strings.ToUpper(text); slices.Contains(keywords, upper) {
			return token{symbol: upper, text: text}, nil
		}
		return token{symbol: symbolIdentifier, text: text}, nil
	}
	if text := stringToken.FindString(rest); text != "" {
		s := strings.ReplaceAll(text[1:len(text)-1], "''", "'")
		return token{symbol: symbolString, text: text, literal: value{kind: kindString, s: s}}, nil
	}
	if text := floatToken.FindString(rest); text != "" {
		f, _ := strconv.ParseFloat(text, 64) // too large is infinite
		return token{symbol: symbolNumber, text: text, literal: double(f)}, nil
	}
	if text := integerToken.FindString(rest); text != "" {
		v, err := integerLiteral(strings.TrimRight(text, "lL"))
		return token{symbol: symbolNumber, text: text, literal: v}, err
	}
	if rest[0] == '\'' {
		return token{}, errors.New("a string has no closing quote")
	}
	return token{}, errors.New("unexpected character " + strconv.QuoteRune([]rune(rest)[0]))
}

// integerLiteral gives an int if the low 64 bits fit one, whatever the suffix.
func integerLiteral(digits string) (value, error) {
	i, err := strconv.ParseInt(digits, 0, 64)
	v := integer(kindLong, i)
	if err != nil {
		if digits[0] == '0' {
			return value{}, errors.New("a hexadecimal or octal number is too large for a long")
		}
		v = value{kind: kindBig, s: digits}
		v.f, _ = strconv.ParseFloat(digits, 64)
		for _, d := range digits {
			v.i = v.i*10 + int64(d-'0')
		}
	}
	if v.i >= math.MinInt32 && v.i <= math.MaxInt32 {
		return integer(kindInt, v.i), nil
	}
	return v, nil
}
