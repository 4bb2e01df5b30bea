package jms

import (
	"math"
	"slices"
	"time"
)

// An overlap saves more than a smaller group costs from worthOverlap jobs on, or for one of bulky bytes.
const worthOverlap, bulky = 16, 64 << 10

// overlap ties two units together. The broker reads nothing from a socket while it commits, so under
// load the next unit, the follower, is staged on a second socket meanwhile. It commits only once its
// leader has been answered, which keeps the order, and it is taken back if the leader stalls, is lost
// or has to be sent again.
type overlap struct {
	leader, follower *unit
	leads            bool // is committing, and may be followed
	followed         bool // was staged beside a leader, whose bulk may get it refused
	parked           bool // is staged, and waits for its leader
}

// waiting returns about how many jobs could join a unit. A lane must be ready.
func (p *pipeline) waiting() int { return p.ready.Len() - 1 + p.ready.Front().queue.Len() }

func (p *pipeline) mayOverlap(now time.Time) bool {
	return p == p.conn.sends && !now.Before(p.soloUntil) && !now.Before(p.noOverlapUntil)
}

// canFollow reports whether the active unit leads, and enough is waiting to follow it. A lane must be ready.
func (p *pipeline) canFollow() bool {
	queue, n := &p.ready.Front().queue, p.waiting()
	return p.active.leads && (n >= worthOverlap && !p.active.couldJoin(n) || queue.Len() > 0 && queue.Front().size >= bulky)
}

// couldJoin reports whether u's callers had better share their next unit with n others. Callers come
// back when they are answered, so two crowds that overlap once do so for good, at a quarter more CPU.
func (u *unit) couldJoin(n int) bool {
	return u.jobs[0].awaited && !u.channel.link.info.SlowStaging && u.size+n*(u.size/len(u.jobs)) <= groupBytes
}

// needsTransaction reports whether a unit of one plain send needs a transaction after all, to follow or be followed.
func (u *unit) needsTransaction() bool {
	j, p := u.jobs[0], u.channel.pipe
	return u.leader != nil || j.size >= bulky && !j.alone && !u.doubt && p.mayOverlap(u.started) && (j.lane.queue.Len() > 0 || p.ready.Len() > 0)
}

// share returns how many jobs the new unit u may take. Callers that wait for their answers would
// all end up in one unit and leave none to follow it, so where that pays they are halved.
func (p *pipeline) share(u *unit) int {
	if n := p.waiting(); u.channel.link.info.SlowStaging && p.active == nil && n >= 2*worthOverlap && p.mayOverlap(u.started) {
		return n / 2
	}
	return math.MaxInt
}

// lead lets a unit whose commit has just been sent be followed.
func (u *unit) lead() {
	p := u.channel.pipe
	if p.active != u || u.doubt || u.size < worthOverlap*headerSize || !p.mayOverlap(u.started) {
		return
	}
	u.leads = true
	advanceLanes(u.jobs)
	p.launch()
}

// follow uses up the leader's one chance of a follower, even if u has no jobs.
func (u *unit) follow(leader *unit) {
	if leader.leads = false; len(u.jobs) > 0 {
		leader.follower, u.leader, u.followed = u, leader, true
	}
}

// unpark lets a follower that has lost its leader go on. It does nothing for nil.
func (u *unit) unpark() {
	if u != nil && u.parked {
		u.staged(nil)
	}
}

// handOver parts a unit that has its outcome from its follower, which it returns if there is one.
func (u *unit) handOver() *unit {
	f := u.follower
	if u.follower, u.leads = nil, false; f != nil {
		f.leader = nil
	}
	return f
}

// stopLeading takes the follower's jobs back. What it has staged is rolled back once that has been read.
func (u *unit) stopLeading() {
	u.leads = false
	if f := u.follower; f != nil {
		f.putBack(false)
		f.keep(nil)
		f.yield()
		f.unpark()
	}
}

// undo releases a unit that has failed. Its messages take room in their queues until the broker has
// rolled them back, which could get a send on another socket refused, so it first waits for that.
func (u *unit) undo() {
	l := u.channel.link
	if l == nil || len(u.channel.pipe.channels) == 1 {
		u.release()
		return
	}
	u.yield()
	u.keep(nil)
	l.submit(&Ping{}, func(error) { u.release() })
}

// undoing reports whether the next unit must wait for a rollback.
func (p *pipeline) undoing() bool {
	return slices.ContainsFunc(p.channels, func(ch *channel) bool {
		return ch.unit != nil && len(ch.unit.jobs) == 0 && !ch.unit.stalled
	})
}
