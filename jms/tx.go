package jms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"sync/atomic"
	"time"
)

// Tx is a transaction: sends and received messages that take effect together or not at all. It is
// safe for concurrent use. Sends, and [Connection.ReceiveOne], join the transaction in their
// context. Most programs use package txmanager or a transacted listener, which end it for them.
//
// Its sends wait in memory and reach the broker at Commit, where transactions that finish at the
// same moment share one disk sync. One that is open when the link is lost can only roll back.
type Tx struct {
	conn   *Connection
	job    job
	single [1]*delivery // backs job.acks, for most listeners
	// channel is where its messages came from, and so where it must commit. It is nil until known.
	channel *channel
	// receivers holds the consumers that ReceiveOne opened. They must outlive the commit.
	receivers *Session

	partial atomic.Bool
	ended   bool
	doomed  error
	noSends error
	hooks   []func(error)
}

// Begin starts a transaction, which the caller must end with Commit or Rollback.
func (c *Connection) Begin() *Tx {
	tx := &Tx{conn: c}
	j := &tx.job
	j.atomic, j.transaction, j.sends, j.acks = true, true, j.single[:0], tx.single[:0]
	return tx
}

type txKey struct{ conn *Connection }

// Bind returns a context that carries tx, in place of any other of the same connection.
func (tx *Tx) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, txKey{tx.conn}, tx)
}

// Tx returns the transaction of this connection that ctx carries, or nil.
func (c *Connection) Tx(ctx context.Context) *Tx {
	tx, _ := ctx.Value(txKey{c}).(*Tx)
	return tx
}

// WithoutTx returns a context that carries no transaction of this connection.
func (c *Connection) WithoutTx(ctx context.Context) context.Context {
	if c.Tx(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, txKey{c}, (*Tx)(nil))
}

var errTxEnded = fmt.Errorf("the transaction is %w", ErrClosed)

// add takes the sends of j into the transaction.
func (tx *Tx) add(j *job) error {
	if tx.ended {
		return errTxEnded
	}
	if tx.noSends != nil {
		return tx.noSends
	}
	own := &tx.job
	own.began = cmp.Or(own.began, tx.conn.main.link)
	own.dest = cmp.Or(own.dest, j.dest)
	if j.dest != own.dest {
		own.others |= 1 << (maphash.Comparable(laneSeed, j.dest) % 64)
	}
	own.sends = append(own.sends, j.sends...)
	own.size += j.size
	if j.callback != nil {
		tx.conn.outbound.issue(j)
		tx.conn.report(j, nil)
	}
	return nil
}

// enlist makes the transaction consume d.
func (tx *Tx) enlist(d *delivery) {
	tx.channel = d.consumer.channel
	tx.job.acks = append(tx.job.acks, d)
	tx.job.size += 256 // so that a group of acknowledgements alone has a bound too
}

// Sends returns the number of messages sent in the transaction so far.
func (tx *Tx) Sends() int {
	tx.conn.mu.Lock()
	defer tx.conn.mu.Unlock()
	return len(tx.job.sends)
}

// ForbidSends makes later sends in the transaction fail with reason, or allows them again if it is nil.
func (tx *Tx) ForbidSends(reason error) {
	tx.conn.mu.Lock()
	defer tx.conn.mu.Unlock()
	tx.noSends = reason
}

// SendsForbidden returns the reason that [Tx.ForbidSends] last set.
func (tx *Tx) SendsForbidden() error {
	tx.conn.mu.Lock()
	defer tx.conn.mu.Unlock()
	return tx.noSends
}

// SetRollbackOnly makes Commit roll back, and fail with cause, which may be nil.
func (tx *Tx) SetRollbackOnly(cause error) {
	tx.conn.mu.Lock()
	defer tx.conn.mu.Unlock()
	tx.doomed = cmp.Or(tx.doomed, cause, errors.New("it was marked rollback-only"))
}

// Err returns why the transaction cannot commit, or nil if it still may.
func (tx *Tx) Err() error {
	tx.conn.mu.Lock()
	defer tx.conn.mu.Unlock()
	if tx.ended {
		return errTxEnded
	}
	if err := tx.obstacle(); err != nil {
		return &outcomeError{outcome: ErrRolledBack, cause: err}
	}
	return nil
}

