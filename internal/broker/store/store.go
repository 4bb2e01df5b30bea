// Package store keeps a broker's data folder: persistent messages, durable subscriptions,
// scheduled jobs and producers' sequence numbers, in one bbolt file.
//
// The folder is read once, by [Open]. After that it is only written, in atomic batches, and
// batches that wait at the same moment share one commit.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	bolt "go.etcd.io/bbolt"
)

var (
	// ErrDamaged means that the folder's content is not what a broker wrote. It was left unchanged.
	ErrDamaged = errors.New("damaged")
	// ErrNewer means that the folder is in a later format than this program's. It was left unchanged.
	ErrNewer = errors.New("written by a newer version of gojms")
	// ErrClosed is the result of a batch that was submitted after Close.
	ErrClosed = errors.New("the store is closed")

	errLocked = errors.New("another broker holds it")
)

const (
	fileName = "gojms.db"
	// standbyPoll is how often a standby tries the lock.
	standbyPoll = 10 * time.Millisecond
	// maxGroupBytes ends a group, because bbolt holds two more copies of it while it commits.
	maxGroupBytes = 32 << 20
)

// Store is an open data folder. It is safe for concurrent use.
type Store struct {
	dir     string
	lock    io.Closer
	writer  writer // used by run alone
	lastKey atomic.Uint64

	mu      sync.Mutex
	wake    sync.Cond
	waiting []submission
	closed  bool

	stopped  chan struct{}
	closeErr error // set before stopped is closed
}

type submission struct {
	changes []change
	done    func(error)
}

// Open opens the folder, which it creates if need be, and returns all that it holds. While another
// Store has the folder, in any process, Open waits until ctx ends; it first calls standby, if not nil.
func Open(ctx context.Context, dir string, standby func()) (*Store, *Contents, error) {
	s := &Store{dir: dir, stopped: make(chan struct{})}
	s.wake.L = &s.mu
	if err := s.acquire(ctx, standby); err != nil {
		return nil, nil, s.describe(err)
	}
	contents, err := s.read()
	if err != nil {
		return nil, nil, s.describe(errors.Join(err, s.release()))
	}
	if n := len(contents.Messages); n > 0 {
		s.lastKey.Store(contents.Messages[n-1].Key)
	}
	go s.run()
	return s, contents, nil
}

func (s *Store) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("data folder %s: %w", s.dir, err)
}

func (s *Store) acquire(ctx context.Context, standby func()) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	waited := false
	err := backoff.Retry(func() (err error) {
		if s.lock, err = lockFolder(s.dir); !errors.Is(err, errLocked) {
			return backoff.Permanent(err)
		}
		if !waited && standby != nil {
			standby()
		}
		waited = true
		return err
	}, backoff.WithContext(backoff.NewConstantBackOff(standbyPoll), ctx))
	if err != nil && errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%w: %w", errLocked, err)
	}
	return err
}

func (s *Store) read() (*Contents, error) {
	path := filepath.Join(s.dir, fileName)
	err := checkPages(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path)
	}
	if err != nil {
		return nil, err
	}
	if s.writer.db, err = openBolt(path); err != nil {
		return nil, err
	}
	var l loader
	if err := s.writer.db.View(l.load); err != nil {
		return nil, err
	}
	s.writer.digest = l.digest
	return &l.contents, nil
}

func (s *Store) release() (err error) {
	if s.writer.db != nil {
		err = s.writer.db.Close()
	}
	return errors.Join(err, s.lock.Close())
}

// create makes an empty store under another name first, so that a crash leaves no half of one.
func create(path string) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := openBolt(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(initialize), db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// openBolt writes nothing to a file that exists.
func openBolt(path string) (*bolt.DB, error) {
	return bolt.Open(path, 0o600, &bolt.Options{
		Timeout:  time.Second, // the folder is ours, so only a tool can be holding the file
		PageSize: pageSize,
		// A list of free pages, written with each commit, would grow with the backlog that once was.
		NoFreelistSync: true,
		FreelistType:   bolt.FreelistMapType,
		NoStatistics:   true,
	})
}

// NextKey returns a message key above every stored one and every one that it returned before.
func (s *Store) NextKey() uint64 { return s.lastKey.Add(1) }

// Submit queues the batch, empties it and returns at once. An empty or nil batch only waits for
// the earlier ones.
//
// done, if not nil, is called once the batch is on disk or has failed. The calls come in the order
// of submission, from a goroutine of the store's; done may call Submit, but must not block or call
// Close. After one batch has failed, all later ones do.
func (s *Store) Submit(b *Batch, done func(error)) {
	sub := submission{done: done}
	if b != nil {
		sub.changes, b.changes = b.changes, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.waiting = append(s.waiting, sub)
		s.wake.Signal()
	} else if done != nil {
		go func() {
			<-s.stopped
			done(ErrClosed)
		}()
	}
}

// Close writes the batches that were submitted, waits for their callbacks and frees the folder.
// It returns the error of a write that failed, if one did, and may be called again.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.wake.Signal()
	s.mu.Unlock()
	<-s.stopped
	return s.closeErr
}

func (s *Store) run() {
	defer close(s.stopped)
	var (
		group   []submission
		failure error
	)
	for {
		if group = s.take(group); len(group) == 0 {
			s.closeErr = errors.Join(failure, s.describe(s.release()))
			return
		}
		for rest := group; len(rest) > 0; {
			n := groupSize(rest)
			if failure == nil {
				failure = s.describe(s.writer.commit(rest[:n]))
			}
			for _, sub := range rest[:n] {
				if sub.done != nil {
					sub.done(failure)
				}
			}
			clear(rest[:n])
			rest = rest[n:]
		}
	}
}

// take trades a spent slice for the waiting submissions. It returns none only after Close.
func (s *Store) take(spent []submission) []submission {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) == 0 && !s.closed {
		s.wake.Wait()
	}
	taken := s.waiting
	s.waiting = spent[:0]
	return taken
}

// groupSize returns how many of subs go into the next commit.
func groupSize(subs []submission) int {
	size := 0
	for i, sub := range subs {
		if size >= maxGroupBytes {
			return i
		}
		for _, c := range sub.changes {
			size += len(c.data)
		}
	}
	return len(subs)
}
