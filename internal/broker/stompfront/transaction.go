package stompfront

import (
	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
)

// transaction returns the transaction that a frame names, or zero if it names none.
func (c *converter) transaction(f *stomp.Frame) (openwire.TransactionID, error) {
	name, named := f.Lookup("transaction")
	if !named {
		return openwire.TransactionID{}, nil
	}
	tx, open := c.transactions[name]
	if !open {
		return tx, refuse("Invalid transaction id: %s", name)
	}
	return tx, nil
}

func (c *converter) begin(f *stomp.Frame) error {
	name, named := f.Lookup("transaction")
	if !named {
		return refuse("Must specify the transaction you are beginning")
	}
	if _, open := c.transactions[name]; open {
		return refuse("The transaction was already started: %s", name)
	}
	c.lastTransaction++
	tx := openwire.TransactionID{ConnectionID: c.id, Value: c.lastTransaction}
	c.transactions[name] = tx
	c.pass(&openwire.TransactionInfo{ConnectionID: c.id, TransactionID: tx, Operation: openwire.TxBegin}, f)
	return nil
}

// end closes the transaction that a frame names. Like Classic, it takes the ACKs of every open
// transaction for this one's.
func (c *converter) end(f *stomp.Frame) (tx openwire.TransactionID, acked []*delivery, err error) {
	if tx, err = c.transaction(f); err != nil {
		return tx, nil, err
	}
	if tx.IsZero() {
		return tx, nil, refuse("Must specify the transaction you are committing")
	}
	delete(c.transactions, f.Get("transaction"))
	acked, c.transacted = c.transacted, nil
	for _, d := range acked {
		d.transacted = false
	}
	return tx, acked, nil
}

func (c *converter) commit(f *stomp.Frame) error {
	tx, acked, err := c.end(f)
	if err != nil {
		return err
	}
	ranges := map[*subscription]*openwire.MessageAck{}
	for _, d := range acked {
		d.forget()
		switch s, ack := d.subscription, ranges[d.subscription]; {
		case s.ackMode != ackClient:
		case ack == nil:
			ranges[s] = d.ack(openwire.AckStandard, tx)
			c.tell(ranges[s])
		default:
			ack.LastMessageID = d.message
			ack.MessageCount++
		}
	}
	c.pass(&openwire.TransactionInfo{ConnectionID: c.id, TransactionID: tx, Operation: openwire.TxCommitOnePhase}, f)
	return nil
}

// abort redelivers nothing. It only lets the messages be acknowledged again.
func (c *converter) abort(f *stomp.Frame) error {
	tx, acked, err := c.end(f)
	if err != nil {
		return err
	}
	for _, d := range acked {
		if d.ackID != "" {
			c.byAckID[d.ackID] = d
		}
	}
	c.pass(&openwire.TransactionInfo{ConnectionID: c.id, TransactionID: tx, Operation: openwire.TxRollback}, f)
	return nil
}
