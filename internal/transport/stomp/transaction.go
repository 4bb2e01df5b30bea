package stomp

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/gojms/gojms/internal/schedule"
	"github.com/gojms/gojms/jms"
)

// Classic's converter keeps one list of what has been acknowledged in transactions, whichever they
// were. Any COMMIT makes the messages on it unknown to later frames, and only an ABORT empties it.
// So no ABORT comes between a transaction's ACKs and its COMMIT, and one always follows.

type transaction struct {
	name string
	// unsent is why its Stage was not written, in which case the broker has not heard of it.
	unsent error

	// These are guarded by driver.mu.
	reason error       // the first error that the broker sent for one of its messages
	staged func(error) // the completion of its Stage, until the outcome is known
}

func (d *driver) txFrame(command, tx string, done func(error)) {
	d.out.Command(command).Header("transaction", tx)
	d.finish(done)
}

// fence writes a BEGIN, which is the only frame that costs the broker nothing and can have a receipt.
func (d *driver) fence(done func(error)) (tx string) {
	d.txCount++
	tx = strconv.FormatInt(d.txCount, 10)
	d.txFrame("BEGIN", tx, done)
	return tx
}

// begin returns an empty transaction.
func (d *driver) begin() (tx string) {
	if tx, d.spare = d.spare, ""; tx == "" {
		tx = d.fence(nil)
	}
	return tx
}

// abort makes the broker sync its journal, however empty the transaction.
func (d *driver) abort(tx string, done func(error)) {
	d.round++
	d.txFrame("ABORT", tx, done)
}

// barrier completes done once the broker has handled every earlier frame. It leaves its transaction
// for the next that is needed, which may save the ABORT.
func (d *driver) barrier(done func(error)) {
	if done == nil {
		return
	}
	unused := d.spare
	if d.spare = d.fence(done); unused != "" {
		d.abort(unused, nil)
	}
}

func (d *driver) setOpen(tx *transaction) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open = tx
}

func (d *driver) reason(tx *transaction) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return tx.reason
}

// blameTransaction gives an error to the open transaction, and reports whether there is one.
func (d *driver) blameTransaction(err error) bool {
	var staged func(error)
	d.mu.Lock()
	tx := d.open
	if tx != nil && tx.reason == nil {
		tx.reason, staged, tx.staged = err, tx.staged, nil
	}
	d.mu.Unlock()
	if staged != nil {
		d.fail(tx, err, staged)
	}
	return tx != nil
}

// staged completes the Stage of the named transaction, unless that has failed.
func (d *driver) staged(name string) {
	var staged func(error)
	d.mu.Lock()
	if tx := d.open; tx != nil && tx.name == name {
		staged, tx.staged = tx.staged, nil
	}
	d.mu.Unlock()
	if staged != nil {
		staged(nil)
	}
}

// fail reports a failed transaction once all its errors are in, so that the next one gets no blame.
func (d *driver) fail(tx *transaction, otherwise error, done func(error)) {
	report := func() {
		d.mu.Lock()
		if d.open == tx {
			d.open = nil
		}
		d.mu.Unlock()
		d.complete(done, cmp.Or(d.reason(tx), otherwise))
	}
	d.link.Submit(step(func() { d.sendMarker(report) }), nil)
}

// stage ends in an echo where it can, so that a refusal is known before the COMMIT.
func (d *driver) stage(cmd *jms.Stage, done func(error)) {
	switch {
	case d.tx != nil && d.tx.unsent == nil:
		d.refuse(errors.New("the link has a transaction already"))
		return
	case d.echo == echoUntried:
		d.tryEcho(func() { d.run(cmd, done) })
		return
	}
	tx := &transaction{name: d.begin(), staged: func(err error) { d.complete(done, err) }}
	for i := 0; i < len(cmd.Messages) && d.outErr == nil; i++ {
		d.send(cmd.Messages[i], tx.name, nil)
	}
	if d.tx, tx.unsent = tx, d.outErr; tx.unsent != nil {
		return
	}
	d.setOpen(tx)
	if d.echo == echoWorks {
		d.sendEcho(tx.name, nil)
	} else {
		d.barrier(func(error) { d.staged(tx.name) })
	}
}

func (d *driver) rollback(done func(error)) {
	tx := d.tx
	d.tx = nil
	if tx == nil || tx.unsent != nil {
		d.barrier(done)
		return
	}
	d.setOpen(nil)
	d.abort(tx.name, done)
}

// commit waits for the broker to take the ACKs before it writes COMMIT. An ACK that the converter
// turns down never reaches the transaction, which would commit without it.
func (d *driver) commit(cmd *jms.Commit, done func(error)) {
	tx := d.tx
	d.tx = nil
	switch {
	case tx == nil:
		tx = &transaction{name: d.begin()}
	case tx.unsent != nil:
		d.refuse(tx.unsent)
		return
	}
	d.setOpen(tx)
	if d.lentIn == d.round {
		d.reclaim()
	}
	if err := d.checkAcks(cmd.Acks); err != nil || len(cmd.Acks) == 0 {
		d.conclude(tx, nil, err, done)
		return
	}
	check := d.watch(cmd.Acks)
	for _, ack := range cmd.Acks {
		for _, t := range ack.Tags {
			d.ackFrame("ACK", t.(*tag), tx.name, nil)
		}
	}
	var fence string
	fence = d.fence(d.pause(func(err error) {
		d.conclude(tx, cmd.Acks, cmp.Or(d.unwatch(check), err), done)
		d.abort(fence, nil)
		d.settled(cmd.Acks)
	}))
}

// checkAcks says why some acknowledgements cannot all be written.
func (d *driver) checkAcks(acks []jms.Ack) error {
	for _, ack := range acks {
		if d.parts(ack.Subscription) == nil {
			return notSent(errConsumerClosed)
		}
		for _, t := range ack.Tags {
			if err := checkTag(t); err != nil {
				return notSent(err)
			}
		}
	}
	return nil
}

// conclude commits, or aborts if something has gone wrong.
func (d *driver) conclude(tx *transaction, acks []jms.Ack, obstacle error, done func(error)) {
	if err := cmp.Or(obstacle, d.reason(tx)); err != nil {
		d.abort(tx.name, nil)
		d.fail(tx, err, done)
		return
	}
	for i := range acks {
		d.retire(&acks[i], true)
	}
	d.txFrame("COMMIT", tx.name, func(err error) {
		if err == nil {
			d.setOpen(nil)
			if stray := d.reason(tx); stray != nil { // it was another command's
				d.events.Fault(stray)
			}
			d.complete(done, nil)
			return
		}
		// The converter has forgotten the transaction and its ACKs, and the broker has not rolled it
		// back. It holds the messages until the socket closes.
		d.fail(tx, err, func(err error) {
			d.complete(done, err)
			d.link.Fail(errors.New("closed to end a transaction whose commit was refused"))
		})
	})
}

// checkScheduler sends a delayed message to a destination that does not exist, in a transaction that
// it aborts. A scheduler takes the message in; without one, the broker complains of the destination.
func (d *driver) checkScheduler(done func(error)) {
	probe := jms.Envelope{
		Destination: jms.NewDestination(jms.KindTempQueue, d.name+":0"),
		Properties:  map[string]any{schedule.Delay: int64(1)},
	}
	tx := d.begin()
	d.send(&probe, tx, func(answer error) {
		var err error
		if hasClass(answer, "DestinationDoesNotExistException") {
			err = fmt.Errorf(`%w: the broker's scheduler is off (set schedulerSupport="true" on it)`, jms.ErrUnsupported)
		}
		d.complete(done, err)
	})
	d.abort(tx, nil)
}
