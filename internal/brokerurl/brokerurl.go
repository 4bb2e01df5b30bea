// Package brokerurl reads broker URLs, as ActiveMQ's Java client does and as people type them.
//
// No error quotes a URL. An error quotes a part of one only if that part cannot be a password, even
// one whose special characters were left unescaped.
package brokerurl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/jms"
)

// MaxLength is the most bytes that a URL may have.
const MaxLength = 64 << 10

// URL is all that a broker URL says.
type URL struct {
	Members []Member
	// List is false for a plain URL, which follows no cluster updates.
	List     bool
	Failover failover.Config
	Client   jms.Config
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
	if len(text) > MaxLength {
		return URL{}, fmt.Errorf("it is longer than the limit of %d bytes", MaxLength)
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

// settings is what options write to. All but Member come out the same for each member.
type settings struct {
	Member
	client     jms.Config
	redelivery javaRedelivery

	failover            failover.Config
	steadyDelay         bool
	attempts, atStartup *int
	backup              bool
	backups             *int
	priorityBackup      bool
	priorityURIs        string
}

func (s *settings) failoverConfig(list bool) failover.Config {
	cfg := s.failover
	if s.steadyDelay { // Java then ignores the cap
		cfg.Multiplier, cfg.MaxDelay = 1, 0
	}
	if s.attempts != nil {
		cfg.ReconnectAttempts, cfg.NoReconnect = max(*s.attempts, 0), *s.attempts == 0
	}
	switch {
	case s.atStartup != nil && *s.atStartup >= 0:
		cfg.StartupAttempts = max(*s.atStartup, 1)
	case !list && s.atStartup == nil, cfg.NoReconnect:
		cfg.StartupAttempts = 1
	default:
		cfg.StartupAttempts = cfg.ReconnectAttempts
	}
	if s.backup {
		cfg.Backups = *cmp.Or(s.backups, new(1))
	}
	return cfg
}

func (s *settings) markPriorities(members []Member) error {
	if !s.priorityBackup {
		return nil
	}
	if s.priorityURIs == "" {
		members[0].Priority = true
	}
	for _, text := range splitMembers(s.priorityURIs) {
		address, _, _ := strings.Cut(text, "?")
		wanted, err := parseMember(address)
		if err != nil {
			return fmt.Errorf("priorityURIs: %w", err)
		}
		i := slices.IndexFunc(members, func(m Member) bool { return m.HostPort == wanted.HostPort })
		if i < 0 {
			return errors.New("priorityURIs names a broker that is not in the list")
		}
		members[i].Priority = true
	}
	return nil
}

// javaRedelivery holds the options of Java's RedeliveryPolicy. Nil is Java's default.
type javaRedelivery struct {
	maxDeliveries         int
	first, later, limit   *time.Duration
	backOff, jitter       bool
	multiplier, deviation *float64
	nonBlocking           bool
}

// policy returns the policy that gives Java's delays.
func (j javaRedelivery) policy() jms.RedeliveryPolicy {
	p := jms.RedeliveryPolicy{MaxDeliveries: j.maxDeliveries, NonBlocking: j.nonBlocking}
	if j.first != nil || j.later != nil || j.backOff {
		p.FirstDelay = cmp.Or(*cmp.Or(j.first, new(time.Second)), jms.NoDelay)
		p.Delay = cmp.Or(*cmp.Or(j.later, new(time.Second)), jms.NoDelay)
	}
	if multiplier := *cmp.Or(j.multiplier, new(5.0)); j.backOff && multiplier > 1 {
		p.Multiplier = multiplier
		if j.limit != nil && *j.limit >= 0 { // Java ignores the cap without back-off
			p.MaxDelay = max(*j.limit, time.Nanosecond)
		}
	}
	if j.jitter {
		p.Jitter = *cmp.Or(j.deviation, new(0.15))
	}
	return p
}
