package dedupe

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Memory is a [Store] for one process, which forgets everything when that ends. It takes about 150
// bytes for each mark that has not expired, and at most as much again for those that have.
type Memory struct {
	mu      sync.Mutex
	marks   map[string]time.Time // when each expires
	claims  map[string]chan struct{}
	sweepAt int // the number of marks at which the expired ones are next removed
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{marks: map[string]time.Time{}, claims: map[string]chan struct{}{}}
}

// Claim implements [Store].
func (m *Memory) Claim(ctx context.Context, key string, keep time.Duration) (Release, error) {
	m.mu.Lock()
	for m.claims[key] != nil {
		released := m.claims[key]
		m.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		m.mu.Lock()
	}
	defer m.mu.Unlock()
	if time.Now().Before(m.marks[key]) {
		return nil, nil
	}
	m.claims[key] = make(chan struct{})
	return func(_ context.Context, handled bool) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if handled {
			m.mark(key, keep)
		}
		close(m.claims[key])
		delete(m.claims, key)
		return nil
	}, nil
}

func (m *Memory) mark(key string, keep time.Duration) {
	now := time.Now()
	if len(m.marks) >= m.sweepAt {
		maps.DeleteFunc(m.marks, func(_ string, expiry time.Time) bool { return !now.Before(expiry) })
		m.sweepAt = 2*len(m.marks) + 64
	}
	m.marks[key] = now.Add(keep)
}
