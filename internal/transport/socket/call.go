package socket

import (
	"context"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gojms/gojms/jms"
)

// loanCheck is how often the reader looks whether a loan still serves. It ends when a whole interval
// has seen no new call, be the caller idle or the broker slow. Nobody reads for an idle caller, so
// the loss of the socket can go unnoticed for two intervals.
const loanCheck = 250 * time.Millisecond

// loan lets a lone caller write and read for itself. Waking the writer for its command, and then the
// caller for the answer, costs more than all the rest of a send.
type loan struct {
	socket chan struct{}   // holds the right to read, while it is lent and not in use
	end    chan struct{}   // asks the reader to take it back
	poller syscall.RawConn // goes with that right
	calls  atomic.Int64
	check  time.Duration // loanCheck at most

	// due belongs to the reader. It is the number of the submission that it has just answered, if that was a Call's.
	due uint64
	// While the socket is lent, a caller may use it if after is still the number of the latest submission.
	lent  atomic.Bool
	after uint64
}

func (o *loan) recall() {
	select {
	case o.end <- struct{}{}:
	default:
	}
}

// Call serves as [jms.LinkInfo.Call], for a driver that reads straight from [Conn.In].
func (l *Link) Call(ctx context.Context, cmd jms.Command, done func(error)) {
	o := &l.loan
	select {
	case <-o.socket:
		exchanged := l.exchange(ctx, cmd, done)
		if o.socket <- struct{}{}; exchanged {
			return
		}
	default:
	}
	number := l.queue.added() + 1
	l.Submit(cmd, func(err error) {
		if err == nil { // then this is the reader
			o.due = number
		}
		done(err)
	})
}

// exchange writes cmd and reads until it is answered or the loan ends. It reports false if it did neither.
func (l *Link) exchange(ctx context.Context, cmd jms.Command, done func(error)) bool {
	o := &l.loan
	if !l.writing.TryLock() {
		return false
	}
	if !o.lent.Load() || o.after != l.queue.added() {
		l.writing.Unlock()
		return false
	}
	o.calls.Add(1)
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, o.recall)()
	}
	written, answered := false, false
	s := Submission{cmd, func(err error) {
		answered = true
		done(err)
	}}
	// No answer can be there yet, so this waits for one without trying a read first. The poller forgets
	// what came before the call of Read, which is why the write is inside it.
	_ = o.poller.Read(func(uintptr) (ready bool) { // the next read reports a closed socket
		if written {
			return true
		}
		written = true
		defer l.writing.Unlock()
		return !l.writeSmall(s) || l.conn.gatherer.mark > 0 // only a read ends a spell
	})
	if !written {
		l.writing.Unlock()
		return false
	}
	for !answered && l.alive() {
		if _, err := l.conn.In.Peek(1); err != nil { // the reader meets it too, unless it is the recall
			o.recall()
			break
		}
		l.readFrame()
	}
	return true
}

// lend is the reader's pause after it has answered a Call, unless something else has been submitted.
func (l *Link) lend() {
	o := &l.loan
	tcp := l.conn.gatherer // a dialer's own kind of connection may have no deadlines
	select {
	case <-o.end: // of the last loan
	default:
	}
	o.after, o.due = o.due, 0
	o.lent.Store(true) // from here on, a submission that the next line misses recalls the loan
	open := tcp != nil && o.after == l.queue.added() && l.conn.In.Buffered() == 0
	if !open {
		o.lent.Store(false)
		return
	}

	_ = tcp.relax()                 // a spell would take the read deadline, which ends the loan
	o.poller, _ = tcp.SyscallConn() // it fails only for a connection that was never opened
	o.socket <- struct{}{}
	checks := time.NewTicker(o.check)
	defer checks.Stop()
	for seen := o.calls.Load(); open; {
		select {
		case <-l.dead:
			open = false
		case <-o.end:
			open = false
		case <-checks.C:
			calls := o.calls.Load()
			open, seen = calls != seen, calls
		}
	}
	o.lent.Store(false)
	_ = tcp.SetReadDeadline(time.Unix(1, 0)) // the next read reports a closed socket
	<-o.socket
	_ = tcp.SetReadDeadline(time.Time{})
}
