package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

func addKeepIDs(cmd *cobra.Command) {
	cmd.Flags().Bool("keep-ids", false, "keep message ids over OpenWire too, though STOMP consumers then cannot acknowledge the messages")
}

// keepsIDs reports whether the copies that cmd sends over conn keep their ids, by which a consumer
// can tell a repeat. ActiveMQ refuses a STOMP client's acknowledgement of an id that an OpenWire
// sender has chosen, so there they do only on request.
func keepsIDs(ctx context.Context, cmd *cobra.Command, conn *jms.Connection) (bool, error) {
	asked, _ := cmd.Flags().GetBool("keep-ids") // a command that sends nothing has no such flag
	caps, err := conn.Capabilities(ctx)
	return asked || caps.Protocol != "openwire", err
}

// loopCheck finds out in constant memory that copies come back, as they do when two URLs name one
// broker. A copy with a new id shows by that. Of the others it remembers the 1st, 2nd, 4th and so
// on, so that a loop of any length shows in time.
type loopCheck struct {
	newIDs string // how the sending connection's ids start
	sent   int64
	id     string
	// original is that message's own timestamp. Its copy's lies from earliest to latest.
	original, earliest, latest time.Time
}

func newLoopCheck(sender *jms.Connection) loopCheck {
	prefix, _, _ := strings.Cut(sender.NewID(), ":0:0:0:")
	return loopCheck{newIDs: prefix}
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
	return strings.HasPrefix(m.ID(), c.newIDs) ||
		c.id != "" && m.ID() == c.id && !at.Equal(c.original) && !at.Before(c.earliest) && !at.After(c.latest)
}
