package brokerurl

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gojms/gojms/internal/suggest"
)

// query holds the decoded value of each option that was given.
type query map[*option]string

var (
	optionsByName = map[string]*option{} // in lower case
	optionNames   []string               // of those that are not refused
)

func init() {
	for _, group := range groups {
		for _, o := range group.options {
			o.perMember = o.perMember || group.perMember
			for _, name := range o.names {
				optionsByName[strings.ToLower(name)] = o
				if o.refusal == "" {
					optionNames = append(optionNames, name)
				}
			}
		}
	}
}

const nestedPrefix = "nested."

func namesPassword(text string) bool { return strings.Contains(strings.ToLower(text), "password") }

// parseQuery reads options. afterPassword says that a password option stands before text.
func parseQuery(text string, afterPassword bool) (query, error) {
	q := query{}
	// A password with a raw "&" or "?" spills into what looks like further options.
	lastAt := strings.LastIndexByte(text, '@')
	for pair := range strings.SplitSeq(text, "&") {
		secret := afterPassword || lastAt >= 0
		lastAt -= len(pair) + 1
		if pair = trim(strings.TrimLeft(trim(pair), "?")); pair == "" {
			continue
		}
		name, value, hasValue := strings.Cut(pair, "=")
		name = trim(name)
		if len(name) > len(nestedPrefix) && strings.EqualFold(name[:len(nestedPrefix)], nestedPrefix) {
			name = name[len(nestedPrefix):]
		}
		o := optionsByName[strings.ToLower(name)]
		switch {
		case o == nil:
			return nil, unknownOption(name, secret, hasValue)
		case o.refusal != "":
			return nil, fmt.Errorf("option %s is not supported: %s", o.spelling(name), o.refusal)
		case !hasValue:
			return nil, fmt.Errorf(`option %s needs "=" and a value`, o.spelling(name))
		case holdsOption(value) && o.names[0] != "priorityURIs":
			return nil, fmt.Errorf(`option %s must be %s, with "&" before the next option`, o.spelling(name), o.takes)
		}
		value, err := url.QueryUnescape(trim(value))
		if err != nil {
			return nil, fmt.Errorf(`option %s has a "%%" that starts no escape; write it as %%25`, o.spelling(name))
		}
		if err := q.set(o, value); err != nil {
			return nil, err
		}
		afterPassword = afterPassword || namesPassword(pair)
	}
	return q, nil
}

var laterOption = regexp.MustCompile(`(?i)[;?,\s](?:nested\.)?([\w.]+)\s*=`)

// holdsOption reports whether a value runs on into another option. As text, it would hide that
// option, and put a password where a user name or a client id is shown.
func holdsOption(value string) bool {
	return slices.ContainsFunc(laterOption.FindAllStringSubmatch(value, -1), func(match []string) bool {
		return optionsByName[strings.ToLower(match[1])] != nil
	})
}

func (q query) set(o *option, value string) error {
	if earlier, ok := q[o]; ok && earlier != value {
		return fmt.Errorf("option %s is given twice, with different values", o.names[0])
	}
	q[o] = value
	return nil
}

// hoist copies to shared those of a member's options that concern the whole connection.
func (q query) hoist(shared query) error {
	for o := range allOptions {
		if value, ok := q[o]; ok && !o.perMember {
			if err := shared.set(o, value); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	plainWord = regexp.MustCompile(`^[\w.+-]{1,24}$`)
	// A name is quoted up to where a password with no "=" before it could start.
	safeName = regexp.MustCompile(`(?i)^([\w.-]{0,80}?pas+w(or)?d|[\w.-]{0,80})`)
)

// apply goes in the table's order, so that the order in the URL makes no difference.
func (q query) apply(s *settings) error {
	for o := range allOptions {
		value, ok := q[o]
		if !ok {
			continue
		}
		err := o.apply(s, value)
		switch {
		case err == nil:
		case !errors.Is(err, errBadValue):
			return fmt.Errorf("option %s: %w", o.names[0], err)
		case plainWord.MatchString(value):
			return fmt.Errorf("option %s must be %s, not %q", o.names[0], o.takes, value)
		default:
			return fmt.Errorf(`option %s must be %s, with "&" before the next option`, o.names[0], o.takes)
		}
	}
	return nil
}

func unknownOption(name string, secret, hasValue bool) error {
	name = safeName.FindString(name)
	near, found := nearestOption(name)
	lower := strings.ToLower(name)
	switch {
	case secret && (!found || !hasValue): // the end of a password can resemble a short name by chance
		return errors.New(`an unknown option is not shown, as it may be part of a password; in a password, write "&" as %26 and "?" as %3F`)
	case strings.HasPrefix(lower, "transport."):
		return fmt.Errorf("option %s is not supported: %s", name, brokerOnly)
	case strings.HasPrefix(lower, "consumer."):
		return fmt.Errorf(`option %s belongs to a destination, as in "orders?consumer.prefetchSize=10"`, name)
	case strings.HasPrefix(lower, "jms.blobtransferpolicy."):
		return fmt.Errorf("option %s is not supported: there are no blob messages", name)
	case found:
		return fmt.Errorf("unknown option %q; did you mean %q?", name, near)
	}
	return fmt.Errorf("unknown option %q", name)
}

// nearestOption also finds a name whose prefix was left out, or is the wrong one.
func nearestOption(name string) (string, bool) {
	lastWord := func(s string) string { return s[strings.LastIndexByte(s, '.')+1:] }
	near, found := suggest.Nearest(name, optionNames)
	if found && strings.EqualFold(lastWord(near), lastWord(name)) {
		return near, true
	}
	for _, suffix := range []string{name, lastWord(name)} {
		for _, known := range optionNames {
			if strings.HasSuffix(strings.ToLower("."+known), strings.ToLower("."+suffix)) {
				return known, true
			}
		}
	}
	return near, found
}
