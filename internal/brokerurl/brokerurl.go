// Package brokerurl reads broker URLs, as ActiveMQ's Java client does and as people type them.
//
// No error quotes a URL. An error quotes a part of one only if that part cannot be a password, even
// one whose special characters were left unescaped.
package brokerurl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/jms"
)

// maxLength is the most bytes that a URL may have.
const maxLength = 64 << 10

// URL is all that a broker URL says.
type URL struct {
	Members []Member
	// List is false for a plain URL, which follows no cluster updates.
	List     bool
	Failover failover.Config
	Client   jms.Config
}

// Login returns the first login that a member has.
func (u URL) Login() (user, password string) {
	for _, m := range u.Members {
		if m.User != "" || m.Password != "" {
			return m.User, m.Password
		}
	}
	return "", ""
}

// Parse reads a plain URL or a list.
func Parse(text string) (URL, error) {
	u, err := parse(text)
	if err != nil {
		return URL{}, fmt.Errorf("broker URL: %w", err)
	}
	return u, nil
}

func parse(text string) (URL, error) {
	if len(text) > maxLength {
		return URL{}, fmt.Errorf("it is longer than the limit of %d bytes", maxLength)
	}
	parts, err := split(escapeCredentials(tidy(text)))
	if err != nil {
		return URL{}, err
	}
	shared, err := parseQuery(parts.query, slices.ContainsFunc(parts.members, namesPassword))
	if err != nil {
		return URL{}, err
	}

	u := URL{List: parts.list, Members: make([]Member, len(parts.members))}
	own := make([]query, len(parts.members))
	for i, text := range parts.members {
		address, rawQuery, _ := strings.Cut(text, "?")
		if u.Members[i], err = parseMember(address); err == nil {
			own[i], err = parseQuery(rawQuery, slices.ContainsFunc(parts.members[:i], namesPassword))
		}
		if err == nil {
			err = own[i].hoist(shared)
		}
		if err != nil && parts.list {
			err = fmt.Errorf("member %d: %w", i+1, err)
		}
		if err != nil {
			return URL{}, err
		}
	}

	if err := checkSchemes(parts.members, u.Members); err != nil {
		return URL{}, err
	}

	var s settings
	for i := range u.Members {
		maps.Copy(own[i], shared) // as in Java, a nested option beats the member's own
		s = settings{Member: u.Members[i]}
		if err := own[i].apply(&s); err != nil {
			return URL{}, err
		}
		u.Members[i] = s.Member
	}
	u.Client, u.Failover = s.client, s.failoverConfig(u.List)
	u.Client.Redelivery = s.redelivery.policy()
	return u, s.markPriorities(u.Members)
}

// checkSchemes refuses a list such as "ssl://a,b", whose writer cannot have meant b to be tcp://.
func checkSchemes(texts []string, members []Member) error {
	bare := slices.IndexFunc(texts, func(text string) bool { return !schemePrefix.MatchString(text) })
	if bare >= 0 && slices.ContainsFunc(members, func(m Member) bool { return m.Secure || m.Protocol != tcp.protocol }) {
		return fmt.Errorf("member %d has no scheme; give each its own, as in failover:(ssl://a:61617,ssl://b:61617)", bare+1)
	}
	return nil
}