func (tx *Tx) obstacle() error {
	j := &tx.job
	switch {
	case tx.doomed != nil:
		return tx.doomed
	case j.began != nil && j.began.ended():
		return j.began.lostErr()
	}
	for _, d := range j.acks {
		if d.state != handed {
			return ErrStale
		}
	}
	return tx.conn.unusable()
}

// OnEnd has fn called when the transaction has ended, by the goroutine that ended it. It gets nil
// after a commit, and otherwise an error that matches [ErrRolledBack] or [ErrOutcomeUnknown].
// Hooks run in the order in which they were added. One added after the end is never called.
func (tx *Tx) OnEnd(fn func(error)) {
	tx.conn.mu.Lock()
	defer tx.conn.mu.Unlock()
	tx.hooks = append(tx.hooks, fn)
}

// Commit ends the transaction, and returns nil once the broker has all of it on disk. An error
// matches [ErrRolledBack], or [ErrOutcomeUnknown] if the commit went unanswered; it is never sent
// again. Received messages that were not consumed come again under their redelivery policy.
func (tx *Tx) Commit(ctx context.Context) error {
	c, j := tx.conn, &tx.job
	c.mu.Lock()
	if tx.ended {
		c.mu.Unlock()
		return fmt.Errorf("commit: %w", errTxEnded)
	}
	p, err := tx.seal(ctx)
	if p != nil {
		err = p.run(ctx, j)
		c.mu.Lock()
	}
	tx.settle(err)
	tx.conclude(ctx, err)
	return err
}

// seal ends the transaction's intake. It returns the pipeline to commit on, or nil with the
// result if the broker need not be asked.
func (tx *Tx) seal(ctx context.Context) (*pipeline, error) {
	j := &tx.job
	tx.ended = true
	if err := cmp.Or(tx.obstacle(), contextErr(ctx)); err != nil {
		return nil, j.failure(err)
	}
	j.queued = time.Now()
	for _, d := range j.acks {
		d.set(settling)
	}
	for _, d := range j.acks {
		d.consumer.fitWindow(false) // before the commit makes room in a window that is too wide
	}
	switch {
	case len(j.acks) > 0:
		return tx.channel.pipe, nil
	case len(j.sends) > 0:
		return tx.conn.sends, nil
	}
	return nil, nil
}

// settle applies the outcome to the messages that the transaction received.
func (tx *Tx) settle(outcome error) {
	acks := tx.job.acks
	switch {
	case outcome == nil:
		for _, d := range acks {
			d.consumer.consumed(d)
			d.set(settled)
		}
	case errors.Is(outcome, ErrOutcomeUnknown):
		// The commit may yet consume them, so only the broker can say whether they come again.
		for _, d := range acks {
			if d.state == settling && d.tag != nil {
				d.consumer.resubscribe(outcome)
			}
		}
		redeliver(acks, nil) // those that the broker has forgotten
	case tx.faultless(outcome):
		redeliver(acks, nil)
	default:
		redeliver(acks, outcome)
	}
}

// faultless reports whether the transaction failed through its link or connection, and not its own doing.
func (tx *Tx) faultless(err error) bool {
	return tx.doomed == nil &&
		(errors.Is(err, ErrStale) || errors.Is(err, ErrDisconnected) || errors.Is(err, errConnectionClosed))
}

// conclude lets go of the lock, closes the transaction's own consumers and runs its hooks.
func (tx *Tx) conclude(ctx context.Context, outcome error) {
	receivers, hooks := tx.receivers, tx.hooks
	tx.conn.mu.Unlock()
	if receivers != nil {
		_ = receivers.Close(ctx) // at worst it ends in the background
	}
	for _, hook := range hooks {
		hook(outcome)
	}
}

// Rollback ends the transaction, unless it has ended. Its sends are discarded, and the messages that
// it received come again under their redelivery policy, with cause, if not nil, as the reason.
func (tx *Tx) Rollback(ctx context.Context, cause error) {
	tx.conn.mu.Lock()
	if tx.ended {
		tx.conn.mu.Unlock()
		return
	}
	tx.ended = true
	redeliver(tx.job.acks, cmp.Or(cause, ErrRolledBack))
	tx.conclude(ctx, &outcomeError{outcome: ErrRolledBack, cause: cmp.Or(cause, ErrRolledBack)})
}
