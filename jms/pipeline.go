package jms

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/internal/deque"
)

// groupBytes bounds a shared commit, in the broker's measure. Uncommitted messages count against a
// queue's memory limit, so a group that outgrew the limit would wait for itself. This fits the 30%
// that a queue limited to 1 MB keeps free.
const groupBytes = 288 << 10

// callBytes bounds a send that its caller writes, which must fit the buffer of an idle socket.
const callBytes = 16 << 10

// maxChannels bounds the sockets that full queues can pin.
const maxChannels = 64

// pipeline is group commit. The broker syncs its journal once for each confirmed send or commit, and
// works through a socket's commands one by one. So the pipeline keeps one unit in flight, and the
// jobs that arrive meanwhile leave together as the next, which may [overlap] it.
//
// The connection has one pipeline for sends, which opens another channel whenever the broker stalls
// one. Each channel with consumers has its own, because a commit must go where its messages came from.
type pipeline struct {
	conn     *Connection
	channels []*channel
	streams  []*stream // of the pipeline for sends only: for confirmed sends, and for unconfirmed ones

	lanes  map[laneKey]*lane
	latest *lane              // saves looking it up again
	ready  deque.Deque[*lane] // those whose first job can join a unit
	active *unit              // the unit in flight, unless it has stalled

	// While a caller queues its job, a send of that job alone is handed back for the caller to make.
	caller     *job
	handedBack handedBack

	// awaited is how many of the callers that were just answered have yet to send again, and waking
	// how many have yet to run. To leave without them would halve the groups.
	awaited int
	waking  atomic.Int32

	// After a stall, groups keep to one lane until soloUntil, and to shrunkBytes until shrunkUntil.
	soloUntil, shrunkUntil time.Time
	shrunkBytes            int
	// After the broker has refused a second socket, or a group, which the bulk of two may have caused.
	noOverlapUntil time.Time
}

func (c *Connection) newPipeline() *pipeline {
	p := &pipeline{conn: c, lanes: map[laneKey]*lane{}}
	c.pipelines = append(c.pipelines, p)
	return p
}

func (p *pipeline) enqueue(l *lane, j *job) {
	c := p.conn
	j.lane = l
	j.alone = j.alone || j.scheduled()
	c.outbound.jobs++
	l.queue.PushBack(j)
	c.main.open()
	l.advance()
	p.launch()
}

// run queues j and waits for its outcome. It is called with the lock held, and lets go of it.
func (p *pipeline) run(ctx context.Context, j *job) error {
	c := p.conn
	if j.awaited = true; j.result == nil {
		j.result = make(chan error, 1)
	}
	j.holders.Add(1)
	defer j.letGo()
	if _, ok := ctx.Deadline(); !ok && !j.patient {
		j.timeout = c.cfg.SendTimeout
	}
	p.awaited = max(p.awaited-1, 0)
	watched := c.watchFor(ctx, j)
	p.caller = j
	p.enqueue(p.lane(j), j)
	own := p.handedBack
	p.caller, p.handedBack = nil, handedBack{}
	c.mu.Unlock()
	if j.calling != nil {
		bound := ctx
		if watched { // then [job.finish] ends the call
			bound = context.Background()
		}
		j.calling.info.Call(bound, own.send, own.done)
	}

	var err error
	if watched {
		err = <-j.result
	} else {
		err = j.await(ctx)
	}
	if j.gathered && p.waking.Add(-1) == 0 {
		// A new goroutine runs when this one next blocks, which gives its caller time to send again.
		go p.stopGathering()
	}
	return err
}

type handedBack struct {
	send *Send
	done func(error)
}

// sendAlone sends j on a link that has nothing else unanswered, or has its caller do so.
func (p *pipeline) sendAlone(l *link, j *job, done func(error)) {
	if send := &j.sends[0].Send; p.caller == j && l.info.Call != nil && j.size <= callBytes {
		p.handedBack, j.calling = handedBack{send, l.guard(done)}, l
	} else {
		l.submit(send, done)
	}
}

// gather holds the next unit back for the callers of jobs, which are about to be answered.
func (p *pipeline) gather(jobs []*job) {
	if len(jobs) == 1 && p.ready.Len() == 0 && jobs[0].lane.queue.Len() == 0 {
		return // a lone sender waits for nobody
	}
	for _, j := range jobs {
		if j.awaited && !j.finished {
			j.gathered = true
			p.awaited++
			p.waking.Add(1)
		}
	}
}

func (p *pipeline) stopGathering() {
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	if p.waking.Load() == 0 {
		p.awaited = 0
		p.launch()
	}
}

// resume moves all lanes on, after a channel has come up.
func (p *pipeline) resume() {
	for _, l := range p.lanes {
		l.advance()
	}
	p.launch()
}

// launch sends the next unit, if it is time for one.
func (p *pipeline) launch() {
	for p.ready.Len() > 0 && p.awaited == 0 && p.conn.main.link != nil && (p.active == nil || p.canFollow()) && !p.undoing() {
		ch := p.freeChannel()
		if ch == nil {
			return
		}
		u := p.collect(ch)
		if p.active != nil {
			u.follow(p.active)
		}
		if len(u.jobs) > 0 {
			p.active, ch.unit = u, u
			u.number()
			u.send()
		}
	}
}

// freeChannel returns a channel that is up and has no unit, or else sees to it that one is dialled.
func (p *pipeline) freeChannel() *channel {
	var down *channel
	for _, ch := range p.channels {
		switch {
		case ch.link != nil && ch.unit == nil:
			return ch
		case ch.link == nil && down == nil && !ch.replacing:
			down = ch
		}
	}
	if down == nil && p == p.conn.sends && len(p.channels) < maxChannels {
		down = p.conn.newChannel(p)
		p.channels = append(p.channels, down)
	}
	if down != nil {
		down.open()
	}
	return nil
}

// collect takes from the ready lanes, in turn, as many jobs as can share a commit.
func (p *pipeline) collect(ch *channel) *unit {
	u := &unit{channel: ch, started: time.Now(), jobs: make([]*job, 0, min(p.waiting(), groupBytes/headerSize))}
	limit := groupBytes
	if ch == p.conn.main { // a group that stalls here cannot be abandoned, since every socket would go with it
		limit /= 4
	} else if u.started.Before(p.shrunkUntil) {
		limit = p.shrunkBytes
	}
	solo, most := u.started.Before(p.soloUntil), p.share(u)
	fits := func(j *job) bool { return len(u.jobs) < most && u.fits(j, limit) && (p.active == nil || !j.alone) }
	for p.ready.Len() > 0 {
		l := p.ready.Front()
		var j *job
		if l.open() {
			j = l.head()
		}
		if j != nil && !fits(j) {
			break
		}
		p.ready.PopFront()
		l.ready = false
		for ; j != nil && p.streamFor(j) == nil && fits(j); j = l.head() {
			l.queue.PopFront()
			l.unit = u
			u.jobs = append(u.jobs, j)
			u.size += j.size
		}
		if l.unit == u && solo {
			break
		}
		l.advance()
	}
	return u
}
