package stomp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"time"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// STOMP does not tell a client the broker's limit on frames. Classic answers one that is too large
// with an ERROR that names no frame, and closes the socket, which would interrupt every consumer of
// the connection. So a size that is new is tried on a socket of its own first.

const (
	// smallFrame is a size that any broker is taken to read, until one shows otherwise.
	smallFrame = 32 << 10
	// vetTimeout bounds a trial, during which the link sends no heart-beats.
	vetTimeout = 10 * time.Second
)

func tooLarge(err *jms.BrokerError) bool {
	return err.Text == string(wire.ErrFrameSize) || err.Text == string(wire.ErrBodyLength)
}

// vet says why a SEND frame of the given size must not be written.
func (d *driver) vet(size int) error {
	if limit := d.options.MaxFrameSize; size > limit {
		return fmt.Errorf("the message takes %d bytes, and the frame size limit is %d", size, limit)
	}
	if int64(size) <= d.vetted.Load() || size <= smallFrame && !d.strict.Load() {
		return nil
	}
	timeout := vetTimeout
	if d.pulse.Send > 0 {
		timeout = min(timeout, d.pulse.Send)
	}
	ctx, cancel := context.WithTimeout(d.life, timeout)
	defer cancel()
	var err error
	for _, trial := range [...]int{min(1<<bits.Len(uint(size)), d.options.MaxFrameSize), size} {
		err = d.try(ctx, trial)
		if refusal, ok := errors.AsType[*jms.BrokerError](err); ok && tooLarge(refusal) {
			err = refusal
			continue
		}
		d.vetted.Store(int64(trial)) // without a verdict, the link itself has to find out
		return nil
	}
	return err
}

// try sends a frame of the given size that has no effect, on a new socket.
func (b *broker) try(ctx context.Context, size int) error {
	conn, err := socket.Dial(ctx, b.options.Options, socket.STOMP, func(c *socket.Conn) error {
		var s session
		if err := s.login(c, c.In, wire.V12, b.options.Host, ""); err != nil {
			return err
		}
		var frame wire.Builder
		frame.Command("DISCONNECT").Header("receipt", "1")
		frame.End(bytes.Repeat([]byte{' '}, max(size-len(frame.Buf), 0)))
		_, _ = c.Write(frame.Buf) // a failure shows in the read
		f, err := s.reader.Read()
		if err == nil && f.Command == "ERROR" {
			err = failure(exception(f))
		}
		return err
	})
	if err != nil {
		return err
	}
	return conn.Close()
}

// largestSend is the largest frame that a link has written.
type largestSend struct {
	size    int
	receipt int64 // or 0 if it asked for none
}

// blameLargest deals with a frame that was too large after all. Whichever it was, the broker would
// not have read the largest either. What is sent again is vetted, so it cannot end the next link.
func (d *driver) blameLargest(err error) {
	d.strict.Store(true)
	d.vetted.Store(0)
	d.mu.Lock()
	receipt := d.largest.receipt
	d.mu.Unlock()
	if done := d.claim(receipt); done != nil {
		done(err)
	}
}
