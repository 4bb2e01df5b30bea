package openwire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// The members of a transaction ask for no answers. The broker reports a bad one in a ConnectionError
// and then refuses the commit. Such errors do not name their command, and another of the broker's
// threads writes them, so they can come after the answers to later commands.

type transaction struct {
	id wire.TransactionID
	// unsent is why its Stage was not written, in which case the broker has not heard of it.
	unsent error

	// These are guarded by driver.mu.
	reason  *jms.BrokerError // the first ConnectionError that may be its own
	doubted bool             // the reason may be a late one of the transaction before
	failed  bool             // its Stage has reported the reason
}

func (d *driver) begin() *transaction {
	d.txCount++
	tx := &transaction{id: wire.TransactionID{ConnectionID: d.producer.ConnectionID, Value: d.txCount}}
	d.put(d.step(tx, wire.TxBegin))
	return tx
}

func (d *driver) step(tx *transaction, op wire.TransactionOp) *wire.TransactionInfo {
	return &wire.TransactionInfo{ConnectionID: d.producer.ConnectionID, TransactionID: tx.id, Operation: op}
}

// track makes a transaction that is about to be written a candidate for blame.
func (d *driver) track(tx *transaction) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.transactions = append(d.transactions, tx)
}

func (d *driver) stage(cmd *jms.Stage, done func(error)) {
	if d.tx != nil && d.tx.unsent == nil {
		d.refuse(errors.New("the link has a transaction already"))
		return
	}
	tx := d.begin()
	for i := 0; i < len(cmd.Messages) && d.outErr == nil; i++ {
		d.put(d.outgoing(cmd.Messages[i], tx.id))
	}
	if d.tx, tx.unsent = tx, d.outErr; tx.unsent != nil {
		return
	}
	d.track(tx)
	if done == nil {
		return
	}
	d.barrier(func(err error) {
		d.mu.Lock()
		if err == nil && tx.reason != nil && !tx.doubted {
			err, tx.failed = tx.reason, true
		}
		d.mu.Unlock()
		d.link.Staged(done, err)
	})
}

func (d *driver) commit(cmd *jms.Commit, done func(error)) {
	start, tx := len(d.out), d.tx
	staged := tx != nil
	if !staged {
		tx = d.begin()
	}
	d.tx = nil
	d.refuse(tx.unsent)
	for i := range cmd.Acks {
		d.acknowledge(&cmd.Acks[i], tx.id, nil)
	}
	if d.outErr != nil && (!staged || tx.unsent != nil) {
		return
	}
	if !staged {
		d.track(tx)
	}

	var abandoned error
	d.mu.Lock()
	if tx.failed {
		abandoned = tx.reason
	}
	d.mu.Unlock()
	if d.outErr != nil {
		abandoned = fmt.Errorf("%w: %w", jms.ErrNotSent, d.outErr)
	}
	if abandoned != nil { // what is staged must not commit without the rest
		d.out, d.outErr = d.out[:start], nil
		d.encoder.Retract()
		d.abort(tx, func(error) { socket.Complete(d.events, done, abandoned) })
		return
	}
	d.request(d.step(tx, wire.TxCommitOnePhase), func(err error) {
		if err != nil {
			d.link.Submit(discard{tx}, nil)
		}
		socket.Complete(d.events, done, d.finish(tx, err, true))
	})
}

// discard rolls back a transaction whose commit was refused. ActiveMQ leaves it open, and its
// messages would count against their queues' memory until the socket closes.
type discard struct{ tx *transaction }

func (discard) Op() string { return "roll back" }

func (d *driver) rollback(done func(error)) {
	tx := d.tx
	d.tx = nil
	if tx == nil || tx.unsent != nil {
		d.barrier(done)
		return
	}
	d.abort(tx, done)
}

func (d *driver) abort(tx *transaction, done func(error)) {
	d.request(d.step(tx, wire.TxRollback), func(err error) {
		socket.Complete(d.events, done, d.finish(tx, err, false))
	})
}

// finish takes the broker's answer to a commit or rollback, and returns the result to report.
func (d *driver) finish(tx *transaction, answer error, commit bool) error {
	refusal, _ := errors.AsType[*jms.BrokerError](answer)
	d.mu.Lock()
	d.transactions = slices.DeleteFunc(d.transactions, func(t *transaction) bool { return t == tx })
	reason, reported := tx.reason, tx.failed
	if commit && reason != nil && refusal != nil && isRollback(refusal.Class) {
		answer, refusal = reason, reason
	}
	if last := cmp.Or(refusal, reason); last != nil && (answer != nil || !commit) {
		d.lateClass = last.Class
	} else if commit {
		d.lateClass = ""
	}
	d.mu.Unlock()
	if reason != nil && answer == nil && !reported { // it may have been another command's
		d.events.Fault(reason)
	}
	return answer
}

// blame gives a ConnectionError to the oldest open transaction, and reports false if there is none.
// An error of the class that failed the last transaction may be a straggler from that one, so it does
// not fail a Stage. If it does belong here, the broker refuses the commit.
func (d *driver) blame(err *jms.BrokerError) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.transactions) == 0 {
		return false
	}
	doubted := err.Class == d.lateClass
	if tx := d.transactions[0]; tx.reason == nil || tx.doubted && !doubted {
		tx.reason, tx.doubted = err, doubted
	}
	return true
}
