package stomp

import (
	"strconv"

	wire "github.com/gojms/gojms/internal/stomp"
)

// ask makes the frame in hand ask for an answer, if done wants one.
func (d *driver) ask(done func(error)) {
	if done == nil {
		return
	}
	d.receipts++
	d.out.Int("receipt", d.receipts)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pending[d.receipts] = done
}

// finish ends a frame that has no body.
func (d *driver) finish(done func(error)) {
	d.ask(done)
	d.out.End(nil)
}

// claim returns the completion that waits for a receipt, once.
func (d *driver) claim(receipt int64) func(error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	done := d.pending[receipt]
	delete(d.pending, receipt)
	return done
}

// answer completes the command that a frame answers, and reports whether there was one.
func (d *driver) answer(f *wire.Frame, err error) bool {
	receipt, _ := strconv.ParseInt(f.Get("receipt-id"), 10, 64)
	done := d.claim(receipt)
	if done != nil {
		done(err)
	}
	return done != nil
}
