package socket

import (
	"errors"
	"fmt"
	"os"
	"sync"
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
	var batch []Submission
	wrote := false
	for l.alive() {
		select {
		case <-l.dead:
		case <-beats:
			if !wrote {
				l.writing.Lock()
				l.flush(l.driver.KeepAlive(nil))
				l.writing.Unlock()
			}
			wrote = false
		case <-l.queue.Ready():
			l.writing.Lock()
			batch = l.queue.Take(batch)
			wrote = l.writeBatch(batch) || wrote
			l.writing.Unlock()
			clear(batch)
		}
	}
}

// buffers holds the writers' buffers between batches, so that an idle link has none.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// writeBatch gathers commands into few writes, and reports whether there were any.
func (l *Link) writeBatch(batch []Submission) bool {
	pooled, _ := buffers.Get().(*[]byte)
	buf, largest := (*pooled)[:0], 0
	for i := 0; i < len(batch) && l.alive(); i++ {
		buf = l.encode(buf, batch[i])
		if len(buf) >= l.conn.Options.IOBufferSize || len(l.inserts) > 0 || len(buf) > 0 && i == len(batch)-1 {
			l.flush(buf)
			buf, largest = buf[:0], max(largest, len(buf))
		}
	}
	if cap(buf) <= max(MaxIdleBuffer, 4*largest) { // small messages must not keep a large buffer alive
		*pooled = buf
		buffers.Put(pooled)
	}
	return largest > 0
}

// writeSmall writes a command that fits the buffer of an idle socket, in place of the writer, and reports
// whether an answer can come. It needs l.writing.
func (l *Link) writeSmall(s Submission) bool {
	l.scratch = l.encode(l.scratch[:0], s)
	n, err := l.conn.Write(l.scratch)
	if err != nil {
		time.AfterFunc(lastWords, func() { l.Fail(err) }) // the caller goes on to read them
	}
	return n > 0 && err == nil
}

// Staged is for the reader to complete a [jms.Stage] with. The broker has then read everything, so the
// bare commit that follows cannot block, and the reader writes it without waking the writer.
func (l *Link) Staged(done func(error), err error) {
	if l.conn.gatherer == nil || !l.writing.TryLock() { // a dialer's own kind of connection may have no buffer
		done(err)
		return
	}
	defer l.writing.Unlock()
	if s, ok := l.queue.intercept(func() { done(err) }, isBareCommit); ok {
		l.writeSmall(s)
	}
}

func isBareCommit(cmd jms.Command) bool {
	commit, ok := cmd.(*jms.Commit)
	return ok && len(commit.Acks) == 0
}

// WorthInserting is the size from which [Link.Insert] costs less than a copy.
const WorthInserting = 256 << 10

type insert struct {
	at   int
	data []byte
}

// Insert is for [Driver.Encode]. It has data written, from where it is, before the byte at that offset of the result.
// No command of a [Link.Call] is large enough for it.
func (l *Link) Insert(at int, data []byte) { l.inserts = append(l.inserts, insert{at, data}) }

func (l *Link) encode(buf []byte, s Submission) []byte {
	out, err := l.driver.Encode(buf, s.Command, s.Done)
	if err == nil {
		return out
	}
	l.inserts = nil
	if !errors.Is(err, jms.ErrNotSent) {
		err = fmt.Errorf("%w: %w", jms.ErrNotSent, err)
	}
	Complete(l.events, s.Done, err)
	return buf
}

func (l *Link) flush(buf []byte) {
	if limit := l.conn.Options.WriteTimeout; limit > 0 {
		defer time.AfterFunc(limit, func() {
			l.Fail(fmt.Errorf("a write took more than %v: %w", limit, os.ErrDeadlineExceeded))
		}).Stop()
	}
	var err error
	from := 0
	for _, in := range l.inserts {
		if err == nil {
			_, err = l.conn.Write(buf[from:in.at])
		}
		if from = in.at; err == nil {
			_, err = l.conn.Write(in.data)
		}
	}
	if l.inserts = nil; err == nil {
		_, err = l.conn.Write(buf[from:])
	}
	if err != nil {
		l.pause(lastWords)
		l.Fail(err)
	}
}
