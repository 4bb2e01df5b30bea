package broker

import (
	"fmt"

	"github.com/gojms/gojms/internal/openwire"
)

// transaction is a local transaction that has begun.
type transaction struct {
	sends []routed
	jobs  []*job
	acks  []heldEntry
	// failure is the error of a command that asked for no answer. It dooms the commit.
	failure error
	ended   bool
}

type heldEntry struct {
	consumer *consumer
	entry    *entry
}

// transaction returns the open transaction with an id, or nil for the zero id.
func (c *connection) transaction(id openwire.TransactionID) (tx *transaction, err error) {
	switch {
	case id.XA:
		err = throw(classXA, "%v", lacks("XA transactions"))
	case !id.IsZero():
		if tx = c.transactions[id]; tx == nil {
			err = throw(classJMS, "Transaction '%s' has not been started.", transactionName(id))
		}
	}
	return tx, err
}

func (c *connection) transact(info *openwire.TransactionInfo) error {
	id, op := info.TransactionID, info.Operation
	if id.XA || op != openwire.TxBegin && op != openwire.TxCommitOnePhase && op != openwire.TxRollback {
		return throw(classXA, "%v", lacks("XA transactions"))
	}
	if id.IsZero() {
		return throw(classJMS, "The transaction has no id")
	}
	if op == openwire.TxBegin {
		if c.transactions[id] == nil { // a failover client may begin it twice
			c.transactions[id] = &transaction{}
		}
		return nil
	}
	tx, err := c.transaction(id)
	if err != nil {
		return err
	}
	delete(c.transactions, id)
	commit := op == openwire.TxCommitOnePhase
	c.broker.end(tx, commit && tx.failure == nil)
	if commit && tx.failure != nil {
		return throw(classXA, "COMMIT FAILED: Transaction marked rollback only, after: %v", tx.failure)
	}
	return nil
}

// end commits a transaction or rolls it back. A rollback resends nothing: the messages that it
// acknowledged stay with their consumer.
func (b *Broker) end(tx *transaction, commit bool) {
	tx.ended = true
	for _, r := range tx.sends {
		b.charge(r.dest, r.msg, r.stored(), -1)
		if !commit {
			continue
		}
		if r.dest.removed && r.stored() { // deleted since the send
			r.dest = b.destination(r.dest.name, nil)
		}
		b.enqueue(r.dest, r.msg)
	}
	if commit {
		for _, j := range tx.jobs {
			b.schedule(j)
		}
	}
	for _, ack := range tx.acks {
		c, e := ack.consumer, ack.entry
		switch e.txAcks--; {
		case e.holder != c: // settled meanwhile
			c.extend(-1)
		case commit:
			b.settleEntry(c, e, nil)
		case c.closed && e.txAcks == 0:
			b.giveBack(e)
		default:
			c.extend(-1)
		}
	}
	var last *consumer
	for _, ack := range tx.acks {
		if ack.consumer != last {
			last = ack.consumer
			b.wake(last)
		}
	}
}

func transactionName(id openwire.TransactionID) string {
	return fmt.Sprintf("TX:%s:%d", id.ConnectionID, id.Value)
}
