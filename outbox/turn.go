package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/jms"
)

// turn is one relay's work under the lease. It goes in rounds: read the oldest rows, send each
// destination's on a goroutine of its own, and delete those that the broker has confirmed.
type turn struct {
	*Outbox
	sending, storing context.Context // for the broker, and for the database

	busy    map[string]bool // the destinations whose result is still to come
	results chan result
}

// result says that the first rows for a destination were sent. If that is not all, err says why.
type result struct {
	rows []row
	sent int
	err  error
}

// run does rounds until nothing is due, or it is time to stop. It may leave destinations busy.
func (t *turn) run(ctx context.Context) error {
	for ctx.Err() == nil && t.conn.Status().State == jms.Connected {
		if t.sending.Err() != nil {
			return context.Cause(t.sending)
		}
		wake := t.wakeup()
		rows, err := t.read(ctx)
		if err != nil && ctx.Err() == nil {
			return wrap("read the table", err)
		}
		var results []result
		switch {
		case len(rows) > 0:
			results = t.await(t.start(rows))
		case len(t.busy) == 0:
			return nil
		default:
			select {
			case r := <-t.results:
				results = append(results, r)
			case <-wake:
			case <-time.After(t.poll):
			case <-ctx.Done():
			}
		}
		if err := t.settle(results); err != nil {
			return err
		}
	}
	return nil
}

// read returns the rows for a round. It learns their sizes first, since each may be huge.
func (t *turn) read(ctx context.Context) ([]row, error) {
	if len(t.busy) >= maxBusy {
		return nil, nil
	}
	var busy []any
	for destination := range t.busy {
		busy = append(busy, destination)
	}
	rows, err := t.table.due(ctx, roundRows, busy)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	n := 1
	for size := rows[0].size; n < len(rows) && size+rows[n].size <= roundBytes; n++ {
		size += rows[n].size
	}
	return t.table.load(ctx, rows[:n])
}

// start sends the rows, and returns them by destination.
func (t *turn) start(rows []row) map[string][]row {
	round := map[string][]row{}
	for _, r := range rows {
		round[r.destination] = append(round[r.destination], r)
	}
	for destination, rows := range round {
		t.busy[destination] = true
		go func() {
			sent, err := deliver(t.sending, t.conn, rows)
			t.results <- result{rows, sent, err}
		}()
	}
	return round
}

// await collects results until the round's are in, or patience runs out.
func (t *turn) await(round map[string][]row) (results []result) {
	timeout := time.After(patience)
	for len(round) > 0 {
		select {
		case r := <-t.results:
			results = append(results, r)
			delete(round, r.rows[0].destination)
		case <-timeout:
			return results
		}
	}
	return results
}

// settle writes results to the table.
func (t *turn) settle(results []result) (err error) {
	var sent []row
	for _, r := range results {
		delete(t.busy, r.rows[0].destination)
		sent = append(sent, r.rows[:r.sent]...)
	}
	if err := t.table.remove(t.storing, sent); err != nil {
		return wrap("delete the rows that were sent", err)
	}
	for _, r := range results {
		if r.err != nil && t.sending.Err() == nil {
			err = errors.Join(err, wrap("record a failure", t.fail(r.rows[r.sent], r.err)))
		}
	}
	return err
}

// fail records and reports that a row could not be sent.
func (t *turn) fail(r row, cause error) error {
	wait, park := t.poll, false
	if !passing(cause) {
		r.attempts++
		wait = t.retries.DelayAfter(r.attempts)
		park = t.retries.Exhausted(r.attempts)
	}
	if !park {
		defer t.onError(fmt.Errorf("outbox: message %s holds back %s until its next attempt: %w", r.id, r.destination, cause))
		return t.table.postpone(t.storing, r, cause, wait)
	}
	if err := t.table.park(t.storing, r, cause); err != nil {
		return err
	}
	t.onError(fmt.Errorf("outbox: message %s for %s is %w after attempt %d: %w", r.id, r.destination, ErrParked, r.attempts, cause))
	return nil
}
