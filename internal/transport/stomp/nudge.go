package stomp

import (
	"bufio"
	"sync/atomic"
	"time"
)

// Classic's STOMP connector leaves Nagle's algorithm on, so it holds a small write back until the
// one before has been acknowledged by TCP, and this side delays that by 40 ms or more unless it has
// something to send. So a link that is waiting for the broker answers what it reads with a heart-beat.
//
// A backlog is in no such hurry, and costs both sides less in large pieces, if the window has room
// for them.
const (
	backlogAge    = 100 * time.Millisecond
	backlogWindow = 128
	backlogNudge  = 2 * time.Millisecond
)

type nudges struct {
	// owed is set from a read until the next write, and deferred while a timer runs for it.
	owed, deferred atomic.Bool
	// backlog belongs to the reader. It says that the last message was part of one.
	backlog bool
}

// nudge writes a heart-beat, unless something has been written since the last read.
type nudge struct{}

func (nudge) Op() string { return "nudge" }

// nudger is what the link's frames are read from.
type nudger struct {
	in     *bufio.Reader
	driver *driver
}

func (n nudger) Read(p []byte) (int, error) {
	d := n.driver
	if d.link != nil && d.nudges.owed.Load() {
		d.nudge()
	}
	defer d.nudges.owed.Store(true)
	return n.in.Read(p)
}

func (d *driver) nudge() {
	d.mu.Lock()
	awaitsAnswer := len(d.pending) > 0 || len(d.markers) > 0 || d.open != nil && d.open.staged != nil
	subscribed := len(d.subscriptions) > 0
	d.mu.Unlock()
	switch {
	case awaitsAnswer, subscribed && !d.nudges.backlog:
		d.link.Submit(nudge{}, nil)
	case subscribed && !d.nudges.deferred.Swap(true):
		time.AfterFunc(backlogNudge, func() {
			d.nudges.deferred.Store(false)
			d.link.Submit(nudge{}, nil)
		})
	}
}
