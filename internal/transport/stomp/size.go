package stomp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/bits"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// STOMP does not tell a client the broker's limit on frames. Classic answers one that is too large
// with an ERROR that names no frame, and closes the socket, which would interrupt every consumer of
// the connection. So a size that is new is tried on a socket of its own first.

// smallFrame is a size that any broker is taken to read, until one shows otherwise.
const smallFrame = 32 << 10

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
	ctx, cancel := d.asideContext()
	defer cancel()
	var err error
	for _, trial := range [...]int{min(1<<bits.Len(uint(size)), d.options.MaxFrameSize), size} {
		err = d.trySize(ctx, trial)
		if refusal, ok := errors.AsType[*jms.BrokerError](err); ok && tooLarge(refusal) {
			err = refusal
			continue
		}
		d.vetted.Store(int64(trial)) // without a verdict, the link itself has to find out
		return nil
	}
	return err
}

// trySize sends a frame of the given size that has no effect.
func (d *driver) trySize(ctx context.Context, size int) error {
	var frame wire.Builder
	frame.Command("DISCONNECT").Header("receipt", "1")
	frame.End(bytes.Repeat([]byte{' '}, max(size-len(frame.Buf), 0)))
	return d.aside(ctx, frame.Buf, func(*wire.Frame) bool { return true })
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
