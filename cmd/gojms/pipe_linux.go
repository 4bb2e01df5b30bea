package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// pipe is the writing end of a pipe. What its reader leaves in it is lost.
type pipe struct{ fd int }

// pipeOf returns nil if w is no pipe.
func pipeOf(w io.Writer) *pipe {
	f, ok := w.(*os.File)
	if !ok {
		return nil
	}
	p := &pipe{int(f.Fd())}
	// With room for a single page, a pipe is writable only while it is empty.
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize()); errors.Is(err, unix.EBADF) {
		return nil
	}
	signal.Ignore(unix.SIGPIPE) // what was read is still to be acknowledged
	return p
}

// taken takes the result of a write, and waits until the reader has emptied the pipe.
func (p *pipe) taken(ctx context.Context, written error) error {
	if errors.Is(written, unix.EPIPE) {
		return errReaderGone
	} else if written != nil {
		return written
	}
	for {
		events := []unix.PollFd{{Fd: int32(p.fd), Events: unix.POLLOUT}}
		if _, err := unix.Poll(events, 100); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		switch unread, err := unix.IoctlGetUint32(p.fd, unix.TIOCINQ); {
		case err != nil || unread == 0:
			return err
		case events[0].Revents&unix.POLLERR != 0:
			return errReaderGone
		case ctx.Err() != nil:
			return ctx.Err()
		case events[0].Revents != 0: // the pipe could not be made small
			time.Sleep(time.Millisecond)
		}
	}
}
