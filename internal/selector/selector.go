// Package selector parses and evaluates JMS message selectors as ActiveMQ Classic 5.17 does.
//
// Where ActiveMQ departs from the JMS specification, so does this package. NOT binds tighter than
// "=", division always gives a double, "+" joins strings, two absent properties are equal, and a
// byte or short on the right of a wider number compares false.
package selector

import (
	"errors"
	"fmt"
	"strings"
)

// ConvertStrings is a prefix under which a string that is compared with a number or a boolean is
// first converted to that type. ActiveMQ puts it before the selectors of STOMP subscriptions.
const ConvertStrings = "convert_string_expressions:"

// Source is a message as a selector sees it.
type Source interface {
	// Lookup returns a header or property, or nil if there is none. Selectors compute with bool,
	// int8, int16, int32, int64, float32, float64, jms.Char and string.
	Lookup(identifier string) any
}

// Selector is a parsed selector. It is safe for concurrent use. A nil Selector matches everything.
type Selector struct {
	text string
	root *expr
}

// Parse parses a selector. Blank text is an error. The error for XPATH, XQUERY or one of ActiveMQ's
// functions matches [errors.ErrUnsupported].
func Parse(text string) (*Selector, error) {
	body, convert := strings.CutPrefix(text, ConvertStrings)
	root, err := parse(body, convert)
	if err != nil {
		return nil, fmt.Errorf("invalid selector: %w", err)
	}
	root.needOnlyTruth()
	return &Selector{text: text, root: root}, nil
}

// Match reports whether the selector is true of m. It returns false and an error where ActiveMQ
// throws an exception, as it does when a string is multiplied.
func (s *Selector) Match(m Source) (bool, error) {
	if s == nil {
		return true, nil
	}
	v := s.root.eval(m)
	if v.kind == kindFault {
		return false, errors.New("selector: " + v.s)
	}
	return v.is(true), nil
}

// String returns the text that was parsed.
func (s *Selector) String() string {
	if s == nil {
		return ""
	}
	return s.text
}
