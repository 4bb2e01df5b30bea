package brokerurl

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gojms/gojms/internal/transport/socket"
)

// option is a row of the table that drives both the parser and the manual.
type option struct {
	// names are its spellings, the usual one first.
	names []string
	// takes describes its values, and apply parses and stores one.
	takes string
	apply func(s *settings, value string) error
	// byDefault and meaning are for the manual. An option with no meaning is checked and then ignored.
	byDefault, meaning string
	// refusal, if set, is why the option is an error.
	refusal string
	// perMember means that members may differ in it.
	perMember bool
}

type group struct {
	title     string
	perMember bool
	options   []*option
}

func allOptions(yield func(*option) bool) {
	for _, g := range groups {
		for _, o := range g.options {
			if !yield(o) {
				return
			}
		}
	}
}

// spelling returns the one of o's names that was typed, in its proper case.
func (o *option) spelling(typed string) string {
	for _, name := range o.names {
		if strings.EqualFold(name, typed) {
			return name
		}
	}
	return o.names[0]
}

func (o *option) ofMember() *option {
	o.perMember = true
	return o
}

// kind is a type of value.
type kind[T any] struct {
	takes string
	parse func(string) (T, bool)
}

var errBadValue = errors.New("bad value")

// checked returns an option, with names separated by spaces, whose set can turn a value down.
func (k kind[T]) checked(names, byDefault, meaning string, set func(*settings, T) error) *option {
	return &option{
		names: strings.Fields(names), takes: k.takes, byDefault: byDefault, meaning: meaning,
		apply: func(s *settings, text string) error {
			v, ok := k.parse(text)
			if !ok {
				return errBadValue
			}
			return set(s, v)
		},
	}
}

func (k kind[T]) option(names, byDefault, meaning string, set func(*settings, T)) *option {
	return k.checked(names, byDefault, meaning, func(s *settings, v T) error {
		set(s, v)
		return nil
	})
}

// knobs returns options that tune the Java client and mean nothing here.
func (k kind[T]) knobs(names string) []*option {
	var options []*option
	for name := range strings.FieldsSeq(names) {
		options = append(options, k.option(name, "", "", func(*settings, T) {}))
	}
	return options
}

// openWireFlag returns an option that other protocols can only leave at its default.
func openWireFlag(name string, byDefault bool, meaning string, set func(*settings, bool)) *option {
	return flag.checked(name, strconv.FormatBool(byDefault), meaning+" OpenWire only.", func(s *settings, v bool) error {
		if s.Protocol != socket.OpenWire && v != byDefault {
			return errors.New("only OpenWire (tcp:// or ssl://) can do that")
		}
		set(s, v)
		return nil
	}).ofMember()
}

func refused(names, why string) *option { return &option{names: strings.Fields(names), refusal: why} }

// forEver stands for any longer time, such as Java's Long.MAX_VALUE, and leaves room for arithmetic.
const forEver = 10 * 365 * 24 * time.Hour

var (
	text = kind[string]{"text", func(s string) (string, bool) { return s, true }}
	flag = kind[bool]{"true or false", func(s string) (bool, bool) {
		yes := strings.EqualFold(s, "true")
		return yes, yes || strings.EqualFold(s, "false")
	}}
	count        = whole("a whole number, 0 or more", 0)
	countOrNone  = whole("a whole number, or -1", -1)
	millis       = duration("a whole number of milliseconds", 0)
	millisOrNone = duration("a whole number of milliseconds, or -1", -1)
	percent      = decimal("a number from 0 to 100", 0, 100)
	factor       = decimal("a number, 0 or more", 0, math.MaxInt32)
	growth       = decimal("a number, 1 or more", 1, math.MaxInt32)
)

func whole(takes string, least int64) kind[int] {
	return kind[int]{takes, func(s string) (int, bool) {
		n, err := strconv.ParseInt(s, 10, 64)
		return int(min(n, math.MaxInt32-1)), err == nil && n >= least
	}}
}

func duration(takes string, least int64) kind[time.Duration] {
	return kind[time.Duration]{takes, func(s string) (time.Duration, bool) {
		n, err := strconv.ParseInt(s, 10, 64)
		return time.Duration(min(n, forEver.Milliseconds())) * time.Millisecond, err == nil && n >= least
	}}
}

func decimal(takes string, least, most float64) kind[float64] {
	return kind[float64]{takes, func(s string) (float64, bool) {
		f, err := strconv.ParseFloat(s, 64)
		return f, err == nil && f >= least && f <= most
	}}
}

// orOff translates Java's ways to turn a timeout off.
func orOff(d time.Duration) time.Duration {
	if d <= 0 {
		return socket.Off
	}
	return d
}
