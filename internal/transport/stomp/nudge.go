package stomp

import "bufio"

// Classic's STOMP connector leaves Nagle's algorithm on, so it holds a small write back until the
// one before has been acknowledged by TCP, and this side delays that by 40 ms or more unless it has
// something to send. So a link that is waiting for the broker answers what it reads with a heart-beat.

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
	if d.link != nil && d.unanswered.Load() && d.expectsMore() {
		d.link.Submit(nudge{}, nil)
	}
	defer d.unanswered.Store(true)
	return n.in.Read(p)
}

func (d *driver) expectsMore() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.pending) > 0 || len(d.markers) > 0 || len(d.subscriptions) > 0 || d.open != nil && d.open.staged != nil
}
