package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/jms"
)

// Driver is the protocol's half of a [Link].
type Driver interface {
	// Encode appends the frames of cmd to buf. It runs on the writer, in the order of submission, and
	// the driver calls done when the answer comes. After an error nothing of cmd is written, and the
	// link fails it with [jms.ErrNotSent].
	Encode(buf []byte, cmd jms.Command, done func(error)) ([]byte, error)
	// KeepAlive appends a sign of life. It runs on the writer.
	KeepAlive(buf []byte) []byte
	// Read reads and handles one frame. It runs on the reader, and an error ends the link.
	Read() error
	// Goodbye returns the last command of an orderly close. The socket closes when it completes.
	Goodbye() jms.Command
}

// Pulse sets a link's keep-alives. A duration that is not above 0 is off.
type Pulse struct {
	// Send is the longest that the link stays silent.
	Send time.Duration
	// Expect is the silence after which the peer counts as dead, and Grace is a wait before it applies.
	Expect, Grace time.Duration
}

// Link implements [jms.Link] over a [Conn], with three goroutines: a writer that encodes commands and
// gathers them into few writes, a reader, and a watcher that outlives both and reports the loss.
type Link struct {
	conn   *Conn
	info   jms.LinkInfo
	events jms.Events
	driver Driver

	queue *Queue
	dead  chan struct{} // cause is set and the socket is cut
	ended chan struct{} // Events.Lost has returned

	loan loan
	// writing is held to encode and write. scratch and inserts go with it.
	writing sync.Mutex
	scratch []byte
	inserts []insert

	dying  sync.Once
	cause  error
	failed atomic.Bool // as dead says, but quicker to ask
}

// NewLink returns a link that queues commands until [Link.Start].
func NewLink(c *Conn, info jms.LinkInfo, events jms.Events) *Link {
	return &Link{
		conn: c, info: info, events: events,
		queue: NewQueue(), dead: make(chan struct{}), ended: make(chan struct{}),
		loan: loan{socket: make(chan struct{}, 1), end: make(chan struct{}, 1)},
	}
}

// Start sets the link going. From then on it calls Events.Lost exactly once.
func (l *Link) Start(d Driver, p Pulse) {
	if l.driver = d; l.events.CaughtUp != nil {
		l.conn.caughtUp.Store(&l.events.CaughtUp)
	}
	if limit := l.conn.Options.ReadTimeout; limit > 0 && (p.Expect <= 0 || limit < p.Expect) {
		p.Expect, p.Grace = limit, 0
	}
	if l.loan.check = loanCheck; p.Expect > 0 { // an idle loan, which lasts two checks, must not pass for the peer's silence
		l.loan.check = min(loanCheck, max(p.Expect/(2*watchChecks), time.Millisecond))
	}
	var workers sync.WaitGroup
	workers.Go(l.read)
	workers.Go(func() { l.write(p.Send) })
	go func() {
		defer close(l.ended)
		l.watch(p)
		workers.Wait()
		l.events.Lost(l.cause)
	}()
}

// Info implements [jms.Link].
func (l *Link) Info() jms.LinkInfo { return l.info }

// Submit implements [jms.Link].
func (l *Link) Submit(cmd jms.Command, done func(error)) { l.enqueue(Submission{cmd, done}, false) }

func (l *Link) enqueue(s Submission, last bool) {
	if l.queue.Add(s, last); l.loan.lent.Load() {
		l.loan.recall()
	}
}

// Close implements [jms.Link]. It returns an error only if ctx made it cut the socket.
func (l *Link) Close(ctx context.Context) error {
	if ctx.Err() == nil {
		l.enqueue(Submission{l.driver.Goodbye(), func(error) { l.Fail(jms.ErrClosed) }}, true)
	}
	var err error
	select {
	case <-l.dead:
	case <-ctx.Done():
		if l.end(jms.ErrClosed) {
			err = fmt.Errorf("close %s: %w", l.info.Address, ctx.Err())
		}
	}
	<-l.ended
	return err
}

// Fail ends the link. The first cause is the one that Events.Lost gets, behind the broker's address.
func (l *Link) Fail(cause error) { l.end(cause) }

// end reports whether the link was still alive.
func (l *Link) end(cause error) (alive bool) {
	l.dying.Do(func() {
		alive, l.cause = true, fmt.Errorf("link to %s: %w", l.info.Address, cause)
		l.queue.Discard()
		l.failed.Store(true)
		close(l.dead)
	})
	if alive {
		l.conn.Close()
	}
	return alive
}

func (l *Link) alive() bool { return !l.failed.Load() }

func (l *Link) read() {
	for l.alive() {
		if l.readFrame(); l.loan.due != 0 {
			l.lend()
		}
	}
}

func (l *Link) readFrame() {
	switch err := l.driver.Read(); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		l.Fail(fmt.Errorf("the broker closed the connection: %w", err))
	case err != nil:
		l.Fail(err)
	}
}

// watchChecks is how many times in a row the watcher must find that nothing was heard. Counting
// checks, not time, keeps a process that was itself suspended from blaming the broker.
const watchChecks = 4

// watch returns once the link is dead, and kills it if the peer falls silent.
func (l *Link) watch(p Pulse) {
	if !l.pause(p.Grace) {
		return
	}
	checks, stop := ticks(p.Expect, watchChecks)
	defer stop()
	for silent := 0; silent < watchChecks; {
		select {
		case <-l.dead:
			return
		case <-checks:
			if silent++; l.conn.heard.Swap(false) {
				silent = 0
			}
		}
	}
	l.Fail(fmt.Errorf("the broker was silent for %v: %w", p.Expect, os.ErrDeadlineExceeded))
}

// pause waits for d, and reports false if the link dies first.
func (l *Link) pause(d time.Duration) bool {
	select {
	case <-l.dead:
		return false
	case <-time.After(d):
		return true
	}
}

// ticks ticks n times in each period, or never if that is not above 0.
func ticks(period time.Duration, n int) (c <-chan time.Time, stop func()) {
	if period <= 0 {
		return nil, func() {}
	}
	ticker := time.NewTicker(max(period/time.Duration(n), time.Millisecond))
	return ticker.C, ticker.Stop
}

// Complete gives a command's result to done. Without one, an error goes to Events.Fault.
func Complete(events jms.Events, done func(error), err error) {
	if done != nil {
		done(err)
	} else if err != nil {
		events.Fault(err)
	}
}
