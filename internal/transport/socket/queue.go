package socket

import (
	"sync"

	"github.com/gojms/gojms/jms"
)

// Submission is one call of [jms.Link.Submit].
type Submission struct {
	Command jms.Command
	Done    func(error)
}

// Queue holds a link's submissions for the one goroutine that carries them out.
type Queue struct {
	ready chan struct{}

	mu     sync.Mutex
	list   []Submission
	total  uint64
	sealed bool
	muted  bool
}

// NewQueue returns an empty queue.
func NewQueue() *Queue { return &Queue{ready: make(chan struct{}, 1)} }

// Add queues s, unless the queue is sealed. With last set, it seals the queue behind s.
func (q *Queue) Add(s Submission, last bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sealed {
		return
	}
	q.sealed = last
	q.total++
	if q.list = append(q.list, s); len(q.list) == 1 && !q.muted {
		q.announce()
	}
}

func (q *Queue) announce() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// intercept runs fn. If the queue then holds one submission, whose command is wanted, it takes that
// without firing Ready.
func (q *Queue) intercept(fn func(), wanted func(jms.Command) bool) (s Submission, ok bool) {
	q.mu.Lock()
	q.muted = true
	q.mu.Unlock()
	fn()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.muted = false
	if ok = len(q.list) == 1 && wanted(q.list[0].Command); ok {
		s, q.list[0], q.list = q.list[0], Submission{}, q.list[:0]
	} else if len(q.list) > 0 {
		q.announce()
	}
	return s, ok
}

// Ready fires when the queue is no longer empty.
func (q *Queue) Ready() <-chan struct{} { return q.ready }

// Take empties the queue. spent is what it last returned, which it uses again.
func (q *Queue) Take(spent []Submission) []Submission {
	q.mu.Lock()
	defer q.mu.Unlock()
	list := q.list
	q.list = spent[:0]
	return list
}

// Discard drops what is queued, and whatever comes later.
func (q *Queue) Discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sealed, q.list = true, nil
}

// added returns how many submissions there have been.
func (q *Queue) added() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.total
}
