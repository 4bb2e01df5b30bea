package jms

import "context"

// vigilAfter is how many calls in a row show that a context is there to stay.
const vigilAfter = 32

// vigil watches one context for all the callers that wait under it. Senders often share one, and
// if each watched it they would contend for its channel. It keeps that channel alone, since a server
// may use a request's context again once the call has returned.
type vigil struct {
	done  <-chan struct{}
	calls int           // in a row with that channel
	stop  chan struct{} // nil until it watches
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
		stop := make(chan struct{})
		v.stop = stop
		c.goroutines.Go(func() { c.keepVigil(done, stop) })
	}
	j.watched = ctx
	return true
}

func (c *Connection) keepVigil(done, stop <-chan struct{}) {
	select {
	case <-stop:
	case <-done:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reviewVigil(c.unfinishedJobs())
	}
}

// reviewVigil finishes the jobs whose watched context has ended, and ends the vigil if no other needs it.
func (c *Connection) reviewVigil(jobs []*job) {
	needed := false
	for _, j := range jobs {
		switch {
		case j.watched == nil || j.finished:
		case j.watched.Err() != nil:
			j.abandon(j.watched)
		default:
			needed = true
		}
	}
	if v := &c.vigil; !needed && v.stop != nil {
		close(v.stop)
		*v = vigil{}
	}
}
