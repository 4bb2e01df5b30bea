//go:build !race

package socket

import (
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const (
	// A socket is busy once it makes busyCalls system calls in one busyPeriod, and until it makes none in one.
	busyCalls  = 4
	busyPeriod = 25 * time.Millisecond
	// quietBytes bounds a call that the runtime is not told of, and so how long that can last.
	quietBytes = 256 << 10
)

// quiet is a socket that, while it is busy, does not tell the Go runtime of its system calls. None of
// them can block. Each one that is announced after an idle moment wakes the runtime's monitor thread,
// which then polls, and that costs more than the call.
//
// The monitor also preempts goroutines, so it must not sleep for long. It wakes for any timer, and a
// busy socket keeps one running. The race detector orders goroutines by the announced calls, so
// its builds announce them all.
type quiet struct {
	conn    *net.TCPConn
	raw     syscall.RawConn
	in, out transfer

	busy  atomic.Bool
	calls atomic.Int32
	since atomic.Int64 // the first of those calls, in Unix nanoseconds
	timer *time.Timer
}

// transfer is the read, or the write, that is under way.
type transfer struct {
	op    string
	trap  uintptr
	step  func(fd uintptr) (done bool)
	data  []byte
	n     int
	errno syscall.Errno
}

func quieten(conn *net.TCPConn) io.ReadWriter {
	raw, err := conn.SyscallConn()
	if err != nil {
		return conn // it is closed, and will say so
	}
	q := &quiet{conn: conn, raw: raw}
	q.in = transfer{op: "read", trap: syscall.SYS_READ, step: func(fd uintptr) bool { return q.call(fd, &q.in) }}
	q.out = transfer{op: "write", trap: syscall.SYS_WRITE, step: func(fd uintptr) bool {
		for t := &q.out; t.n < len(t.data) && t.errno == 0; {
			if !q.call(fd, t) {
				return false
			}
		}
		return true
	}}
	q.timer = time.AfterFunc(busyPeriod, q.review)
	q.timer.Stop()
	return q
}

func (q *quiet) Read(p []byte) (int, error) {
	n, err := q.move(&q.in, p, q.raw.Read)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (q *quiet) Write(p []byte) (int, error) { return q.move(&q.out, p, q.raw.Write) }

func (q *quiet) move(t *transfer, p []byte, poll func(func(uintptr) bool) error) (int, error) {
	t.data, t.n, t.errno = p, 0, 0
	err := poll(t.step)
	if t.data = nil; t.errno != 0 {
		err = &net.OpError{
			Op: t.op, Net: "tcp", Source: q.conn.LocalAddr(), Addr: q.conn.RemoteAddr(), Err: os.NewSyscallError(t.op, t.errno),
		}
	}
	return t.n, err
}

// call makes one system call, and reports false if the socket is not ready for it.
func (q *quiet) call(fd uintptr, t *transfer) bool {
	rest := t.data[t.n:]
	invoke := syscall.Syscall
	if q.count() && len(rest) <= quietBytes {
		invoke = syscall.RawSyscall
	}
	n, _, errno := invoke(t.trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(rest))), uintptr(len(rest))) //nolint:gosec // t.data holds it, on the heap
	switch errno {
	case 0:
		t.n += int(n)
	case syscall.EAGAIN:
		return false
	case syscall.EINTR:
		return q.call(fd, t)
	default:
		t.errno = errno
	}
	return true
}

// count notes a call, and reports whether the socket was busy before it.
func (q *quiet) count() bool {
	calls := q.calls.Add(1)
	if q.busy.Load() {
		return true
	}
	if calls >= busyCalls {
		now := time.Now().UnixNano()
		if q.calls.Store(0); now-q.since.Swap(now) < int64(busyPeriod) {
			q.busy.Store(true)
			q.timer.Reset(busyPeriod)
		}
	}
	return false
}

func (q *quiet) review() {
	if q.calls.Swap(0) == 0 {
		q.busy.Store(false)
	} else {
		q.timer.Reset(busyPeriod)
	}
}
