package jms

import (
	"hash/maphash"

	"github.com/gojms/gojms/internal/deque"
)

// lane keeps the jobs of one destination, or the commits of one consumer, in order.
type lane struct {
	pipe  *pipeline
	key   laneKey
	queue deque.Deque[*job]
	ready bool  // is in pipeline.ready
	unit  *unit // the latest that has some of its jobs, until that is answered

	stream                   *stream // that it last used
	streamCount, streamBytes int     // on that stream and unanswered
	windowCount, windowBytes int     // windowed and without an outcome
	room                     signal  // the window may have some
}

var laneSeed = maphash.MakeSeed()

// laneKey sets a transaction with several destinations apart, since any of them may hold it up.
type laneKey struct {
	dest     Destination
	others   uint64
	consumer *Consumer
}

// lane returns the lane for j. The sweeper removes lanes that are empty.
func (p *pipeline) lane(j *job) *lane {
	key := laneKey{dest: j.dest, others: j.others}
	if len(j.acks) > 0 {
		key = laneKey{consumer: j.acks[0].consumer}
	}
	if p.latest != nil && p.latest.key == key {
		return p.latest
	}
	l := p.lanes[key]
	if l == nil {
		l = &lane{pipe: p, key: key}
		p.lanes[key] = l
		p.conn.startSweeping()
	}
	p.latest = l
	return l
}

// open reports whether the lane's next jobs may join a unit.
func (l *lane) open() bool { return l.unit == nil || l.unit.leads }

// head returns the lane's first job that is still to be sent, or nil. There must be a main link.
func (l *lane) head() *job {
	for l.queue.Len() > 0 {
		j := l.queue.Front()
		if !j.finished {
			err := j.obstacle(l.pipe.conn.main.link)
			if err == nil {
				return j
			}
			l.queue.PopFront()
			j.finish(err)
			continue
		}
		l.queue.PopFront()
	}
	return nil
}

// advance streams the lane's first jobs, or lines the lane up for the next unit. Units and the
// streams use different sockets, so a lane keeps its order by finishing with one before the next.
func (l *lane) advance() {
	p := l.pipe
	for l.open() && !l.ready && p.conn.main.link != nil {
		j := l.head()
		if j == nil {
			return
		}
		switch s := p.streamFor(j); {
		case l.streamCount > 0 && l.stream != s:
			l.stream.fence()
			return
		case s != nil:
			if l.unit != nil || !s.send(j) {
				return
			}
		default:
			l.ready = true
			p.ready.PushBack(l)
		}
	}
}

func advanceLanes(jobs []*job) {
	for _, j := range jobs {
		j.lane.advance()
	}
}
