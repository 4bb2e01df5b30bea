package jms

import (
	"fmt"
	"slices"
	"time"

	"github.com/gojms/gojms/internal/timeout"
)

// The sweeper is one timer that stands for every send's, and runs only while there are sends.
const (
	// sweepEvery is also how long a unit can keep the other lanes waiting.
	sweepEvery = 100 * time.Millisecond
	// blockedAfter is how long a send goes unanswered before the broker counts as blocking.
	blockedAfter = time.Second
	// A group that the broker has not read after splitAfter is abandoned, and its jobs are sent one by
	// one: it may itself be what fills the queue. Consumers lose their messages with their socket, so
	// a group of their commits gets longer.
	splitAfter, splitCommitsAfter = 2 * time.Second, 10 * time.Second
	// cautiousFor is how long groups stay small after a stall.
	cautiousFor = 20 * time.Second
)

func (c *Connection) startSweeping() {
	if c.sweeper == nil {
		c.sweeper = c.after(sweepEvery, c.sweep)
	}
}

func (c *Connection) sweep() {
	if c.state == Closed || c.state == GivenUp {
		return
	}
	now, jobs := time.Now(), c.unfinishedJobs()
	for _, j := range jobs {
		if err := c.overdue(j, now); err != nil {
			j.finish(err)
		}
	}

	stalled, lanes := false, 0
	for _, s := range c.sends.streams {
		s.compact()
		stalled = stalled || s.channel.link != nil && s.sent.Len() > 0 && now.Sub(s.heard) >= blockedAfter
		s.fence()
	}
	for _, p := range c.pipelines {
		stalled = p.sweep(now) || stalled
		lanes += len(p.lanes)
	}
	c.reviewVigil(jobs) // after all that can finish a job, since this sweep may be the last
	c.watchers.stalled = stalled
	c.updateBlocked()
	c.wakeSenders()

	if lanes > 0 || stalled || slices.ContainsFunc(c.channels, func(ch *channel) bool { return ch.unit != nil }) {
		c.sweeper.Reset(sweepEvery)
	} else {
		c.sweeper = nil
	}
}

// overdue returns why j is to wait no longer, or nil.
func (c *Connection) overdue(j *job, now time.Time) error {
	wait := c.cfg.ConnectWait
	switch {
	case j.timeout > 0 && now.Sub(j.queued) >= j.timeout:
		return c.explain(timeout.Error(j.timeout))
	case c.main.link != nil || j.written:
		return nil
	case wait > 0 && !j.patient && now.Sub(j.queued) >= wait && now.Sub(c.downSince) >= wait:
		return c.explain(timeout.Error(wait))
	}
	return j.obstacle(nil)
}

func (c *Connection) unfinishedJobs() []*job {
	jobs := make([]*job, 0, c.outbound.jobs)
	add := func(j *job) {
		if !j.finished {
			jobs = append(jobs, j)
		}
	}
	for _, s := range c.sends.streams {
		for j := range s.sent.All() {
			add(j)
		}
	}
	for _, p := range c.pipelines {
		for _, ch := range p.channels {
			if ch.unit != nil {
				for _, j := range ch.unit.jobs {
					add(j)
				}
			}
		}
		for _, l := range p.lanes {
			for j := range l.queue.All() {
				add(j)
			}
		}
	}
	return jobs
}

func (c *Connection) failJobs(cause error) {
	for _, j := range c.unfinishedJobs() {
		j.finish(cause)
	}
}

// sweep deals with stalled units and idle lanes, and reports whether the broker is blocking.
func (p *pipeline) sweep(now time.Time) (blocked bool) {
	for _, ch := range p.channels {
		if u := ch.unit; u != nil && ch.link != nil {
			blocked = u.watch(now) || blocked
		}
	}
	for key, l := range p.lanes {
		l.queue.DeleteFunc(func(j *job) bool { return j.finished })
		if l.queue.Len() == 0 && !l.ready && l.unit == nil && l.streamCount == 0 {
			delete(p.lanes, key)
			p.latest = nil
		}
	}
	p.resume()
	return blocked
}

// watch keeps a unit that the broker is slow to answer from holding up more than it must, and
// reports whether it counts as blocked.
func (u *unit) watch(now time.Time) bool {
	p, age := u.channel.pipe, now.Sub(u.started)
	if age >= sweepEvery {
		u.stalled = true
		u.yield()
	}
	if age < blockedAfter {
		return false
	}
	p.soloUntil = now.Add(cautiousFor)
	patience := splitAfter
	if p != p.conn.sends {
		patience = splitCommitsAfter
	}
	split := len(u.jobs) > 1 && age >= patience
	switch {
	case p.ready.Len() > 0 && len(p.channels) == maxChannels && !slices.ContainsFunc(u.jobs, func(j *job) bool { return !j.finished }):
		split = false // others need the socket, and nobody waits for this answer
	case !u.staging || u.doubt || u.channel == p.conn.main || !split && !u.withdrawn():
		return true
	}
	if split {
		p.shrunkBytes, p.shrunkUntil = u.size/4, now.Add(cautiousFor)
		for _, j := range u.jobs {
			j.alone = true
		}
	}
	u.channel.replace(fmt.Errorf("abandoned a transaction after %v: %w", age.Round(time.Second), ErrBlocked))
	return true
}
