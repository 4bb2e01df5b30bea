package jms

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var errAbandoned = errors.New("the handler did not return")

// Process waits for the next message or batch, calls fn with it on this goroutine, and settles it by
// the result. Several goroutines that call it in a loop are a pool. ctx bounds only the wait. The
// error says why fn was not called; what fn returned is not passed on.
//
// After nil the messages are acknowledged, except in the modes that leave it to [Message.Ack]. After
// an error they come again under the redelivery policy, and one marked [Permanent] is dead-lettered.
// The messages of a failed batch come again one by one, which costs them no attempt.
//
// In a [Transacted] session each call has its own tx, which holds the messages and which fn must
// not end; otherwise tx is nil. Process does not wait for the commit unless [Tx.OnEnd] was called,
// so a message whose commit is refused comes again after later ones. fn must not keep the slice.
func (k *Consumer) Process(ctx context.Context, fn func(msgs []*Message, tx *Tx) error) error {
	c := k.conn
	c.mu.Lock()
	t := k.buffer.newTaker()
	if err := k.await(ctx, t, k.cfg.BatchSize, nil); err != nil {
		k.buffer.recycle(t)
		k.passOn()
		c.mu.Unlock()
		return err
	}
	var tx *Tx
	if k.session.mode == Transacted {
		tx = c.Begin()
	}
	for _, d := range t.deliveries {
		d.running++
		d.received, d.batched = false, len(t.deliveries) > 1
		if tx != nil {
			tx.enlist(d)
		}
	}
	k.busy++
	k.passOn()
	c.mu.Unlock()

	began, result := c.now(), errAbandoned
	defer func() { k.conclude(ctx, t, tx, result, c.now()-began) }()
	result = fn(t.messages, tx)
	return nil
}

// conclude settles the messages of one call of Process.
func (k *Consumer) conclude(ctx context.Context, t *taker, tx *Tx, result error, took time.Duration) {
	c := k.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case tx != nil:
		k.endTx(ctx, tx, result)
	case result != nil:
		redeliver(t.deliveries, result)
	default:
		for _, d := range t.deliveries {
			if d.state == handed && k.session.mode.automatic() {
				k.consume(d)
			} else if d.state == handed {
				d.set(left)
				d.park()
			}
		}
	}
	for _, d := range t.deliveries {
		if d.running--; d.running == 0 && d.state > handed {
			d.leaveGroup()
		}
	}
	k.observe(took, len(t.deliveries))
	k.buffer.recycle(t)
	k.busy--
	if k.closing {
		k.changed.broadcast()
	} else if k.counts[resting] > 0 {
		k.passOn()
	}
}

// endTx ends the transaction of one call of Process. It lets go of the lock only if it must wait.
func (k *Consumer) endTx(ctx context.Context, tx *Tx, result error) {
	if tx.ended {
		return
	}
	tx.job.patient = true // a full queue or an outage must not cost the messages an attempt
	if result == nil && len(tx.hooks) == 0 && tx.receivers == nil {
		k.commitLater(tx)
		return
	}
	ctx = context.WithoutCancel(ctx)
	var err error
	defer func() {
		k.conn.mu.Lock()
		k.reportCommit(tx, err)
	}()
	k.conn.mu.Unlock()
	if result != nil {
		tx.Rollback(ctx, result)
	} else {
		err = tx.Commit(ctx)
	}
}

func (k *Consumer) commitLater(tx *Tx) {
	j := &tx.job
	j.then = func(err error) {
		tx.settle(err)
		k.reportCommit(tx, err)
	}
	if p, err := tx.seal(context.Background()); p != nil {
		p.enqueue(p.lane(j), j)
	} else {
		j.then(err)
	}
}

// reportCommit leaves out a clean rollback that a lost link explains, since that is reported once for all.
func (k *Consumer) reportCommit(tx *Tx, err error) {
	if err != nil && (tx.Partial() || !tx.faultless(err)) {
		k.report(fmt.Errorf("consumer of %.200s: %w", k.dest, tx.Explain(err)))
	}
}
