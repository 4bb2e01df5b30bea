package main

import (
	"time"

	"github.com/gojms/gojms/jms"
)

// loopCheck finds out in constant memory that copies come back, as they do when two URLs name one
// broker. It remembers the 1st, 2nd, 4th and so on, so that a loop of any length shows in time.
type loopCheck struct {
	sent int64
	id   string
	// original is that message's own timestamp. Its copy's lies from earliest to latest.
	original, earliest, latest time.Time
}

func (c *loopCheck) watch(m *jms.Message, send func() error) error {
	if c.sent++; c.sent&(c.sent-1) == 0 {
		c.id, c.original, c.earliest = m.ID(), m.Timestamp(), time.Now().Truncate(time.Millisecond)
		defer func() { c.latest = time.Now() }()
	}
	return send()
}

func (c *loopCheck) closedBy(m *jms.Message) bool {
	at := m.Timestamp()
	return c.id != "" && m.ID() == c.id && !at.Equal(c.original) && !at.Before(c.earliest) && !at.After(c.latest)
}
