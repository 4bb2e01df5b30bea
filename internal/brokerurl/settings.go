package brokerurl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/jms"
)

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
