package socket

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gojms/gojms/jms"
)

const (
	// MaxIdleBuffer is the largest buffer that is worth keeping for the next message.
	MaxIdleBuffer = 4 << 20
	// lastWords is how long the reader gets, after a failed write, for what the broker said before it
	// left. That may answer commands, or give the reason.
	lastWords = time.Second
)

// write is the writer. It sends a keep-alive when half of maxSilence has passed without a write.
func (l *Link) write(maxSilence time.Duration) {
	beats, stop := ticks(maxSilence, 2)
	defer stop()
	var (
		batch []submission
		buf   []byte
		wrote bool
	)
	for l.alive() {
		select {
		case <-l.dead:
		case <-beats:
			if !wrote {
				buf = l.flush(l.driver.KeepAlive(buf))
			}
			wrote = false
		case <-l.wake:
			l.mu.Lock()
			batch, l.queue = l.queue, batch[:0]
			l.mu.Unlock()
			for i := 0; i < len(batch) && l.alive(); i++ {
				buf = l.encode(buf, batch[i])
				if len(buf) >= l.conn.Options.IOBufferSize || len(buf) > 0 && i == len(batch)-1 {
					buf, wrote = l.flush(buf), true
				}
			}
			clear(batch)
		}
	}
}

func (l *Link) encode(buf []byte, s submission) []byte {
	out, err := l.driver.Encode(buf, s.cmd, s.done)
	if err == nil {
		return out
	}
	if !errors.Is(err, jms.ErrNotSent) {
		err = fmt.Errorf("%w: %w", jms.ErrNotSent, err)
	}
	Complete(l.events, s.done, err)
	return buf
}

// flush writes buf, and returns an empty buffer.
func (l *Link) flush(buf []byte) []byte {
	if limit := l.conn.Options.WriteTimeout; limit > 0 {
		defer time.AfterFunc(limit, func() {
			l.Fail(fmt.Errorf("a write took more than %v: %w", limit, os.ErrDeadlineExceeded))
		}).Stop()
	}
	if _, err := l.conn.Write(buf); err != nil {
		l.pause(lastWords)
		l.Fail(err)
	}
	if cap(buf) > max(MaxIdleBuffer, 2*l.conn.Options.IOBufferSize) {
		return nil
	}
	return buf[:0]
}
