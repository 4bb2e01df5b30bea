package amqp

import (
	"github.com/gojms/gojms/jms"
)

// transaction sends in a channel transaction, and acknowledges only after that has committed.
//
// RabbitMQ would take the acknowledgements in the same transaction, but it applies them even if a
// message beside them is returned or rejected, and so would consume an input whose output is lost.
type transaction struct {
	link *link
	outlet
	staged int
	// fansOut is set if a staged message may go to several queues.
	fansOut bool
	// failure is why the messages could not be staged.
	failure error
}

func (t *transaction) stage(messages []*jms.Envelope) error {
	t.failure = t.write(messages)
	return t.failure
}

func (t *transaction) write(messages []*jms.Envelope) error {
	if err := t.open(t.link.client, (*channel).Tx); err != nil {
		return err
	}
	for _, e := range messages {
		out, err := t.link.codec.encode(e)
		if err != nil {
			return err
		}
		// A queue that has gone must be found out now: at the commit, the other messages take effect.
		if err := t.link.topology.prepare(&out); err != nil {
			return err
		}
		t.fansOut = t.staged > 0 && t.fansOut || out.exchange != ""
		t.staged++
		if err := t.channel.Publish(out.exchange, out.key, out.mandatory, false, out.Publishing); err != nil {
			return t.channel.explain(err)
		}
	}
	return t.channel.sync()
}

func (t *transaction) rollback() {
	if t.staged > 0 {
		_ = t.channel.TxRollback() // it fails only on a closed channel, which has dropped the messages
	}
	t.staged, t.failure = 0, nil
}

func (t *transaction) commit(acks []jms.Ack) error {
	if err := t.obstacle(acks); err != nil {
		t.rollback()
		return err
	}
	tookEffect := t.staged > 0
	if tookEffect {
		if err := t.commitSends(); err != nil {
			return err
		}
	}
	for i := range acks {
		s, err := t.link.settle(&acks[i])
		if err == nil && (i == len(acks)-1 || acks[i+1].Subscription != s.id) {
			err = s.syncAcks()
		}
		if err != nil && (tookEffect || i > 0) {
			return partial("a message that it consumed will be delivered again", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// obstacle returns why a commit must not begin, or nil.
func (t *transaction) obstacle(acks []jms.Ack) error {
	for _, ack := range acks {
		if s := t.link.subscriptions[ack.Subscription]; s == nil || s.channel.IsClosed() {
			return jms.ErrStale
		}
	}
	return t.failure
}

// commitSends returns once every queue has stored or refused the staged messages.
func (t *transaction) commitSends() error {
	staged := t.staged
	t.staged = 0
	defer clear(t.returns.refusals)
	result := make(chan error, 1)
	go func() { result <- t.channel.TxCommit() }()
	for {
		select {
		case r, ok := <-t.returns.incoming:
			t.returns.note(r, ok)
		case err := <-result:
			t.returns.collect()
			return t.outcome(staged, t.channel.explain(err))
		}
	}
}

func (t *transaction) outcome(staged int, err error) error {
	if err != nil && t.fansOut {
		return partial(otherQueues, err)
	}
	refused := 1 // at least, if a queue rejected any: the broker does not say how many
	if err == nil {
		refused = len(t.returns.refusals)
		for _, err = range t.returns.refusals {
			break
		}
	}
	if err == nil || refused == staged {
		return err
	}
	return partial("a message was refused, and the others may have been sent", err)
}
