package jms

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Limits on asynchronous and unconfirmed sends that are unanswered: messages for one destination,
// and bytes for all destinations as a multiple of Config.SendWindow.
const (
	windowMessages = 2048
	windowsInAll   = 8
	// callbackBacklog is how many callbacks may wait their turn before new asynchronous sends do.
	callbackBacklog = 4 * windowMessages
)

// outbound accounts for the sends that are under way.
type outbound struct {
	jobs  int    // without an outcome
	idle  signal // jobs has fallen to zero
	bytes int    // in all send windows
	room  signal // there may be room under a limit that is not a lane's

	callbacks int       // that are due and have not returned
	progress  time.Time // when one was last seen to return
	reliefs   int       // how often the limit on them has doubled

	tickets    uint64 // windowed jobs so far
	unfinished int    // windowed jobs without an outcome, or whose callback has not returned
	flushes    []*flush
	unreported error // the first failure since the last flush that had no callback to go to
}

// flush waits for the windowed jobs up to a ticket.
type flush struct {
	upTo uint64
	left int
	done chan struct{}
}

// obstruction returns the signal to wait for if the window has no room for j, or else nil.
func (c *Connection) obstruction(l *lane, j *job) *signal {
	out, limit := &c.outbound, c.cfg.SendWindow
	switch {
	case l.windowCount >= windowMessages || l.windowCount > 0 && l.windowBytes+j.size > limit:
		return &l.room
	case l.windowCount > 0 && out.bytes+j.size > windowsInAll*limit:
		return &out.room
	case j.callback != nil && out.callbacks >= callbackBacklog<<out.reliefs:
		// A callback that sends would wait for itself, so when none returns the limit gives way.
		if time.Since(out.progress) < time.Second {
			return &out.room
		}
		out.reliefs, out.progress = out.reliefs+1, time.Now()
	}
	return nil
}

// wakeSenders makes all who wait for room look again.
func (c *Connection) wakeSenders() {
	c.outbound.room.broadcast()
	for _, l := range c.sends.lanes {
		l.room.broadcast()
	}
}

// enterWindow waits for room, and queues j.
func (c *Connection) enterWindow(ctx context.Context, j *job) error {
	out := &c.outbound
	lane := c.sends.lane(j)
	if room := c.obstruction(lane, j); room != nil {
		ctx, cancel := c.bounded(ctx)
		defer cancel()
		for ; room != nil; room = c.obstruction(lane, j) {
			c.sends.fence()
			if err := c.sleep(ctx, room.next()); err != nil {
				return fmt.Errorf("the send window is full: %w", c.explain(err))
			}
			if err := c.unusable(); err != nil {
				return err
			}
			lane = c.sends.lane(j)
		}
		j.queued = time.Now()
	}
	lane.windowCount++
	lane.windowBytes += j.size
	out.bytes += j.size
	out.issue(j)
	j.timeout = c.cfg.SendTimeout
	c.sends.enqueue(lane, j)
	return nil
}

func (out *outbound) issue(j *job) {
	out.tickets++
	out.unfinished++
	j.ticket = out.tickets
}

// leaveWindow frees the room of a job that has its outcome. That comes before the callback, which
// may need the room itself.
func (c *Connection) leaveWindow(j *job, err error) {
	lane := j.lane
	lane.windowCount--
	lane.windowBytes -= j.size
	c.outbound.bytes -= j.size
	if lane.windowCount <= windowMessages*3/4 && lane.windowBytes <= c.cfg.SendWindow*3/4 {
		lane.room.broadcast()
	}
	c.outbound.room.broadcast()
	c.report(j, err)
}

// report passes on the outcome of a job whose caller did not wait.
func (c *Connection) report(j *job, err error) {
	out := &c.outbound
	if j.callback == nil {
		if err != nil {
			c.sendFault(err)
		}
		out.redeem(j.ticket)
		return
	}
	if out.callbacks++; out.callbacks == callbackBacklog {
		out.progress = time.Now()
	}
	c.completions.add(completion{c, j.callback, err, j.ticket})
}

// completion is a callback that is due.
type completion struct {
	conn     *Connection
	callback func(error)
	outcome  error
	ticket   uint64
}

func (d completion) run() {
	defer func() {
		d.conn.mu.Lock()
		defer d.conn.mu.Unlock()
		d.conn.outbound.calledBack()
		d.conn.outbound.redeem(d.ticket)
	}()
	d.callback(d.outcome)
}

func (out *outbound) calledBack() {
	switch out.callbacks--; {
	case out.callbacks == 0:
		out.reliefs = 0
	case out.callbacks >= callbackBacklog-1:
		out.progress = time.Now()
		out.room.broadcast()
	}
}

// sendFault reports the failure of a send that has no callback, and keeps the first for Flush.
func (c *Connection) sendFault(err error) {
	c.fault(err)
	if c.outbound.unreported == nil {
		c.outbound.unreported = err
	}
}

func (out *outbound) redeem(ticket uint64) {
	out.unfinished--
	waiting := out.flushes[:0]
	for _, f := range out.flushes {
		if ticket <= f.upTo {
			f.left--
		}
		if f.left == 0 {
			close(f.done)
		} else {
			waiting = append(waiting, f)
		}
	}
	out.flushes = waiting
}

func (out *outbound) takeUnreported() error {
	err := out.unreported
	out.unreported = nil
	return err
}

// Flush waits until every earlier asynchronous send has had its callback, and the broker has read
// every earlier unconfirmed one. It returns the first failure, since the last Flush, of a send that
// had no callback. The broker may report the refusal of an unconfirmed send too late for that; the
// next Flush or Close then returns it.
func (c *Connection) Flush(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := errors.Join(c.flush(ctx), c.outbound.takeUnreported()); err != nil {
		return fmt.Errorf("flush: %w", err)
	}
	return nil
}

func (c *Connection) flush(ctx context.Context) error {
	out := &c.outbound
	if out.unfinished == 0 {
		return nil
	}
	f := &flush{upTo: out.tickets, left: out.unfinished, done: make(chan struct{})}
	out.flushes = append(out.flushes, f)
	c.sends.fence()
	if err := c.sleep(ctx, f.done); err != nil {
		return fmt.Errorf("%d sends are unfinished: %w", f.left, c.explain(err))
	}
	return nil
}

// drain waits for every send and commit.
func (c *Connection) drain(ctx context.Context) error {
	err := c.flush(ctx)
	for out := &c.outbound; err == nil && out.jobs > 0; {
		if err = c.sleep(ctx, out.idle.next()); err != nil {
			err = fmt.Errorf("%d sends or commits are unanswered: %w", out.jobs, c.explain(err))
		}
	}
	return err
}
