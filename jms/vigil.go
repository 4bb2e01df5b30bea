package jms

import "context"

// vigilAfter is how many calls in a row show that a context is there to stay.
const vigilAfter = 32

// vigil watches one context for all the callers that wait under it. Senders often share one, and
// if each watched it they would contend for its channel.
type vigil struct {
	done  <-chan struct{}
	calls int         // in a row with that channel
	stop  func() bool // nil until it watches
}

// watchFor reports whether j's caller need not watch ctx, since the connection will finish j when that ends.
func (c *Connection) watchFor(ctx context.Context, j *job) bool {
	v, done := &c.vigil, ctx.Done()
	switch {
	case done == nil:
		return true
	case done != v.done:
		if v.stop == nil {
			v.done, v.calls = done, 0
		}
		return false
	case v.stop == nil:
		if v.calls++; v.calls < vigilAfter {
			return false
		}
		v.stop = context.AfterFunc(ctx, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.reviewVigil(c.unfinishedJobs())
		})
	}
	j.watched = ctx
	return true
}

// reviewVigil finishes the jobs whose watched context has ended, and ends the vigil if no other needs it.
func (c *Connection) reviewVigil(unfinished []*job) {
	needed := false
	for _, j := range unfinished {
		switch {
		case j.watched == nil:
		case j.watched.Err() != nil:
			j.abandon(j.watched)
		default:
			needed = true
		}
	}
	if v := &c.vigil; !needed && v.stop != nil {
		v.stop()
		*v = vigil{}
	}
}
