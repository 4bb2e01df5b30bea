package listener

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/jms"
)

// pool is the workers of one shift. It gains one whenever all are busy, and at intervals retires
// those that the busiest moment since the last look did not need.
type pool struct {
	listener *Listener
	consumer *jms.Consumer
	// shift bounds the workers' waits, and handlers is the parent of the handlers' contexts.
	shift, handlers context.Context
	done            chan struct{} // closed when the last worker has left

	// size counts the workers, those that are leaving included. It changes under mu.
	size, busy, peak atomic.Int64
	// dry means that the consumer hands over no more, so that a new worker would leave at once.
	dry atomic.Bool

	mu      sync.Mutex
	retire  []context.CancelFunc // one for each worker that is not leaving
	trimmer *time.Timer          // nil while the pool is at its lower bound
}

func startPool(shift, handlers context.Context, l *Listener, consumer *jms.Consumer) *pool {
	p := &pool{listener: l, consumer: consumer, shift: shift, handlers: handlers, done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	for range l.minWorkers {
		p.hire()
	}
	return p
}

func (p *pool) hire() {
	wait, retire := context.WithCancel(p.shift)
	p.retire = append(p.retire, retire)
	p.size.Add(1)
	go p.work(wait)
}

func (p *pool) work(wait context.Context) {
	// A worker stays busy after its handler, while it waits for a commit or a redelivery.
	busy := false
	handle := func(msgs []*jms.Message, tx *jms.Tx) error {
		if !busy {
			busy = true
			p.engage()
		}
		return p.listener.deliver(p.handlers, msgs, tx)
	}
	defer func() { p.leave(busy) }()
	for wait.Err() == nil {
		if err := p.consumer.Process(wait, handle); err != nil {
			if wait.Err() == nil {
				p.dry.Store(true)
			}
			return
		}
		if busy {
			busy = false
			p.busy.Add(-1)
		}
	}
}

func (p *pool) engage() {
	busy := p.busy.Add(1)
	if busy > p.peak.Load() {
		p.peak.Store(busy) // a lost race only retires a worker early
	}
	if p.short() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.grow()
	}
}

// short reports whether the pool has no idle worker, and may have another.
func (p *pool) short() bool {
	size := p.size.Load()
	return size < int64(p.listener.consumer.Workers) && p.busy.Load() >= size
}

func (p *pool) grow() {
	if !p.short() || p.shift.Err() != nil || p.dry.Load() {
		return
	}
	p.hire()
	if p.trimmer == nil {
		p.trimmer = time.AfterFunc(p.listener.idleTimeout, p.trim)
	}
}

func (p *pool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	needed := int(p.peak.Swap(p.busy.Load()))
	if needed > 0 {
		needed++ // the spare, which grow would hire again
	}
	for len(p.retire) > max(needed, p.listener.minWorkers) {
		last := len(p.retire) - 1
		p.retire[last]()
		p.retire = p.retire[:last]
	}
	if len(p.retire) > p.listener.minWorkers && p.size.Load() > 0 {
		p.trimmer.Reset(p.listener.idleTimeout)
	} else {
		p.trimmer = nil
	}
}

func (p *pool) leave(busy bool) {
	if busy {
		p.busy.Add(-1)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size.Add(-1)
	p.grow() // in case this was the only idle one
	if p.size.Load() > 0 {
		return
	}
	if p.trimmer != nil {
		p.trimmer.Stop()
	}
	close(p.done)
}
