package jms

import (
	"log/slog"
	"runtime/debug"
	"sync"
)

type task interface{ run() }

// notice is a call of a watcher, an error hook or the logger.
type notice func()

func (n notice) run() { n() }

// runner runs user code in order, away from the sockets and the connection's lock.
// It has a goroutine only while there is work.
type runner[T task] struct {
	log *slog.Logger

	mu      sync.Mutex
	queue   []T
	batch   []T // the last one taken, whose memory the next queue gets
	running bool
}

func (r *runner[T]) add(t T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = append(r.queue, t)
	if !r.running {
		r.running = true
		go r.drain()
	}
}

func (r *runner[T]) drain() {
	for {
		r.mu.Lock()
		r.batch, r.queue = r.queue, r.batch[:0]
		batch := r.batch
		r.running = len(batch) > 0
		r.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, t := range batch {
			r.run(t)
		}
		clear(batch)
	}
}

func (r *runner[T]) run(t T) {
	defer func() {
		if v := recover(); v != nil {
			r.log.Error("gojms: a callback panicked", "panic", v, "stack", string(debug.Stack()))
		}
	}()
	t.run()
}
