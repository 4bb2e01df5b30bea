package jms

import (
	"time"

	"github.com/gojms/gojms/internal/deque"
)

// stream writes sends one after another without waiting for their answers. It takes those that a
// shared commit would only slow down, since the broker would not have synced for them.
//
// Unconfirmed sends get no answer of their own. A ping now and then, the fence, shows that the
// broker has read them, which frees their room in the send window.
type stream struct {
	pipe    *pipeline
	channel *channel
	// sent holds the unanswered jobs in wire order, and some answered ones among them.
	sent deque.Deque[*job]
	// heard is when the oldest of them was sent, or the one before it answered.
	heard time.Time

	unfenced      []*job
	unfencedBytes int
}

func (c *Connection) newStream() *stream {
	s := &stream{pipe: c.sends, channel: c.newChannel(c.sends)}
	s.channel.stream = s
	return s
}

// streamFor returns the stream that j belongs on, or nil. There must be a main link.
//
// Unconfirmed sends have one to themselves. At a full queue the broker sets a confirmed send aside,
// but stops reading the socket of an unconfirmed one.
func (p *pipeline) streamFor(j *job) *stream {
	switch {
	case j.atomic:
		return nil
	case j.unconfirmed:
		return p.streams[1]
	case !j.sends[0].Persistent || j.dest.IsTemporary() || !p.conn.main.link.info.Capabilities.GroupCommit:
		return p.streams[0]
	}
	return nil
}

// fence fences the unconfirmed sends so far.
func (p *pipeline) fence() { p.streams[1].fence() }

// send takes j from the head of its lane and sends it, unless it must wait.
func (s *stream) send(j *job) bool {
	l := j.lane
	if s.channel.link == nil {
		s.channel.open()
		return false
	}
	// Callers that have given up leave their messages behind, so the windows alone are no bound.
	if l.streamCount >= 2*windowMessages || l.streamBytes >= 2*s.pipe.conn.cfg.SendWindow {
		s.fence()
		return false
	}
	l.queue.PopFront()
	l.stream = s
	l.streamCount++
	l.streamBytes += j.size
	j.streamed = true
	j.sends[0] = s.channel.number(j.sends[0])
	if s.sent.Len() == 0 {
		s.heard = time.Now()
	}
	s.sent.PushBack(j)
	s.write(j)
	return true
}

func (s *stream) write(j *job) {
	j.written = true
	link := s.channel.link
	if !j.unconfirmed {
		done := func(err error) { s.answered(err, j) }
		if s.sent.Len() == 1 && !j.sends[0].Persistent { // a later send may overtake it, and only a stored one's number matters
			s.pipe.sendAlone(link, j, done)
		} else {
			link.submit(&j.sends[0].Send, done)
		}
		return
	}
	link.raw.Submit(&j.sends[0].Send, nil)
	s.unfenced = append(s.unfenced, j)
	s.unfencedBytes += j.size
	if len(s.unfenced) >= windowMessages/4 || s.unfencedBytes >= s.pipe.conn.cfg.SendWindow/4 {
		s.fence()
	}
}

func (s *stream) fence() {
	jobs := s.unfenced
	if len(jobs) == 0 {
		return
	}
	s.unfenced, s.unfencedBytes = make([]*job, 0, len(jobs)), 0
	s.channel.link.submit(&Ping{}, func(err error) { s.answered(err, jobs...) })
}

func (s *stream) answered(err error, jobs ...*job) {
	for _, j := range jobs {
		j.answered(err)
		s.forget(j)
	}
	advanceLanes(jobs)
	if s.sent.Len() > 0 && !s.sent.Front().streamed {
		s.heard = time.Now()
	}
	for s.sent.Len() > 0 && !s.sent.Front().streamed {
		if j := s.sent.PopFront(); j.clean {
			j.letGo()
		}
	}
	s.pipe.launch()
}

func (s *stream) forget(j *job) {
	j.streamed = false
	j.lane.streamCount--
	j.lane.streamBytes -= j.size
}

// interrupt deals with the loss of the stream's link.
func (s *stream) interrupt() {
	s.unfenced, s.unfencedBytes = nil, 0
	for j := range s.sent.All() {
		j.written, j.doubt = false, true
	}
}

// compact drops the answered jobs and, while there is no link, those that nobody waits for.
func (s *stream) compact() {
	s.sent.DeleteFunc(func(j *job) bool {
		if j.streamed && j.finished && !j.written {
			s.forget(j)
		}
		return !j.streamed
	})
}

// resume sends the unanswered jobs again, in order and under the same numbers, or dials for that.
func (s *stream) resume() {
	s.compact()
	if s.sent.Len() == 0 {
		return
	}
	if s.channel.link == nil {
		s.channel.open()
		return
	}
	s.heard = time.Now()
	for j := range s.sent.All() {
		s.write(j)
	}
}
