package broker

import (
	"slices"

	"github.com/gojms/gojms/internal/broker/front"
	"github.com/gojms/gojms/internal/openwire"
)

// outgoing is a command on its way to a client.
type outgoing struct {
	cmd    openwire.Command
	ticket uint64 // the batch that must reach the disk first
}

// post queues a command for the client.
func (c *connection) post(cmd openwire.Command) {
	if c.closed {
		return
	}
	if dispatch, ok := cmd.(*openwire.MessageDispatch); !ok || dispatch.Message == nil {
		c.unread++ // windows bound the rest
	}
	if c.outbox = append(c.outbox, outgoing{cmd, c.disk.ticket(cmd)}); len(c.outbox) == 1 {
		c.wake.Signal()
	}
}

func (c *connection) write(f front.Front) {
	var cmds []openwire.Command
	for {
		if cmds = c.take(cmds[:0]); len(cmds) == 0 || f.Write(cmds) != nil {
			break
		}
		clear(cmds)
	}
	c.broker.mu.Lock()
	defer c.broker.unlock()
	c.cut()
}

// take waits for commands that may be sent. It returns none once there will be no more.
func (c *connection) take(cmds []openwire.Command) []openwire.Command {
	b := c.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.failure == nil {
		for _, out := range c.outbox {
			if out.ticket > 0 && out.ticket > c.disk.synced {
				break
			}
			cmds = append(cmds, out.cmd)
		}
		switch {
		case len(cmds) > 0:
			c.outbox = slices.Delete(c.outbox, 0, len(cmds))
			c.unread = min(c.unread, len(c.outbox))
			c.drained.Broadcast()
			return cmds
		case len(c.outbox) > 0:
			c.disk.waiting = append(c.disk.waiting, c)
		case c.closed:
			return nil
		}
		c.wake.Wait()
	}
	return nil
}
