package jms

import (
	"errors"
	"slices"
	"time"
)

// unit is one lone send, or one broker transaction that carries one job or many. One with no jobs
// left is being rolled back.
//
// A channel has one unanswered unit at a time, and sends it again before anything new. After a
// reconnect ActiveMQ drops every message numbered at or below the highest that it stored from the
// sender, so any other order would lose messages. For the same reason a job that certainly had no
// effect gets new numbers.
type unit struct {
	channel *channel
	jobs    []*job
	size    int
	started time.Time
	staging bool // waiting for the broker to read the messages; it cannot take effect yet
	doubt   bool // an earlier attempt may have taken effect, so the numbers must stay
	stalled bool // has gone unanswered for so long that others no longer wait for it
	overlap
}

func (u *unit) fits(j *job, limit int) bool {
	return len(u.jobs) == 0 || !j.alone && !u.jobs[0].alone && u.size+j.size <= limit
}

func (u *unit) number() {
	for _, j := range u.jobs {
		for i, o := range j.sends {
			j.sends[i] = u.channel.number(o)
		}
	}
}

func (u *unit) send() {
	l := u.channel.link
	if j := u.jobs[0]; len(u.jobs) == 1 && !j.atomic && !u.needsTransaction() {
		j.written = true
		u.channel.pipe.sendAlone(l, j, u.answered)
		return
	}
	stage := &Stage{Messages: make([]*Envelope, 0, len(u.jobs)+len(u.jobs[0].sends))}
	for _, j := range u.jobs {
		for _, o := range j.sends {
			stage.Messages = append(stage.Messages, &o.Envelope)
		}
	}
	if len(stage.Messages) == 0 {
		u.commit()
		return
	}
	u.staging = true
	l.submit(stage, u.staged)
}

func (u *unit) staged(err error) {
	if u.parked = err == nil && u.leader != nil; u.parked {
		return
	}
	u.staging = false
	if err == nil && !u.withdrawn() {
		u.commit()
		return
	}
	u.channel.link.raw.Submit(&Rollback{}, nil)
	if err != nil {
		u.answered(err)
	} else {
		u.requeue(false)
	}
}

// withdrawn reports whether a job must not be committed: its caller has been told that it was not
// sent, or the broker would ignore its acknowledgements and still commit its sends.
func (u *unit) withdrawn() bool {
	return len(u.jobs) == 0 || !u.doubt && slices.ContainsFunc(u.jobs, func(j *job) bool { return j.finished || j.obstacle(nil) != nil })
}

func (u *unit) commit() {
	var acks []*delivery
	if len(u.jobs[0].acks) > 0 {
		acks = make([]*delivery, 0, len(u.jobs))
	}
	for _, j := range u.jobs {
		j.written = true
		acks = append(acks, j.acks...)
	}
	u.channel.link.submit(&Commit{Acks: runs(acks)}, u.answered)
	u.lead()
}

func (u *unit) answered(err error) {
	// New numbers would duplicate a unit in doubt, so its refusal leaves every outcome unknown.
	if err != nil && (len(u.jobs) > 1 || u.followed) && !u.doubt && !errors.Is(err, ErrOutcomeUnknown) {
		u.channel.pipe.noOverlapUntil = time.Now().Add(cautiousFor)
		u.requeue(true) // one at a time, each finds out whether it was itself the cause
		return
	}
	jobs, follower := u.jobs, u.handOver()
	u.channel.pipe.gather(jobs)
	for _, j := range jobs {
		j.answered(err)
	}
	if err == nil {
		u.release()
	} else {
		u.undo()
	}
	follower.unpark()
	for _, j := range jobs {
		if j.clean {
			j.letGo()
		}
	}
}

// requeue puts the jobs of a unit that had no effect back at the head of their lanes.
func (u *unit) requeue(alone bool) {
	u.stopLeading()
	u.putBack(alone)
	u.undo()
}

func (u *unit) putBack(alone bool) {
	for _, j := range slices.Backward(u.jobs) {
		j.written, j.alone = false, j.alone || alone
		j.lane.queue.PushFront(j)
	}
}

func (u *unit) release() {
	u.channel.unit = nil
	u.yield()
	u.keep(nil)
	u.channel.pipe.launch()
}

// keep leaves the unit with the given ones of its jobs, and moves on the lanes that it no longer holds.
func (u *unit) keep(jobs []*job) {
	all := u.jobs
	for _, j := range all {
		if j.lane.unit == u {
			j.lane.unit = nil
		}
	}
	u.jobs = jobs
	u.hold()
	if leader := u.leader; leader != nil {
		leader.hold()
		leader.follower, u.leader = nil, nil
	}
	advanceLanes(all)
}

func (u *unit) hold() {
	for _, j := range u.jobs {
		j.lane.unit = u
	}
}

// yield lets the pipeline go on without the unit. Its own lanes still wait for it.
func (u *unit) yield() {
	u.stopLeading()
	if p := u.channel.pipe; p.active == u {
		p.active = nil
	}
}

// interrupt deals with the loss of the unit's link.
func (u *unit) interrupt(cause error) {
	if u.staging && !u.doubt {
		u.requeue(false)
		return
	}
	u.staging, u.doubt = false, true
	for _, j := range u.jobs {
		j.written, j.doubt = false, true
		if j.transaction || j.atomic && j.scheduled() {
			j.finish(cause)
		}
	}
	u.yield()
	u.prune()
}

// resend sends a unit that is in doubt again, under the same numbers.
func (u *unit) resend() {
	if u.prune() {
		u.started = time.Now()
		u.send()
	}
}

// prune drops the jobs that have an outcome from a unit that is not in flight, and reports whether
// any are left.
func (u *unit) prune() bool {
	unfinished := slices.DeleteFunc(slices.Clone(u.jobs), func(j *job) bool { return j.finished })
	if len(unfinished) == 0 {
		u.release()
		return false
	}
	u.keep(unfinished)
	return true
}
